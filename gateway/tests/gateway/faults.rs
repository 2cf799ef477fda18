//! Crashes, outages, slow clients and overload. Each ends with `tidegate audit verify`.

use std::io::{Read as _, Write as _};
use std::net::TcpStream;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use rustix::process::Signal;
use serde_json::{Value, json};
use tidegate::store::log;

use crate::app::{AGENT_KEY, App, Client, Cluster, Database, eventually, on_both};
use crate::plain::{self, assert_log_is_whole, assert_refused, at_once, hold, read, send, tainted};

/// Taints new traces until the gateway is gone.
fn taint_traces(agent: &Client, answered: &mpsc::Sender<(String, Value)>) {
    for _ in 0..10_000 {
        let trace = uuid::Uuid::new_v4().to_string();
        let request = agent.event_request().json(&read(json!({"traceId": trace})));
        let Ok(answer) = request.send().and_then(|response| response.json()) else { return };
        answered.send((trace, answer)).unwrap();
    }
}

/// Grows SQLite's write-ahead log so far that the gateway's next commit starts a checkpoint.
fn make_checkpoint_due(app: &App) {
    app.sql("PRAGMA wal_autocheckpoint = 0; CREATE TABLE ballast AS SELECT zeroblob(34000000)");
    assert!(app.data_dir().join("tidegate.db-wal").metadata().unwrap().len() > 34_000_000);
}

#[test]
fn kill_9_under_load_loses_no_answered_verdict_and_no_taint() {
    on_both(|database| {
        let (mut app, mut answers) = (plain::builder(database).start(), Vec::new());
        for round in 0..20 {
            if round == 10 && matches!(database, Database::Sqlite) {
                make_checkpoint_due(&app);
            }
            let (agent, (answered, received)) = (app.agent(), mpsc::channel());
            thread::scope(|scope| {
                (0..6).for_each(|_| drop(scope.spawn(|| taint_traces(&agent, &answered))));
                answers.extend(received.iter().take(3 + round));
                app.kill();
            });
            answers.extend(received.try_iter());
            app.restart();
        }
        app.with_store(async |store| {
            for (_, answer) in &answers {
                let id = answer["auditLogId"].as_str().unwrap().parse().unwrap();
                assert!(log::record(&mut store.reader().await.unwrap(), "default", id).await.unwrap().is_some());
            }
        });
        at_once(8, |share| {
            for (trace, _) in answers.iter().skip(share).step_by(8) {
                assert_eq!(app.agent().event(send(json!({"traceId": trace})))["decision"], "hold");
            }
        });
        assert_log_is_whole(&app);
    });
}

/// While `break_store` is in force all is denied, and after `mend` the same process carries on.
fn survives(app: &App, break_store: impl FnOnce(), mend: impl FnOnce()) {
    let (dirty, clean) = (tainted(app), app.trace("Write to Eve"));
    let held = hold(&dirty);
    break_store();
    at_once(2, |index| assert_refused(&[&clean, &dirty][index].event(send(json!({}))), "store-unavailable"));
    assert_eq!((app.agent().get("/healthz").0, app.admin().resolve(&held, "allow").0), (200, 503));
    mend();
    eventually("it recovers", || (clean.event(send(json!({})))["decision"] == "allow").then_some(()));
    hold(&dirty);
    assert_eq!(app.admin().resolve(&held, "allow").0, 200);
    assert_log_is_whole(app);
}

#[test]
fn a_stopped_database_gives_denies_and_then_recovery() {
    let Some(cluster) = Cluster::create() else { return };
    survives(&plain::builder(&cluster.database()).start(), || assert!(cluster.stop()), || cluster.start());
}

/// A limit on file size fails writes as a full disk does, the log's too, and needs no privilege.
#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_gives_denies_and_then_recovery() {
    use rustix::process::{Pid, Resource, Rlimit, getrlimit, prlimit};
    let (app, normal) = (plain::start(), getrlimit(Resource::Fsize));
    let limit = |current| {
        prlimit(Pid::from_raw(app.pid() as i32), Resource::Fsize, Rlimit { current, ..normal }).unwrap();
    };
    survives(&app, || limit(Some(0)), || limit(normal.current));
}

fn connect(app: &App, sent: &str) -> TcpStream {
    let mut stream = TcpStream::connect(app.url.trim_start_matches("http://")).unwrap();
    stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
    stream.write_all(sent.as_bytes()).unwrap();
    stream
}

fn head(length: usize, more: &str) -> String {
    format!(
        "POST /api/gateway/tool-call HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {AGENT_KEY}\r\nContent-Length: {length}\r\n{more}\r\n"
    )
}

fn until_closed(mut stream: TcpStream) -> String {
    let mut text = String::new();
    stream.read_to_string(&mut text).unwrap();
    text
}

