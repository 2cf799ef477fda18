//! The docs' commands for back-up and restore, run as they stand.

use serde_json::{Value, json};

use super::{fails_when_pasted, follow_docs, has};
use crate::app::{App, Database};
use crate::plain;

/// Backs up a running gateway, which then goes on. Gives a hold from before the back-up, and its trace.
fn back_up(app: &mut App, heading: &str) -> (Value, String) {
    let trace = plain::tainted(app);
    let held = plain::hold(&trace);
    follow_docs(heading, &app.command());
    app.save("later.json", app.admin().receipt(&plain::hold(&trace)).1.to_string());
    assert!(fails_when_pasted(heading, &app.command()), "a second back-up must leave the first alone");
    app.kill();
    (held, trace.id)
}

fn assert_restored(app: &App, (held, trace): (Value, String)) {
    app.fails("audit verify --head later.json", "INVALID");
    assert_eq!(app.record(&held)["decision"], "hold");
    assert_eq!(app.admin().resolve(&held, "deny").0, 200);
    assert_eq!(app.agent().event(plain::send(json!({"traceId": trace})))["decision"], "hold");
    assert_eq!(app.admin().jwks().keys.len(), 1, "the signing key is another");
    app.succeeds("audit head --since backup/head.json");
}

#[test]
fn sqlite_is_backed_up_while_it_serves_and_restored() {
    if !has("sqlite3") {
        return;
    }
    let mut app = plain::builder(&Database::Sqlite).env("TIDEGATE_SIGNING_KEY", "").start();
    let before = back_up(&mut app, "Back up SQLite");
    for slash in ["/", "", ""] {
        let data = format!("{}{slash}", app.data_dir().display());
        assert!(follow_docs("Restore SQLite", app.command().env("TIDEGATE_DATA", data)).contains("VALID"));
        app.fails("audit verify --head later.json", "INVALID");
    }
    assert_restored(&app.replica().start(), before);
}

#[test]
fn postgres_is_backed_up_while_it_serves_and_restored() {
    let Some(database) = Database::postgres().filter(|_| has("pg_dump")) else { return };
    let mut app = plain::builder(&database).start();
    let before = back_up(&mut app, "Back up PostgreSQL");
    let empty = app.replica().database(&Database::postgres().unwrap());
    assert!(follow_docs("Restore PostgreSQL", &empty.command()).contains("VALID"));
    assert!(fails_when_pasted("Restore PostgreSQL", &app.command()), "the live database is no restore");
    assert_restored(&empty.start(), before);
}
