//! Walks one result and files each piece of it under whoever could have written it.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use super::sentence::could_instruct;
use super::{Evidence, Passage, PassageId, Read, RecordId, Sighting};
use crate::document::{self, Node};
use crate::profile::Writer;
use crate::profile::fields::{self, Fields, Meaning, WHOLE};
use crate::value::{Kind, Value, find};
use crate::words::{among, digits, is_number};
use crate::{Category, Origin, Severity, Signal, detect};

const MAX_SIGNALS: usize = 32;
/// Nothing that a detector looks for is shorter.
const SHORTEST_FINDING: usize = 9;

/// What a call settles about how its result is to be read.
#[derive(Debug, Clone)]
pub(crate) struct Reading {
    pub step: u64,
    pub tool: Arc<str>,
    pub trusted: bool,
    pub private: bool,
    pub fields: Fields,
    /// The values that the call itself sent, which gain nothing by coming back.
    pub echoes: BTreeSet<String>,
    /// The best rank that anything in the result can have.
    pub ceiling: Origin,
    pub named: Option<Box<str>>,
    pub file: Option<Box<str>>,
    pub made: bool,
    pub early: bool,
    pub leads: Vec<String>,
    /// It is the user's own account, so the addresses at its root are theirs.
    pub about_user: bool,
}

impl Reading {
    /// For text that answers no known call.
    pub fn stray(tool: &str, step: u64) -> Self {
        Self {
            step,
            tool: tool.into(),
            trusted: false,
            private: true,
            fields: Fields::Prose,
            echoes: BTreeSet::new(),
            ceiling: Origin::Prose,
            named: None,
            file: None,
            made: false,
            early: false,
            leads: Vec::new(),
            about_user: false,
        }
    }
}

#[derive(Debug, Default)]
pub(crate) struct Ingested {
    pub signals: Vec<Signal>,
    /// The first planted instruction in this result.
    pub flagged: Option<PassageId>,
}

impl Evidence {
    pub fn ingest(&mut self, position: u64, reading: &Reading, text: &str, detectors: bool) -> Ingested {
        let Reading { step, private, made, early, .. } = *reading;
        let read = self.reads.len() as u32;
        self.has_steered_read |= private && !reading.leads.is_empty();
        self.reads.push(Read {
            leads: reading.leads.clone(),
            position,
            step,
            tool: reading.tool.clone(),
            private,
            named: reading.named.clone(),
            file: reading.file.clone(),
            made,
            early,
        });
        let record = self.records.open(read);
        let mut walk = Walk { evidence: self, reading, detectors, read, root: record, found: Ingested::default() };
        document::read(text, |node, own_structure| {
            let sealed = !own_structure || matches!(reading.fields, Fields::Prose);
            let declared = walk.declared(WHOLE).or_else(|| walk.declared("*"));
            walk.node(node, Place { record, field: None, meaning: Meaning::Other, declared, listed: false, sealed });
        });
        let found = walk.found;
        if reading.about_user {
            self.records.own(record);
        }
        self.records.close(record, made);
        found
    }

    fn field(&mut self, key: &str) -> (u32, Meaning) {
        let key = key.get(..key.floor_char_boundary(64)).unwrap_or_default();
        let id = self.field_ids.get(key).copied().unwrap_or_else(|| {
            let (name, id) = (Arc::<str>::from(key), self.fields.len() as u32);
            self.field_ids.insert(name.clone(), id);
            self.fields.push((name, Meaning::of(key)));
            id
        });
        (id, self.fields.get(id as usize).map_or(Meaning::Other, |(_, meaning)| *meaning))
    }
}

#[derive(Clone, Copy)]
struct Place {
    record: RecordId,
    field: Option<u32>,
    meaning: Meaning,
    declared: Option<Writer>,
    listed: bool,
    /// Everything from here down is prose, whatever its shape.
    sealed: bool,
}

struct Walk<'a> {
    evidence: &'a mut Evidence,
    reading: &'a Reading,
    detectors: bool,
    read: u32,
    root: RecordId,
    found: Ingested,
}

