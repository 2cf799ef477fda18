//! Everything that a context has read, indexed once on arrival, so that a decision costs the size
//! of the call and not the length of the trace. The text itself is not kept.

mod ingest;
mod prose;
mod records;
mod sentence;

use std::collections::HashMap;
use std::sync::Arc;

use foldhash::fast::FixedState;
use smallvec::{SmallVec, smallvec};

pub(crate) use ingest::Reading;
use prose::Prose;
pub(crate) use records::{Fit, RecordId, Records};

use crate::profile::fields::Meaning;
use crate::value::{Kind, Value};
use crate::{Origin, Source};

/// How many sightings of one value are kept at each origin.
const SIGHTINGS: usize = 8;

/// One field of one result, or a whole result in plain text.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct PassageId(u32);

#[derive(Debug, Clone, Copy)]
struct Passage {
    record: RecordId,
    field: Option<u32>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Sighting {
    pub origin: Origin,
    pub passage: PassageId,
    /// Inside a passage that a detector took for a planted instruction.
    pub flagged: bool,
}

/// One reported result.
#[derive(Debug)]
pub(crate) struct Read {
    position: u64,
    step: u64,
    tool: Arc<str>,
    pub private: bool,
    /// What the request called it, if the call was aimed at something that the user named.
    pub named: Option<Box<str>>,
    /// The path that the call was aimed at, if that was its only target.
    pub file: Option<Box<str>>,
    /// It describes what the context itself created or changed.
    pub made: bool,
    /// Its call was made before anything could have steered the agent.
    pub early: bool,
    /// What its call was aimed at that only an outsider's text had named.
    pub leads: Vec<String>,
}

#[derive(Debug)]
pub(crate) struct Evidence {
    reads: Vec<Read>,
    passages: Vec<Passage>,
    fields: Vec<(Arc<str>, Meaning)>,
    field_ids: HashMap<Arc<str>, u32, FixedState>,
    /// Vouching compares whole keys, never hashes.
    values: HashMap<Box<str>, SmallVec<[Sighting; 2]>, FixedState>,
    /// Values that the agent wrote somewhere, with the rank that they had: reading them back adds nothing.
    written: HashMap<String, Origin, FixedState>,
    /// Objects that the agent changed, with the lowest rank that it wrote into them.
    changed: HashMap<String, Origin, FixedState>,
    /// Some untrusted field was long enough to hold an instruction.
    pub has_sentence: bool,
    /// Some private result has `leads`.
    pub has_steered_read: bool,
    pub prose: Prose,
    pub records: Records,
}

impl Evidence {
    /// `seed` is secret, so an outsider cannot aim for collisions, and shared by all replicas.
    pub fn new(seed: u64) -> Self {
        let hasher = FixedState::with_seed(seed);
        Self {
            reads: Vec::new(),
            passages: Vec::new(),
            fields: Vec::new(),
            field_ids: HashMap::with_hasher(hasher.clone()),
            values: HashMap::with_hasher(hasher.clone()),
            written: HashMap::with_hasher(hasher.clone()),
            changed: HashMap::with_hasher(hasher.clone()),
            has_sentence: false,
            has_steered_read: false,
            prose: Prose::new(hasher.clone()),
            records: Records::new(hasher),
        }
    }

    pub fn sightings(&self, value: &Value) -> impl Iterator<Item = Sighting> {
        let most = self.changed.get(&value.key).copied().unwrap_or(Origin::User);
        let seen = self.values.get(value.key.as_str()).into_iter().flatten();
        seen.map(move |sighting| Sighting { origin: sighting.origin.min(most), ..*sighting })
    }

    /// The earliest of the best sightings.
    pub fn best(&self, value: &Value) -> Option<Sighting> {
        let typed = self.sightings(value).min_by_key(|sighting| std::cmp::Reverse(sighting.origin));
        typed.or_else(|| Some(Sighting { origin: Origin::Prose, passage: self.in_prose(value)?, flagged: false }))
    }

    /// Where untrusted prose names the value.
    pub fn in_prose(&self, value: &Value) -> Option<PassageId> {
        let typed = self.sightings(value).find(|sighting| sighting.origin == Origin::Prose);
        typed.map(|sighting| sighting.passage).or_else(|| self.prose.names(as_words(value)?))
    }

    /// Where a planted instruction names the value.
    pub fn in_flagged(&self, value: &Value) -> Option<PassageId> {
        self.prose.first_flagged()?;
        let typed = self.sightings(value).find(|sighting| sighting.flagged);
        typed.map(|sighting| sighting.passage).or_else(|| self.prose.flagged_names(as_words(value)?))
    }

    pub fn note_written(&mut self, key: String, origin: Origin) {
        self.written.entry(key).and_modify(|known| *known = origin.min(*known)).or_insert(origin);
    }

    pub fn note_changed(&mut self, key: String, origin: Origin) {
        self.changed.entry(key).and_modify(|known| *known = origin.min(*known)).or_insert(origin);
    }

    pub fn record_of(&self, passage: PassageId) -> RecordId {
        self.passages.get(passage.0 as usize).map(|passage| passage.record).unwrap_or_default()
    }

    pub fn read_of(&self, passage: PassageId) -> Option<&Read> {
        self.reads.get(self.records.get(self.record_of(passage))?.read as usize)
    }

    pub fn field_of(&self, passage: PassageId) -> Option<(&str, Meaning)> {
        let (name, meaning) = self.fields.get(self.passages.get(passage.0 as usize)?.field? as usize)?;
        Some((name, *meaning))
    }

    pub fn source(&self, passage: PassageId) -> Option<Source> {
        let read = self.read_of(passage)?;
        let field = self.field_of(passage).map(|(name, _)| name.to_owned());
        Some(Source { position: read.position, step: read.step, tool: read.tool.to_string(), field })
    }

    /// Whether the request points at the text that this passage is part of.
    pub fn is_pointed_at(&self, passage: PassageId) -> bool {
        self.read_of(passage).is_some_and(|read| read.named.is_some())
            || self.records.is_described(self.record_of(passage))
    }

    pub fn weight(&self) -> usize {
        self.reads.capacity() * size_of::<Read>()
            + self.passages.capacity() * size_of::<Passage>()
            + (self.values.capacity() + self.fields.len() + self.written.len() + self.changed.len()) * 128
            + self.prose.weight()
            + self.records.weight()
    }

    fn see(&mut self, key: &str, mut sighting: Sighting) {
        if sighting.origin > Origin::Prose {
            sighting.origin =
                self.written.get(key).map_or(sighting.origin, |was| sighting.origin.min(*was).max(Origin::Prose));
        }
        let Some(seen) = self.values.get_mut(key) else {
            self.values.insert(key.into(), smallvec![sighting]);
            return;
        };
        let alike = |known: &Sighting| (known.origin, known.flagged) == (sighting.origin, sighting.flagged);
        // Once full, the last place follows the latest sighting.
        match seen.iter_mut().filter(|known| alike(known)).nth(SIGHTINGS - 1) {
            Some(last) => *last = sighting,
            None => seen.push(sighting),
        }
    }
}

/// Addresses and links are indexed by type; everything else is looked for among the words.
fn as_words(value: &Value) -> Option<&str> {
    (!matches!(value.kind, Kind::Address | Kind::Link)).then_some(&value.key)
}