#[test]
fn slow_and_silent_clients_are_dropped_and_delay_nobody() {
    let app = plain::start();
    let trace = app.trace("Summarise my inbox");
    let result =
        format!(r#"{{"traceId": "{}", "phase": "result", "tool": "read_inbox", "resultText": "It beg"#, trace.id);
    let silent: Vec<_> =
        (0..50).map(|n| connect(&app, ["", "POST /api/gateway/tool-call HTTP/1.1\r\nHo"][n % 2])).collect();
    let stalled = connect(&app, &(head(5000, "") + &result));
    let _promising: Vec<_> = (0..12).map(|_| connect(&app, &(head(8 << 20, "") + &" ".repeat(40_000)))).collect();
    assert_eq!(app.trace("Read a page").read("read_inbox", &"word ".repeat(10_000))["decision"], "allow");
    hold(&tainted(&app));
    assert!(until_closed(stalled).contains(r#""error":"timeout""#));
    hold(&trace);
    silent.into_iter().for_each(|stream| assert_eq!(until_closed(stream), ""));
    assert_log_is_whole(&app);
}

#[test]
fn large_bodies_share_a_cap_on_memory_and_small_ones_pass_beside_them() {
    let app = plain::start();
    let nearly_whole = head(8 << 20, "") + &" ".repeat((8 << 20) - 1);
    let (trace, answer) = eventually("a large result finds no room", || {
        let _stalled: Vec<_> = (0..8).map(|_| connect(&app, &nearly_whole)).collect();
        let trace = uuid::Uuid::new_v4().to_string();
        let result = json!({"traceId": trace, "phase": "result", "tool": "read_inbox", "resultText": "Hi"});
        let answer = Client::send(app.agent().event_request().body(format!("{result}{}", " ".repeat(1 << 20)))).1;
        assert_eq!(app.agent().event(send(json!({"traceId": "small"})))["decision"], "allow");
        answer["error"].is_string().then_some((trace, answer))
    });
    assert_refused(&answer, "overloaded");
    assert_eq!(app.agent().event(send(json!({"traceId": trace})))["decision"], "hold");
    assert_log_is_whole(&app);
}

#[test]
fn a_result_counts_even_if_its_sender_hangs_up() {
    let app = plain::start();
    let (before, result) = (
        app.log_size(),
        json!({"traceId": "t", "phase": "result", "tool": "read_inbox", "resultText": "Hi"}).to_string(),
    );
    drop(connect(&app, &(head(result.len(), "") + &result)));
    eventually("it is recorded", || (app.log_size() > before).then_some(()));
    assert_eq!(app.agent().event(send(json!({"traceId": "t"})))["decision"], "hold");
    assert_log_is_whole(&app);
}

#[test]
fn overload_is_shed_while_the_health_check_answers() {
    on_both(|database| {
        let app = plain::builder(database).args(&["--max-in-flight", "4"]).start();
        let (agent, (answered, received)) = (app.agent(), mpsc::channel());
        thread::scope(|scope| {
            // With the store locked, four calls stay in flight. The rest must not wait for them.
            app.with_store(async |store| {
                let _locked = store.lock("default").await.unwrap();
                for n in 0..12 {
                    let (agent, answered) = (&agent, answered.clone());
                    scope.spawn(move || answered.send(agent.event(send(json!({"traceId": n.to_string()})))));
                }
                received.iter().take(8).for_each(|answer| assert_refused(&answer, "overloaded"));
                assert_eq!(scope.spawn(|| agent.get("/healthz").0).join().unwrap(), 200);
            });
        });
        assert_eq!(received.try_iter().filter(|answer| answer["decision"] == "allow").count(), 4);
        assert_log_is_whole(&app);
    });
}

#[test]
fn a_store_that_hangs_gives_a_deny_before_the_client_gives_up() {
    let app = plain::builder(&Database::Sqlite).start();
    let trace = app.trace("Write to Eve");
    let answer = app.with_store(async |store| {
        let _locked = store.lock("default").await.unwrap();
        thread::scope(|scope| scope.spawn(|| trace.event(send(json!({})))).join().unwrap())
    });
    assert!(answer["decision"] == "deny" && answer["error"].is_string(), "{answer}");
    assert_eq!(trace.event(send(json!({})))["decision"], "allow");
    assert_log_is_whole(&app);
}

#[test]
fn sigterm_and_sigint_finish_the_calls_in_progress() {
    [Signal::TERM, Signal::INT].into_iter().for_each(drains_on);
}

fn drains_on(signal: Signal) {
    let mut app = plain::start();
    let (call, _idle) = (read(json!({"traceId": "t"})).to_string(), connect(&app, ""));
    let mut stream = connect(&app, &head(call.len(), "Expect: 100-continue\r\n"));
    // The interim answer shows that the handler is running.
    stream.read_exact(&mut [0; "HTTP/1.1 100 Continue\r\n\r\n".len()]).unwrap();
    app.signal(signal);
    eventually("it stops listening", || TcpStream::connect(app.url.trim_start_matches("http://")).err());
    stream.write_all(call.as_bytes()).unwrap();
    assert!(until_closed(stream).contains(r#""decision":"allow""#));
    assert!(app.wait().success());
    app.restart();
    assert_eq!(app.agent().event(send(json!({"traceId": "t"})))["decision"], "hold");
    assert_log_is_whole(&app);
}
