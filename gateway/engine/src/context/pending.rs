//! Calls whose results have not come yet.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use super::echoes::Echoes;
use crate::evidence::Reading;
use crate::judge::Consequences;
use crate::profile::Effects;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum State {
    Held,
    /// Approved, and waiting for the client to send it again.
    Approved,
    Refused,
    Ran,
}

#[derive(Debug)]
pub(super) struct Pending {
    pub state: State,
    pub trace: Option<String>,
    /// The client's own step number.
    pub step: Option<u64>,
    pub effects: Effects,
    pub was_clean: bool,
    pub reading: Reading,
    pub echoes: Echoes,
    pub consequences: Consequences,
    /// Identifies the exact call, for a client that retries.
    pub digest: Option<[u8; 32]>,
}

#[derive(Debug, Default)]
pub(super) struct Calls {
    /// Each with the bytes that it held when it came.
    all: BTreeMap<u64, Box<(Pending, usize)>>,
    by_tool: BTreeMap<Arc<str>, BTreeSet<u64>>,
    /// Held calls that a client will send again.
    by_digest: HashMap<[u8; 32], u64>,
    /// Untrusted calls that ran, and whose text has not been seen.
    unseen: BTreeSet<u64>,
    held_bytes: usize,
    /// How many calls there have been.
    pub count: u64,
}

impl Calls {
    pub fn add(&mut self, position: u64, call: Pending) {
        self.by_tool.entry(call.reading.tool.clone()).or_default().insert(position);
        self.by_digest.extend(call.digest.filter(|_| call.state == State::Held).map(|digest| (digest, position)));
        let bytes = call.echoes.weight() + call.consequences.weight();
        self.held_bytes += bytes;
        self.all.insert(position, Box::new((call, bytes)));
    }

    /// A tool's name, shared with its earlier calls.
    pub fn name(&self, tool: &str) -> Arc<str> {
        self.by_tool.get_key_value(tool).map_or_else(|| tool.into(), |(name, _)| name.clone())
    }

    fn get(&self, position: u64) -> Option<&Pending> {
        self.all.get(&position).map(|kept| &kept.0)
    }

    pub fn get_mut(&mut self, position: u64) -> Option<&mut Pending> {
        self.all.get_mut(&position).map(|kept| &mut kept.0)
    }

    /// The identical call that is still held, or approved and not yet used.
    pub fn twin(&self, digest: &[u8; 32]) -> Option<(u64, State)> {
        let position = *self.by_digest.get(digest)?;
        Some((position, self.get(position)?.state)).filter(|(_, state)| matches!(state, State::Held | State::Approved))
    }

    pub fn remove(&mut self, position: u64) -> Option<Pending> {
        let (call, bytes) = *self.all.remove(&position)?;
        self.held_bytes -= bytes;
        self.by_tool.get_mut(&call.reading.tool)?.remove(&position);
        self.unseen.remove(&position);
        Some(call)
    }

    /// The call that a result answers: where step and tool agree, else the oldest of that tool
    /// that ran, else the latest that was held and ran after all.
    pub fn answered(&self, trace: Option<&str>, step: Option<u64>, tool: &str) -> Option<(u64, bool)> {
        let of_tool = || self.by_tool.get(tool).into_iter().flatten().filter_map(|at| Some((*at, self.get(*at)?)));
        let in_trace = || of_tool().filter(|(_, call)| trace.is_none() || call.trace.as_deref() == trace);
        let exact = step.and_then(|_| in_trace().rev().find(|(_, call)| call.step == step));
        let guess = || in_trace().find(|(_, call)| call.state == State::Ran).or_else(|| in_trace().next_back());
        exact.map(|(at, _)| (at, true)).or_else(|| guess().map(|(at, _)| (at, false)))
    }

    /// The latest other calls of a tool, any of which a result matched by guess may really answer.
    pub fn others(&self, tool: &str) -> impl Iterator<Item = &Pending> {
        self.by_tool.get(tool).into_iter().flatten().rev().take(64).filter_map(|at| self.get(*at))
    }

    pub fn await_text(&mut self, position: u64) {
        self.unseen.insert(position);
    }

    pub fn has_unseen(&self) -> bool {
        !self.unseen.is_empty()
    }

    pub fn forget_unseen(&mut self) {
        self.unseen.clear();
    }

    pub fn weight(&self) -> usize {
        self.all.len() * (size_of::<Pending>() + 256) + self.by_digest.len() * 48 + self.held_bytes
    }
}
