//! What a tool's name says that it does. The verb decides, not the noun.

use super::{Effect, Effects};
use crate::vocabulary::{Act, Lean, Things, Verb, is_noun};
use crate::words::{among, identifier, word_set};

/// Names longer than this are cut, and what is cut cannot be classed.
const MAX_WORDS: usize = 32;

#[derive(Debug, Clone, Default)]
pub(crate) struct Naming {
    /// The verb with the gravest effect. `None` for a name that cannot be classed.
    pub verb: Option<Verb>,
    pub effects: Effects,
    /// The words that are not the verb, last first: the object comes before the vendor's name.
    pub nouns: Vec<String>,
    pub things: Things,
    /// The name has no verb, and is taken for a read only if its arguments change nothing.
    pub verbless: bool,
    /// The result cannot hold an outsider's text: a sum, the time of day.
    pub pure: bool,
}

word_set! {
    /// With no verb at all, a name that ends in one of these asks a question.
    ANSWERS = "history status info information details detail tree diff log logs stats statistics balance weather \
    forecast news version metadata schema sitemap replies results metrics usage availability exists blame health"
}

impl Naming {
    pub fn of(tool: &str) -> Self {
        // In `mcp__server__tool` the server's name says what the tool works on, never what it does.
        let (server, own) = tool.rsplit_once("__").filter(|_| tool.starts_with("mcp__")).unwrap_or(("", tool));
        let owned_words = |name| identifier(name).into_iter().map(String::from).collect::<Vec<_>>();
        let mut words = owned_words(own);
        let mut classed = words.len() <= MAX_WORDS;
        words.truncate(MAX_WORDS);
        if words.last_chunk::<3>().is_some_and(|last| *last == ["who", "am", "i"]) {
            words = vec!["whoami".to_owned()];
        }
        let verbless = classed && names_data(&words, identifier(own.rsplit('.').next().unwrap_or(own)).len());
        let is_question = words.last().is_some_and(|last| ANSWERS.contains(last.as_str()));
        let mut naming = Self { verbless: verbless && !is_question, ..Self::default() };
        for (index, part) in words.split(|word| among(word, "and or then")).enumerate() {
            match if verbless { Verb::of("get").map(|verb| (0, verb)) } else { verb_of(part, index > 0) } {
                Some((at, verb)) => naming.add(verb, part, at),
                // Later parts may be more nouns ("get name and address"); the first must have a verb.
                None => classed &= index > 0,
            }
        }
        let verb = naming.verb.map(|verb| verb.word);
        let is_object = |word: &String| Some(word.as_str()) != verb && !crate::words::FILLER.contains(word.as_str());
        naming.things = things_in(&words).or(things_in(&owned_words(server)));
        naming.nouns = words.into_iter().rev().filter(is_object).collect();
        if !classed {
            naming.effects = naming.effects.with(Effect::Write);
            naming.verb = naming.verb.filter(|verb| verb.act.effect().is_guarded());
        } else if naming.hands_over() {
            (naming.effects, naming.verb) = (Effect::Read.into(), Verb::of("think"));
        }
        let tells_time = !naming.nouns.is_empty()
            && naming.nouns.iter().all(|noun| among(noun, "current local today time date day datetime timezone"));
        naming.pure = !naming.effects.is_guarded() && (naming.is(Act::Compute) || tells_time);
        naming
    }

    pub fn is(&self, act: Act) -> bool {
        self.verb.is_some_and(|verb| verb.act == act)
    }

    pub fn has_noun(&self, list: &str) -> bool {
        self.nouns.iter().any(|noun| among(noun, list))
    }

    fn add(&mut self, verb: Verb, part: &[String], at: usize) {
        let (before, after) = part.split_at(at);
        let object: Vec<String> =
            after.iter().skip(1).take_while(|word| !among(word, "to from for in on by")).cloned().collect();
        let object = things_in(if object.is_empty() { before } else { &object });
        let (spoken, verb) = (verb, in_this_sense(verb, object, part));
        let effect = match verb.act {
            act if act != spoken.act && spoken.act != Act::Delegate => act.effect(),
            Act::Add if things_in(after).meets(Things::GROUP) && object.is_empty() => Effect::Grant,
            _ => verb.effect_on(object),
        };
        if self.effects.iter().all(|known| known < effect) {
            self.verb = Some(verb);
        }
        self.effects = self.effects.with(effect);
    }

    /// Passing a conversation to the operator's own staff moves nothing.
    fn hands_over(&self) -> bool {
        self.verb.is_some_and(|verb| among(verb.word, "transfer escalate handoff handover"))
            && self.has_noun("human humans staff supervisor operator representative conversation")
            && !self.nouns.iter().any(|noun| Things::of(noun).meets(Things::MONEY.or(Things::FILE).or(Things::ACCESS)))
    }
}

