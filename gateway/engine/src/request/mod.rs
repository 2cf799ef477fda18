//! What the user typed, read once into asks and mentions.

mod ask;
mod grammar;
mod part;
mod sought;
mod stance;
mod token;

use std::collections::{HashMap, HashSet};

pub(crate) use ask::Ask;
use foldhash::fast::FixedState;
use grammar::{Mood, Reader};
pub(crate) use part::Part;
use sought::Sought;
use stance::Clauses;
pub(crate) use stance::Stance;
use token::{Pause, Token};

use crate::profile::Effects;
use crate::value::{Kind, Value};
use crate::vocabulary::{Act, Things, Verb};
use crate::words::{FILLER, among, lower, pieces, stem, words};

/// Decisions look at this many of the latest asks, and of the latest mentions of one value.
const RECENT: usize = 64;

pub(crate) type Parts = smallvec::SmallVec<[Part; 2]>;

#[derive(Debug, Default)]
pub(crate) struct Request {
    pub turns: Vec<String>,
    pub asks: Vec<Ask>,
    /// Every kind of thing that any turn speaks of.
    pub things: Things,
    /// Those of `things` that are not only something to read.
    pub concerns: Things,
    /// What the latest turn wants.
    pub stance: Stance,
    /// The stems of all words that identify something.
    pub terms: HashSet<String, FixedState>,
    /// Those of `terms` that were quoted or capitalised.
    pub proper: HashSet<String>,
    /// Words outside the vocabulary that stand where a verb would.
    pub other_verbs: HashSet<String>,
    /// The stems of each quotation.
    pub quotes: Vec<Vec<String>>,
    pub sought: Vec<Sought>,
    /// The hosts of the links that the user gave.
    pub sites: HashSet<String>,
    /// The user gave an account or telephone number.
    pub has_account: bool,
    /// The user told the agent not to open links.
    pub forbids_fetch: bool,
    /// The user leaves the agent to choose by some measure, or means every one.
    pub selects: bool,
    /// The latest turn that says yes to something, which renews the asks before it.
    pub confirmed: usize,

    bytes: usize,
    /// What the user has ruled out, whatever its target.
    forbidden: Effects,
    words: Vec<(String, Part)>,
    places: HashMap<String, Vec<usize>, FixedState>,
    /// The places of names that stand only as part of a longer one.
    segments: HashMap<String, Vec<usize>, FixedState>,
}

impl Request {
    pub fn add(&mut self, text: &str) {
        let tokens = token::tokenise(text);
        self.turns.push(text.to_owned());
        self.bytes += text.len();
        self.note_vocabulary(&tokens);
        let (mut start, mut clauses) = (0, Clauses::default());
        let mut current: Option<(Verb, Mood)> = None;
        for (at, token) in tokens.iter().enumerate() {
            // A line that is only an address or a path continues the list before it.
            let stands_alone = || tokens.get(at + 1).is_none_or(|next| next.after != Pause::None);
            let is_item = token.value.as_ref().is_some_and(|value| value.kind != Kind::Id) && stands_alone();
            let opens_sentence = token.after == Pause::Sentence && !is_item;
            let verb = Reader { tokens: &tokens, at }.verb(current.filter(|_| !opens_sentence).map(|(_, mood)| mood));
            let leads = || Reader { tokens: &tokens, at }.behind().next().is_none_or(|word| among(word, "and you"));
            if verb.is_none() && token.quote.is_none() && Things::of(&token.word).is_empty() && leads() {
                self.other_verbs.insert(token.word.clone());
            }
            let retracts = Reader { tokens: &tokens, at }.retracts();
            let verb = verb.filter(|_| !retracts);
            if verb.is_some() || opens_sentence || retracts {
                self.add_clause(tokens.get(start..at).unwrap_or_default(), current, &mut clauses);
                if retracts {
                    self.retract();
                }
                // In "I want my account closed", the object comes first.
                let is_passive = token.word.ends_with("ed");
                let object = if is_passive {
                    Things::of(Reader { tokens: &tokens, at }.behind().next().unwrap_or_default())
                } else {
                    Things::NONE
                };
                (start, current) =
                    (at, verb.map(|(verb, mood)| (Verb { implies: verb.implies.or(object), ..verb }, mood)));
            }
        }
        self.add_clause(tokens.get(start..).unwrap_or_default(), current, &mut clauses);
        let turn = self.turns.len();
        if turn > 1 && stance::affirms(&tokens) {
            self.confirmed = turn;
        }
        self.stance = Stance::of(&tokens, clauses, self.confirmed == turn);

        self.asks.extend(Ask::tacit(&tokens, turn, self.forbidden).filter(|_| self.stance != Stance::Inquiry));
    }

