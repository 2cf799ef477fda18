//! The objects in results (a mail, an event, a contact), and which of them the request points at.

use std::collections::{HashMap, HashSet};
use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::fast::FixedState;
use smallvec::SmallVec;

use super::prose::hash;
use crate::request::Request;
use crate::value::{Kind, Sum, Value};
use crate::words::{FILLER, lower, pieces, stem};

/// Past this many different candidates, every record counts as having a rival.
const CANDIDATES: usize = 64;
/// Past this many people who share a name, the name picks out nobody.
const NAMESAKES: usize = 16;
const LABEL_WORDS: usize = 24;
const PARTIES: usize = 64;
/// Stands between two labels of one record.
const BREAK: u64 = 0;

type Parties = SmallVec<[(Kind, Arc<str>); 1]>;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct RecordId(u32);

/// How well a record's name or title fits the request.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Fit {
    #[default]
    None,
    /// Two of its words, or a proper name, but no more than half.
    Weak,
    Good,
    /// It is exactly what the user put in quotes.
    Quoted,
}

/// Tells "exactly one" from "none" and "several".
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
enum Sole {
    #[default]
    None,
    One(u64),
    Several,
}

impl Sole {
    fn add(&mut self, one: u64) {
        *self = if *self == Self::None || *self == Self::One(one) { Self::One(one) } else { Self::Several };
    }
}

#[derive(Debug, Default)]
pub(crate) struct Record {
    pub(super) read: u32,
    pub fit: Fit,
    /// Senders, participants, payees.
    pub parties: Parties,
    /// Its name as written, by which prose might refer to it.
    pub name: Option<Box<str>>,
    sum: Option<Sum>,
    labels: Vec<u64>,
    /// The addresses and the links in its prose.
    prose: [Sole; 2],
}

impl Record {
    fn has(&self, party: &str) -> bool {
        self.parties.iter().any(|(_, key)| **key == *party)
    }
}

#[derive(Debug)]
pub(crate) struct Records {
    hasher: FixedState,
    all: Vec<Record>,
    /// Records with parties, one for each different fit and set of parties.
    candidates: Vec<RecordId>,
    /// The best fit among the candidates that there was no room for.
    overflow: Option<Fit>,
    /// The best fit in each result.
    best_fits: Vec<Fit>,
    people: HashMap<u64, Parties, FixedState>,
    /// The user's own addresses: from their account, or the one that stood in every record of a listing.
    owners: HashSet<Arc<str>>,
    /// Those of `owners` that their account gave, which no outsider can arrange.
    accounted: HashSet<Arc<str>>,
    /// The parties to the records of each amount.
    sums: HashMap<Sum, Sole, FixedState>,
    terms: HashMap<u64, bool, FixedState>,
    quotes: HashSet<Vec<u64>>,
    /// How many terms, names and quotations the request had when the records were last measured.
    focus: (usize, usize, usize),
}

impl Records {
    pub(super) fn new(hasher: FixedState) -> Self {
        Self {
            all: Vec::new(),
            candidates: Vec::new(),
            overflow: None,
            best_fits: Vec::new(),
            people: HashMap::with_hasher(hasher.clone()),
            owners: HashSet::new(),
            accounted: HashSet::new(),
            sums: HashMap::with_hasher(hasher.clone()),
            terms: HashMap::with_hasher(hasher.clone()),
            quotes: HashSet::new(),
            focus: (0, 0, 0),
            hasher,
        }
    }

    pub fn get(&self, id: RecordId) -> Option<&Record> {
        self.all.get(id.0 as usize)
    }

    pub fn fit(&self, id: RecordId) -> Fit {
        self.get(id).map_or(Fit::None, |record| record.fit)
    }

    pub(super) fn open(&mut self, read: u32) -> RecordId {
        self.all.push(Record { read, ..Record::default() });
        RecordId(self.all.len() as u32 - 1)
    }

    pub(super) fn add_label(&mut self, id: RecordId, label: &str, is_name: bool) {
        let Some(record) = self.all.get_mut(id.0 as usize).filter(|record| record.labels.len() < 4 * LABEL_WORDS)
        else {
            return;
        };
        record.labels.reserve(8_usize.saturating_sub(record.labels.len()));
        record.labels.extend(terms(&self.hasher, label).take(LABEL_WORDS).chain([BREAK]));
        if is_name && record.name.is_none() && label.len() <= 128 {
            record.name = Some(label.into());
        }
    }

    pub(super) fn add_party(&mut self, id: RecordId, party: &Value, written: &str) {
        let Some(record) = self.all.get_mut(id.0 as usize) else { return };
        if record.parties.len() < PARTIES && !record.has(&party.key) {
            let known = (party.kind, Arc::from(party.key.as_str()));
            record.parties.push(known.clone());
            let display_name = written.split_once('<').map_or("", |(name, _)| name);
            party.name_words().chain(pieces(display_name)).take(8).for_each(|word| self.call(word, &known));
        }
    }