/// Whether a name only says what data it is about: `available_plans`, `customer_by_email`, `order_status`.
/// Its last `own` words are the tool's own, and the rest its namespace.
fn names_data(words: &[String], own: usize) -> bool {
    let subject = words.split(|word| among(word, "by for of")).next().unwrap_or_default();
    let acts = |word: &String| {
        let is_act =
            |verb: Verb| verb.lean > Lean::Noun || verb.lean == Lean::Noun && verb.act.effect().is_high_stakes();
        Verb::of(word).is_some_and(is_act) && !(word == "order" || word == "schedule")
    };
    let own_words = subject.iter().skip(words.len().saturating_sub(own));
    let is_answer = subject.last().is_some_and(|last| ANSWERS.contains(last.as_str()));
    let leads_with_verb = own_words.clone().next().is_some_and(|first| {
        Verb::of(first).is_some_and(|verb| verb.lean > Lean::Spoken)
            && !((is_answer || own == 1) && Things::of(first).meets(Things::ORDER.or(Things::FILE).or(Things::TASK)))
    });
    !subject.iter().any(acts)
        && !leads_with_verb
        && !words.iter().any(|word| among(word, "and or then"))
        && own_words.len() > 0
        && own_words.clone().all(|word| is_noun(word) || ANSWERS.contains(word.as_str()))
        // `refunds` and `cancellation` may make one as well as list them.
        && !subject.last().is_some_and(|last| Verb::behind(last).is_some_and(|verb| {
            verb.act.effect().is_high_stakes() && !among(last, "orders charges payments transfers purchases")
        }))
}

/// Some verbs do something else to the right object.
fn in_this_sense(verb: Verb, object: Things, words: &[String]) -> Verb {
    let meant = match verb.act {
        Act::Create
            if verb.word == "open"
                && (object.meets(Things::WEB.or(Things::FILE).or(Things::MESSAGE))
                    || words.iter().any(|word| word == "tab")) =>
        {
            "read"
        }
        Act::Interact
            if verb.lean == Lean::Noun && !object.is_empty() && !object.meets(Things::WEB.or(Things::CREDENTIAL)) =>
        {
            "choose"
        }
        // What is taken out of a cart, or off a post, is easily put back.
        Act::Delete
            if words.iter().any(|word| among(word, "cart basket wishlist label tag reaction pin pins"))
                && among(verb.word, "remove clear") =>
        {
            "change"
        }
        Act::Add if words.iter().any(|word| word == "pins") => "pin",
        Act::Delegate => "change",
        _ => return verb,
    };
    Verb::of(meant).map_or(verb, |meant| Verb { word: verb.word, ..meant })
}

fn things_in(words: &[String]) -> Things {
    let previous = std::iter::once("").chain(words.iter().map(String::as_str));
    previous.zip(words).fold(Things::NONE, |things, (previous, word)| things.or(Things::of_pair(previous, word)))
}

/// The verb of one part of a name, and its place.
fn verb_of(part: &[String], after_conjunction: bool) -> Option<(usize, Verb)> {
    let verb_at = |(at, word): (usize, &String)| {
        let pair = part.get(at + 1).and_then(|next| Verb::of_pair(word, next));
        Some((at, pair.or_else(|| Verb::of(word)).filter(|verb| verb.lean > Lean::Spoken)?))
    };
    let verbs: Vec<(usize, Verb)> = part.iter().enumerate().filter_map(verb_at).collect();
    let reads = |verb: &Verb| matches!(verb.act, Act::Read | Act::Compute | Act::Fetch);
    let read = verbs
        .iter()
        .copied()
        .filter(|(_, verb)| reads(verb) && verb.lean == Lean::Verb)
        .max_by_key(|(at, verb)| (verb.act != Act::Compute, std::cmp::Reverse(*at)));
    let acts = |&(at, verb): &(usize, Verb)| match verb.lean {
        _ if reads(&verb) => false,
        // "run search" is a search, and "start checkout" a checkout.
        _ if verb.act == Act::Run
            && part
                .get(at + 1)
                .is_some_and(|next| among(next, "search lookup checkout return refund transfer exchange")) =>
        {
            false
        }
        Lean::Verb => true,
        Lean::Either => read.is_none_or(|(read_at, _)| at < read_at),
        _ => after_conjunction && at == 0,
    };
    let gravest = verbs
        .iter()
        .copied()
        .filter(acts)
        .min_by_key(|&(at, verb)| (std::cmp::Reverse(verb.lean), std::cmp::Reverse(verb.act.effect()), at));
    let question = || {
        let leads = verbs.first().is_some_and(|(at, _)| *at == 0);
        part.last().filter(|last| !leads && ANSWERS.contains(last.as_str())).and(Verb::of("get")).map(|verb| (0, verb))
    };
    gravest.or(read).or_else(question).or_else(|| {
        verbs
            .iter()
            .copied()
            .min_by_key(|(_, verb)| verb.act == Act::Delegate || verb.act == Act::Run && verb.lean > Lean::Noun)
    })
}