impl Walk<'_> {
    fn declared(&self, key: &str) -> Option<Writer> {
        match &self.reading.fields {
            Fields::Declared(fields) => fields.get(key).copied(),
            _ => None,
        }
    }

    fn node(&mut self, node: &Node<'_>, place: Place) {
        match node {
            Node::Text(text) => self.leaf(text, place),
            Node::Flag(_) => {}
            Node::List(items) => items.iter().for_each(|item| self.node(item, Place { listed: true, ..place })),
            Node::Map(fields) => self.map(fields, place),
        }
    }

    fn map(&mut self, fields: &[(std::borrow::Cow<'_, str>, Node<'_>)], outer: Place) {
        // A directory's users are objects in their own right, and an event's guests are part of it.
        let field = outer.field.and_then(|field| self.evidence.fields.get(field as usize));
        let is_directory = outer.record == self.root && field.is_some_and(|(name, _)| among(name, "users members"));
        let in_party = outer.meaning == Meaning::Party && !is_directory;
        let is_object = outer.listed && !in_party && !outer.sealed;
        let record = if is_object { self.evidence.records.open(self.read) } else { outer.record };
        let parties_before = self.evidence.records.get(record).map_or(0, |record| record.parties.len());
        let inherited = if outer.field.is_some() { outer.declared } else { self.declared("*") };
        let (mut names, mut titled) = (Vec::new(), false);
        for (key, value) in fields {
            // A key can be data: an address in a map of shares, an id in a map of objects.
            if key.len() > 32 {
                self.listen(key, Meaning::Other);
            }
            let is_numbered = digits(key) > usize::from(!key.contains(['_', '-']) && !matches!(value, Node::Map(_)));
            if key.contains('@') || is_numbered || key.contains('.') && matches!(value, Node::Map(_)) {
                self.leaf(key, Place { record, listed: true, ..outer });
                let meaning = if in_party { Meaning::Other } else { outer.meaning };
                let sealed = outer.sealed || matches!(value, Node::Text(_));
                self.node(value, Place { record, meaning, listed: true, sealed, ..outer });
                continue;
            }
            if key.contains(' ') && !self.reading.echoes.contains(&key.to_ascii_lowercase()) {
                self.leaf(key, Place { record, meaning: Meaning::Other, sealed: true, ..outer });
            }
            let (field, meaning) = self.evidence.field(key);
            let meaning = if in_party && key == "value" { Meaning::Party } else { meaning };
            let declared = self.declared(key).or(inherited);
            let sealed =
                outer.sealed || meaning == Meaning::Text && matches!(self.reading.fields, Fields::Inferred { .. });
            if let (Node::Text(text), Meaning::Name | Meaning::Title, false) = (value, meaning, sealed) {
                titled |= meaning == Meaning::Title;
                names.push(text);
                if !in_party {
                    self.evidence.records.add_label(record, text, meaning == Meaning::Name);
                }
            }
            if let (Node::Text(text), Meaning::Sum, false) = (value, meaning, sealed) {
                self.evidence.records.add_sum(record, text);
            }
            self.node(value, Place { record, field: Some(field), meaning, declared, listed: false, sealed });
        }
        for name in names.into_iter().filter(|_| !titled) {
            self.evidence.records.name_parties(record, parties_before, name);
        }
    }

    fn listen(&mut self, text: &str, meaning: Meaning) {
        let is_free_text = || meaning == Meaning::Text && text.contains(' ');
        if !self.evidence.has_sentence && !self.reading.trusted && (is_free_text() || could_instruct(text)) {
            self.evidence.has_sentence = !self.reading.echoes.contains(&text.to_ascii_lowercase());
        }
    }

    fn leaf(&mut self, text: &str, place: Place) {
        if text.is_empty() {
            return;
        }
        self.listen(text, place.meaning);
        let passage = PassageId(self.evidence.passages.len() as u32);
        self.evidence.passages.push(Passage { record: place.record, field: place.field });
        let flagged = self.scan(text, place);
        let vouched = flagged.is_empty() && !place.sealed && self.vouch(text, place, passage);
        // A whole number in a field of its own is a quantity, not a sentence that names something.
        let is_quantity = place.field.is_some() && place.meaning != Meaning::Text && is_number(text);
        let is_echo = || text.len() <= 128 && self.reading.echoes.contains(&text.to_ascii_lowercase());
        let untrusted = !vouched && !is_quantity && !self.reading.trusted && !is_echo();
        if !untrusted && text.len() < 5 {
            return;
        }
        let mut from = 0;
        for span in flagged.iter().chain([&(text.len()..text.len())]) {
            self.evidence.prose.add(text, from..span.start.max(from), passage, untrusted);
            from = from.max(span.end);
        }
        for span in &flagged {
            self.evidence.prose.add_flagged(text.get(span.clone()).unwrap_or(text), passage);
            self.found.flagged.get_or_insert(passage);
        }
        if !vouched && !is_quantity {
            self.typed_values(text, &flagged, place.record, passage);
        }
    }

    /// Runs the detectors, and returns the spans of planted instructions in order.
    fn scan(&mut self, text: &str, place: Place) -> Vec<Range<usize>> {
        if !self.detectors || text.len() < SHORTEST_FINDING {
            return Vec::new();
        }
        let mut flagged = Vec::new();
        for finding in detect::scan(text, "result") {
            let mut signal = finding.signal;
            let is_planted = signal.category == Category::Injection && signal.severity >= Severity::High;
            if self.found.signals.len() < MAX_SIGNALS
                || is_planted && self.found.flagged.is_none() && flagged.is_empty()
            {
                let field = place.field.and_then(|field| self.evidence.fields.get(field as usize));
                let plain =
                    field.filter(|(name, _)| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_'));
                signal.location.extend(plain.map(|(name, _)| format!(".{name}")));
                self.found.signals.push(signal);
            }
            flagged.extend(is_planted.then_some(finding.span));
        }
        flagged.sort_by_key(|span| span.start);
        flagged
    }

    /// Files the values of a field that is more than prose. Returns whether it was one.
    fn vouch(&mut self, text: &str, place: Place, passage: PassageId) -> bool {
        match self.reading.fields {
            Fields::Prose => false,
            Fields::Inferred { lists: true, .. }
                if place.field.is_none() && !place.listed && fields::is_listing(text) =>
            {
                for value in fields::entries(text) {
                    self.whole(Writer::Record, &value, "", place, passage);
                }
                true
            }
            Fields::Inferred { records, .. } => {
                // A bare list is a directory of names, and a bare word is the id that was looked up.
                let is_entry = place.listed || fields::is_id_shaped(text);
                let meaning = if place.field.is_none() && is_entry { Meaning::Entry } else { place.meaning };
                let inferred = fields::infer(meaning, text, place.listed, records);
                inferred.map(|(writer, value)| self.whole(writer, &value, text, place, passage)).is_some()
            }
            Fields::Declared(_) => {
                let Some(writer) = place.declared.filter(|writer| *writer != Writer::Prose) else { return false };
                let lines = text.split(|c| c == '\n' && place.field.is_none()).filter(|line| line.len() <= 256);
                for line in lines.flat_map(|line| {
                    [line]
                        .into_iter()
                        .chain(line.split_once(": ").filter(|_| place.field.is_none()).map(|(_, rest)| rest))
                }) {
                    for (written, value) in Value::each(line) {
                        self.whole(writer, &value, written, place, passage);
                    }
                }
                for (_, value) in find(text).filter(|_| self.reading.trusted) {
                    self.whole(writer, &value, "", place, passage);
                }
                true
            }
        }
    }

    fn whole(&mut self, writer: Writer, value: &Value, written: &str, place: Place, passage: PassageId) {
        let is_party = place.meaning == Meaning::Party || matches!(value.kind, Kind::Address | Kind::Account);
        if is_party {
            self.evidence.records.add_party(place.record, value, written);
        }
        if !value.key.is_empty() && !self.reading.echoes.contains(&value.key) {
            let origin = if writer == Writer::System { Origin::System } else { Origin::Record };
            self.evidence
                .see(&value.key, Sighting { origin: origin.min(self.reading.ceiling), passage, flagged: false });
        }
    }

    fn typed_values(&mut self, text: &str, flagged: &[Range<usize>], record: RecordId, passage: PassageId) {
        let mut planted = flagged.iter().peekable();
        for (span, value) in find(text) {
            while planted.next_if(|planted| planted.end <= span.start).is_some() {}
            let flagged = planted.peek().is_some_and(|planted| planted.start < span.end);
            if !flagged && self.reading.echoes.contains(&value.key) {
                continue;
            }
            if !flagged {
                self.evidence.records.add_prose_value(record, &value);
            }
            self.evidence.see(&value.key, Sighting { origin: Origin::Prose, passage, flagged });
        }
    }
}