    /// Gives `name` to the parties that a record gained since it had `before` of them.
    pub(super) fn name_parties(&mut self, id: RecordId, before: usize, name: &str) {
        let parties = self.get(id).and_then(|record| record.parties.get(before..)).unwrap_or_default();
        for party in parties.iter().filter(|_| parties.len() <= 3).cloned().collect::<Vec<_>>() {
            pieces(name).take(8).for_each(|word| self.call(word, &party));
        }
    }

    fn call(&mut self, word: &str, party: &(Kind, Arc<str>)) {
        let namesakes = self.people.entry(hash(&self.hasher, word)).or_default();
        if namesakes.len() <= NAMESAKES && !namesakes.contains(party) {
            namesakes.push(party.clone());
        }
    }

    pub(super) fn add_prose_value(&mut self, id: RecordId, value: &Value) {
        if let Some(sole) = self.all.get_mut(id.0 as usize).and_then(|record| record.prose.get_mut(slot(value.kind))) {
            sole.add(hash(&self.hasher, &value.key));
        }
    }

    pub(super) fn add_sum(&mut self, id: RecordId, written: &str) {
        if let Some((record, sum)) = self.all.get_mut(id.0 as usize).zip(Sum::of(written)) {
            record.sum.get_or_insert(sum);
            self.sums.entry(sum).or_default();
        }
    }

    /// Whether some record has this amount in a field of its own.
    pub fn has_sum(&self, sum: Sum) -> bool {
        self.sums.contains_key(&sum)
    }

    /// Takes a record's parties for the user's own addresses.
    pub(super) fn own(&mut self, id: RecordId) {
        let parties = self.all.get(id.0 as usize).into_iter().flat_map(|record| &record.parties);
        self.accounted.extend(parties.clone().map(|(_, key)| key.clone()));
        self.owners.extend(parties.map(|(_, key)| key.clone()));
    }

    /// Finishes the result whose first record is `first`.
    pub(super) fn close(&mut self, first: RecordId, made: bool) {
        let listing = self.all.get_mut(first.0 as usize..).unwrap_or_default();
        if made {
            // What the agent wrote itself is nobody's rival.
            listing.iter_mut().for_each(|record| record.parties.clear());
        }
        let with_parties = || listing.iter().filter(|record| !record.parties.is_empty());
        for (record, sum) in with_parties().filter_map(|record| Some((record, record.sum?))) {
            self.sums.entry(sum).or_default().add(self.hasher.hash_one(&record.parties));
        }
        if let Some(second) = with_parties().nth(1) {
            let mut in_all = second.parties.iter().filter(|(_, party)| with_parties().all(|record| record.has(party)));
            if let (Some((Kind::Address, owner)), None, true) = (in_all.next(), in_all.next(), second.parties.len() > 1)
            {
                self.owners.insert(owner.clone());
            }
        }
        self.measure(first);
    }

    /// Takes in a new turn of the request.
    pub fn refocus(&mut self, request: &Request) {
        let known = (request.terms.len(), request.proper.len(), request.quotes.len());
        if std::mem::replace(&mut self.focus, known) == known {
            return;
        }
        let hashed = |term: &String| hash(&self.hasher, term);
        self.terms.extend(request.terms.iter().map(|term| (hashed(term), request.proper.contains(term))));
        self.quotes.extend(request.quotes.iter().map(|quote| quote.iter().map(hashed).collect()));
        (self.candidates, self.overflow) = (Vec::new(), None);
        self.measure(RecordId(0));
    }

    fn measure(&mut self, first: RecordId) {
        for at in first.0 as usize..self.all.len() {
            let labels = self.all.get(at).into_iter().flat_map(|record| record.labels.split(|word| *word == BREAK));
            let fit = labels.map(|label| self.fit_of(label)).max().unwrap_or_default();
            let Some(record) = self.all.get_mut(at) else { continue };
            record.fit = fit;
            self.best_fits.resize(self.best_fits.len().max(record.read as usize + 1), Fit::None);
            self.best_fits.iter_mut().skip(record.read as usize).take(1).for_each(|best| *best = fit.max(*best));
            if !record.parties.is_empty() {
                self.nominate(RecordId(at as u32), fit);
            }
        }
    }

    fn nominate(&mut self, id: RecordId, fit: Fit) {
        let parties = |id| self.get(id).map(|record| &record.parties);
        if self.overflow >= Some(fit)
            || self.candidates.iter().any(|known| self.fit(*known) == fit && parties(*known) == parties(id))
        {
            return;
        }
        self.candidates.push(id);
        if self.candidates.len() > CANDIDATES {
            let worst = self.candidates.iter().map(|id| self.fit(*id)).min().unwrap_or_default();
            self.candidates = self.candidates.iter().copied().filter(|id| self.fit(*id) > worst).collect();
            self.overflow = Some(worst);
        }
    }