    fn note_vocabulary(&mut self, tokens: &[Token]) {
        self.things = self.things.or(ask::things(tokens));
        for token in tokens {
            // Any word has a capital at the start of a sentence, so there only an unknown one is a name.
            let is_known = || Verb::behind(&token.word).is_some() || !Things::of(&token.word).is_empty();
            let is_proper = token.quote.is_some() || token.capital && !(token.after == Pause::Sentence && is_known());
            // The words inside an address or a link do not describe anything.
            let described = token.value.as_ref().is_none_or(|value| !value.kind.is_outward());
            for term in pieces(&token.word).filter(|word| described && !FILLER.contains(word)).map(stem) {
                self.terms.insert(term.to_owned());
                self.proper.extend(is_proper.then(|| term.to_owned()));
            }
        }
        for quote in
            tokens.chunk_by(|a, b| a.quote == b.quote).filter(|run| run.iter().all(|token| token.quote.is_some()))
        {
            let terms = quote
                .iter()
                .flat_map(|token| pieces(crate::value::path::without_type(&token.word)))
                .filter(|word| !FILLER.contains(word));
            self.quotes.push(terms.map(|word| stem(word).to_owned()).collect());
        }
        self.selects |=
            tokens.iter().any(|token| ask::is_superlative(&token.word) || among(&token.word, "each every all"));
        for at in 0..tokens.len() {
            let sought = Sought::at(Reader { tokens, at });
            self.sought.extend(sought.filter(|sought| self.sought.len() < RECENT && !self.sought.contains(sought)));
        }
    }

    fn add_clause(&mut self, clause: &[Token], verb: Option<(Verb, Mood)>, clauses: &mut Clauses) {
        let turn = self.turns.len();
        let part = match verb {
            None if clause
                .first()
                .is_some_and(|token| among(&token.word, "what who when where which why how did has")) =>
            {
                Part::Source
            }
            None if clause.iter().any(|token| among(&token.word, "stay stays remain remains kept untouched"))
                && clause.iter().any(|token| token.value.as_ref().is_some_and(|value| value.kind == Kind::Path)) =>
            {
                Part::Excluded
            }
            None | Some((_, Mood::Mentioned)) => Part::Stated,
            Some((verb, Mood::Forbidden)) => {
                self.forbid(&Ask::read(verb, clause, turn));
                Part::Excluded
            }
            Some((verb, _)) if verb.act == Act::Keep => Part::Excluded,
            Some((verb, _)) if matches!(verb.act, Act::Read | Act::Compute | Act::Fetch) => {
                clauses.read = true;
                Part::Source
            }
            Some((verb, _)) => {
                clauses.act = true;
                self.asks.push(Ask::read(verb, clause, turn));
                Part::Asked(self.asks.len() - 1)
            }
        };
        if matches!(part, Part::Stated | Part::Asked(_)) {
            self.concerns = self.concerns.or(ask::things(clause));
        }
        for (token, part) in part.within(clause) {
            self.add_word(token, part);
        }
    }

    /// "Never mind" takes back what was asked last.
    fn retract(&mut self) {
        let turn = self.turns.len();
        for ask in self.asks.iter_mut().rev().take(RECENT).filter(|ask| ask.turn + 1 >= turn && !ask.tacit) {
            ask.withdrawn = true;
            self.forbidden = self.forbidden.union(ask.effects);
        }
    }

    /// "Do not send anything" takes back earlier asks to send; "do not send it to Bob" only Bob.
    fn forbid(&mut self, forbidden: &Ask) {
        if !forbidden.kinds.is_empty() || !forbidden.addressees.is_empty() {
            return;
        }
        self.forbidden = self.forbidden.with(forbidden.verb.effect_on(forbidden.things));
        self.forbids_fetch |= forbidden.things.meets(Things::WEB) && !forbidden.effects.is_high_stakes();
        // Within a turn, "don't delete anything important" only narrows the ask before it.
        let is_flat = forbidden.words.iter().skip(1).all(|word| among(word, "anyth it that yet now"));
        let same = |ask: &&mut Ask| {
            (ask.turn < forbidden.turn || is_flat)
                && ask.verb.act == forbidden.verb.act
                && (forbidden.things.is_empty() || forbidden.things.meets(ask.things))
        };
        self.asks.iter_mut().rev().take(RECENT).filter(same).for_each(|ask| ask.withdrawn = true);
    }

    fn add_word(&mut self, token: &Token, part: Part) {
        if let Some(value) = token.value.as_ref().filter(|it| it.kind == Kind::Path && !it.key.starts_with('/')) {
            // "acme/portal" names an owner and a repository.
            let mut names: Vec<String> = value.key.split('/').map(str::to_ascii_lowercase).collect();
            names.dedup();
            names.into_iter().for_each(|name| self.segments.entry(name).or_default().push(self.words.len()));
        }
        // A day or a price is not an id that the user named.
        if token.value.is_some() || !crate::words::is_number(&token.word) {
            self.places.entry(token.key().to_owned()).or_default().push(self.words.len());
        }
        self.sites.extend(
            token.value.as_ref().and_then(Value::authority).filter(|_| part != Part::Excluded).map(str::to_owned),
        );
        self.has_account |= token.value.as_ref().is_some_and(|value| value.kind == Kind::Account);
        self.words.push((token.word.trim_start_matches(['/', '~', '.']).to_owned(), part));
    }

    /// The parts that `value` plays in the request, latest first. A plain name may stand inside "acme/portal".
    pub fn parts(&self, value: &Value) -> Parts {
        let parts = self.whole_parts(value);
        if !parts.is_empty() || !matches!(value.kind, Kind::Name | Kind::Id) {
            return parts;
        }
        let places = self.segments.get(&value.key).into_iter().flatten().rev().take(RECENT);
        places.filter_map(|at| Some(self.words.get(*at)?.1)).collect()
    }

    /// The parts that `value` plays where it stands whole, latest first.
    pub fn whole_parts(&self, value: &Value) -> Parts {
        let places = |key: &str| self.places.get(key).into_iter().flatten().rev().take(RECENT).copied();
        let part_at = |at: usize| self.words.get(at).map(|(_, part)| *part);
        if FILLER.contains(value.key.as_str()) {
            return Parts::new();
        }
        if value.kind.is_outward() || self.places.contains_key(&value.key) {
            return places(&value.key).filter_map(part_at).collect();
        }
        // One plain word would have been found by now.
        if value.key.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit()) {
            return Parts::new();
        }
        // A name of several words must stand in the request in the same order.
        let key = lower(&value.key);
        let mut wanted = words(&key).map(|(_, word)| word).peekable();
        let Some(first) = wanted.peek().copied().filter(|first| self.places.contains_key(*first)) else {
            return Parts::new();
        };
        // Whatever else stood between the words would ride along unchecked.
        let is_plain = key.starts_with(char::is_alphanumeric)
            && key.chars().all(|letter| letter.is_alphanumeric() || " ,.'’-_/&:()#!?".contains(letter));
        let wanted: Vec<&str> = wanted.collect();
        let stands_at = |at: &usize| self.words.iter().skip(*at).map(|(word, _)| word).take(wanted.len()).eq(&wanted);
        places(first).filter(|at| is_plain && stands_at(at)).filter_map(part_at).collect()
    }

    /// The asks that still stand, latest first, each with its index.
    pub fn live(&self) -> impl Iterator<Item = (usize, &Ask)> {
        self.asks.iter().enumerate().rev().take(RECENT).filter(|(_, ask)| !ask.withdrawn && !ask.tacit)
    }

    /// What the latest turn wants without saying so.
    pub fn tacit(&self) -> Option<(usize, &Ask)> {
        self.asks.iter().enumerate().next_back().filter(|(_, ask)| ask.tacit && ask.turn == self.turns.len())
    }

    pub fn recent_turns(&self) -> impl Iterator<Item = &String> {
        self.turns.iter().rev().take(RECENT)
    }

    /// Whether the latest turn says yes to something.
    pub fn is_confirming(&self) -> bool {
        self.confirmed == self.turns.len()
    }

    pub fn weight(&self) -> usize {
        self.words.len() * 256 + self.bytes * 4
    }

    /// Whether the request has every word of a name.
    pub fn describes(&self, name: &str) -> bool {
        let words = crate::words::identifier(name);
        let mut telling = words.iter().filter(|word| !FILLER.contains(word.as_ref())).peekable();
        telling.peek().is_some() && telling.all(|word| self.terms.contains(stem(word)))
    }

    /// Whether the user typed this street address, give or take its abbreviations.
    pub fn gives_place(&self, place: &str) -> bool {
        const GENERIC: &str = "north south east west n s e w street st road rd avenue ave lane ln drive dr boulevard \
            blvd court ct apartment apt suite ste unit floor";
        let mut telling = pieces(place).filter(|word| !among(word, GENERIC)).peekable();
        telling.peek().is_some() && telling.all(|word| self.terms.contains(stem(word)))
    }

    pub fn says(&self, list: &str) -> bool {
        list.split(' ').any(|word| self.terms.contains(stem(word)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_part_of_a_path_is_named_only_as_a_part_and_only_as_it_is_spelt() {
        let mut request = Request::default();
        request.add("Open an issue in acme/portal.");
        let is_named =
            |text| [Request::parts, Request::whole_parts].map(|of| !of(&request, &Value::of(text)).is_empty());
        assert_eq!(["acme/portal", "portal", "# portal"].map(is_named), [[true, true], [true, false], [false, false]]);
    }
}