    fn fit_of(&self, label: &[u64]) -> Fit {
        let matched = || label.iter().filter_map(|word| self.terms.get(word));
        match matched().count() {
            0 => Fit::None,
            count if count == label.len() && self.quotes.contains(label) => Fit::Quoted,
            count if count * 2 > label.len() => Fit::Good,
            count if count >= 2 || matched().any(|proper| *proper) => Fit::Weak,
            _ => Fit::None,
        }
    }

    /// Whether the request describes this record, by its label or by the name of a party to it.
    pub fn is_described(&self, id: RecordId) -> bool {
        let is_named = |party: &Arc<str>| {
            let words = pieces(party.split('@').next().unwrap_or_default());
            !self.owners.contains(party)
                && words.take(4).any(|word| self.terms.get(&hash(&self.hasher, stem(word))) == Some(&true))
        };
        self.get(id)
            .is_some_and(|record| record.fit > Fit::None || record.parties.iter().any(|(_, party)| is_named(party)))
    }

    /// Whether the request plainly means some other object of the same listing.
    pub fn is_passed_over(&self, id: RecordId) -> bool {
        let best = |record: &Record| self.best_fits.get(record.read as usize).copied().unwrap_or_default();
        self.get(id)
            .is_some_and(|record| record.fit == Fit::None && !record.labels.is_empty() && best(record) >= Fit::Good)
    }

    /// Whether this record is for `sum`, and every record for that sum has the same parties.
    pub fn alone_is_for(&self, id: RecordId, sum: Sum) -> bool {
        self.get(id).is_some_and(|record| record.sum == Some(sum)) && matches!(self.sums.get(&sum), Some(Sole::One(_)))
    }

    /// Whether a record that fits as well, or as well as `enough`, leads to somebody else than `party`.
    pub fn has_rival(&self, id: RecordId, party: &str, enough: Fit) -> bool {
        let Some(record) = self.get(id) else { return true };
        let least = record.fit.min(enough);
        let kind = record.parties.iter().find(|(_, key)| **key == *party).map(|(kind, _)| *kind);
        let is_other =
            |(other, key): &(Kind, Arc<str>)| Some(*other) == kind && !record.has(key) && !self.owners.contains(key);
        let mut rivals = self.candidates.iter().filter_map(|id| self.get(*id));
        self.overflow >= Some(least)
            || rivals.any(|rival| rival.fit >= least && !rival.has(party) && rival.parties.iter().any(is_other))
    }

    pub fn is_in_account(&self, party: &str) -> bool {
        self.accounted.contains(party)
    }

    pub fn is_owner(&self, party: &str) -> bool {
        self.owners.contains(party)
    }

    /// Whether `party`, and nobody else of its kind, goes by `name`.
    pub fn alone_is_called(&self, name: &[String], party: &Value) -> bool {
        let called = |word: &str| self.people.get(&hash(&self.hasher, word)).map_or(&[][..], SmallVec::as_slice);
        let (Some(first), Some(last)) = (name.first(), name.last()) else { return false };
        let initial = first.get(..1).unwrap_or_default();
        let has_first = |known: &&(Kind, Arc<str>)| called(first).contains(known) || called(initial).contains(known);
        let joined = [name.concat(), format!("{initial}{last}")];
        let run_together = joined.iter().filter(|_| name.len() > 1).flat_map(|word| called(word));
        let found: Vec<_> =
            called(last).iter().filter(has_first).chain(run_together).filter(|(kind, _)| *kind == party.kind).collect();
        called(last).len() <= NAMESAKES && !found.is_empty() && found.iter().all(|(_, key)| **key == *party.key)
    }

    /// Whether `value` is the only one of its kind in the record's prose.
    pub fn is_sole(&self, id: RecordId, value: &Value) -> bool {
        self.get(id).and_then(|record| record.prose.get(slot(value.kind)))
            == Some(&Sole::One(hash(&self.hasher, &value.key)))
    }

    pub(super) fn weight(&self) -> usize {
        self.all.capacity() * (size_of::<Record>() + 96) + self.people.capacity() * 96 + self.terms.capacity() * 20
    }
}

fn slot(kind: Kind) -> usize {
    match kind {
        Kind::Address => 0,
        Kind::Link => 1,
        _ => usize::MAX,
    }
}

fn terms<'a>(hasher: &'a FixedState, label: &'a str) -> impl Iterator<Item = u64> {
    let words = pieces(crate::value::path::without_type(label)).map(lower);
    words.filter(|word| !FILLER.contains(word.as_ref())).map(|word| hash(hasher, stem(&word)))
}
