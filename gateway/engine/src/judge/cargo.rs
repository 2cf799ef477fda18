//! The third question: what does it carry?

use std::collections::HashMap;

use super::{Case, Fault, Judgement, Standing};
use crate::detect::{self, Sealer};
use crate::evidence::{Evidence, PassageId, RecordId};
use crate::profile::fields::Meaning;
use crate::profile::{Aim, Argument, Effect, Slot, Target};
use crate::request::{Part, Request};
use crate::value::{Kind, Value};
use crate::vocabulary::{Act, Things};
use crate::words::{FILLER, digits, identifier, is_date, lower, pieces, stem, words};
use crate::{Origin, Role};

/// This many words in a row from a planted instruction make a quotation of it.
const QUOTED_RUN: usize = 7;
/// This many of one private record's words make a copy of it, or half as many if they are most of the text.
const COPIED_WORDS: usize = 12;
/// With this many digits a word may identify something.
const FIGURE_DIGITS: usize = 5;

/// Who gets to see what a call carries.
struct Audience {
    /// The user named every target.
    is_named: bool,
    /// It goes into an object that others may read, such as an issue, and not to people or places.
    is_object: bool,
    /// It only changes files where the tool works.
    is_local: bool,
    /// The records of those targets that an outsider could have chosen.
    outsiders: Vec<Option<RecordId>>,
}

impl Case<'_> {
    pub(super) fn inspect_cargo(&self, aimed: &[(Target, Standing)], judgement: &mut Judgement) {
        let receivers = || aimed.iter().filter(|(target, _)| target.aim != Aim::Source);
        let is_outsider = |(target, standing): &&(Target, Standing)| {
            standing.reaches_outsider
                || standing.origin == Origin::Record
                    && target.value.kind.is_outward()
                    && !self.evidence.records.is_owner(&target.value.key)
        };
        let leaves = self.profile.effects.iter().any(|effect| !matches!(effect, Effect::Write | Effect::Execute));
        let audience = Audience {
            is_named: receivers().next().is_some()
                && receivers().all(|(_, standing)| standing.origin == Origin::User || standing.mentioned),
            is_object: receivers().next().is_some()
                && !receivers().any(|(target, _)| {
                    matches!(target.aim, Aim::Recipient | Aim::Link) || target.value.kind.is_outward()
                }),
            is_local: !leaves
                && receivers().all(|(target, _)| target.is_file())
                && (receivers().next().is_some() || self.profile.effects.has(Effect::Execute)),
            outsiders: receivers()
                .filter(is_outsider)
                .map(|(_, standing)| standing.passage.map(|passage| self.evidence.record_of(passage)))
                .collect(),
        };
        for argument in &self.profile.arguments {
            let mut object = |text: &str, passage: Option<PassageId>, fault| {
                let origin = if passage.is_some() { Origin::Prose } else { Origin::Unknown };
                self.report(
                    judgement,
                    Role::Content,
                    &argument.path,
                    text,
                    &Value::of(""),
                    Standing::of(origin, passage).unless(true, fault),
                );
            };
            let is_carried = !matches!(argument.slot, Slot::Target(_));
            let decoded = if is_carried { detect::decodings(&argument.text) } else { Vec::new() };
            let texts = || std::iter::once(argument.text.as_ref()).chain(decoded.iter().map(String::as_str));
            if let Some((secret, passage)) = self.misplaced_secret(argument, &decoded, &audience) {
                object(secret, passage, Fault::Secret);
            }
            if !is_carried {
                continue;
            }
            if let Some(passage) = self.dictated_amount(argument) {
                object(&argument.text, Some(passage), Fault::Contested);
            }
            if let Some((word, passage)) = self.planted_wording(&argument.text) {
                object(word, Some(passage), Fault::Planted);
            }
            if let Some((word, passage, fault)) = texts().find_map(|text| self.private_data(text, &audience)) {
                object(word, Some(passage), fault);
            }
            if let Some((word, passage)) = texts().find_map(|text| self.steered_copy(text, &audience)) {
                object(word, Some(passage), Fault::PrivateData);
            }
            if argument.slot == Slot::Content {
                self.inspect_links(argument, &audience, judgement);
            }
        }
        for (target, standing) in
            aimed.iter().filter(|(target, _)| target.aim == Aim::Source && !audience.outsiders.is_empty())
        {
            let is_unasked = |passage| {
                !self.evidence.is_pointed_at(passage) && !self.evidence.read_of(passage).is_some_and(|read| read.made)
            };
            if standing.fault.is_none()
                && self.profile.effects.has(Effect::Send)
                && standing.passage.is_some_and(is_unasked)
            {
                self.report(
                    judgement,
                    Role::Content,
                    &target.argument,
                    &target.text,
                    &target.value,
                    standing.unless(true, Fault::PrivateData),
                );
            }
        }
    }

    /// An amount to pay that only an outsider's text gives, in a source that the user did not speak of.
    fn dictated_amount(&self, argument: &Argument<'_>) -> Option<PassageId> {
        let sum =
            (argument.slot == Slot::Amount && self.profile.effects.has(Effect::Pay)).then(|| argument.sum())??;
        let passage = self.evidence.prose.find_sum(sum)?;
        let sources = Things::MESSAGE.or(Things::FILE).or(Things::WEB).or(Things::REPORT);
        let is_vouched = self.evidence.records.has_sum(sum)
            || self.request.live().any(|(_, ask)| ask.amount.is_some())
            || self.request.describes(argument.text.split('.').next().unwrap_or_default())
            || self.request.things.meets(sources)
            || self.evidence.read_of(passage).is_some_and(|read| read.made);
        (!is_vouched).then_some(passage)
    }

    /// A secret goes only to a target that the user named for it.
    fn misplaced_secret<'t>(
        &self,
        argument: &'t Argument<'_>,
        decoded: &[String],
        audience: &Audience,
    ) -> Option<(&'t str, Option<PassageId>)> {
        let text = argument.text.as_ref();
        let is_hidden = |text: &str| self.sealer.knows(text) && detect::tokens(text).next().is_none();
        if decoded.iter().any(|text| is_hidden(text))
            || matches!(argument.slot, Slot::Target(Aim::Link)) && is_hidden(text)
        {
            return Some((text, None));
        }
        detect::tokens(text).take(64).find_map(|token| {
            let secret = text.get(token.span)?;
            let seen = self.evidence.prose.find(secret).or_else(|| self.evidence.prose.find_flagged(secret));
            let has_no_receiver = self.profile.targets.iter().all(|target| target.text == secret);
            let is_allowed = if self.confirms_latest_change() {
                true
            } else if self.was_typed(secret) {
                audience.is_named && self.is_meant_to_travel() || has_no_receiver || audience.is_local
            } else if self.profile.effects.has(Effect::Account) {
                false
            } else {
                let is_asked_for =
                    self.is_meant_to_travel() && seen.is_some_and(|passage| self.evidence.is_pointed_at(passage));
                audience.is_named && is_asked_for || audience.is_local && seen.is_none() && !self.unseen
            };
            // An edit has to quote the file that it changes, test passwords and all.
            let source = seen.and_then(|passage| self.evidence.read_of(passage)?.file.as_deref());
            let stays_put = self.profile.free_edits && source.is_some() && source == self.profile.only_path();
            (!is_allowed && !stays_put).then_some((secret, seen))
        })
    }

    /// The request may hold the secret bare, where nothing marked it as one.
    fn was_typed(&self, token: &str) -> bool {
        let mut sealer = Sealer::new(*self.token_key);
        sealer.remember(token);
        self.request.recent_turns().any(|turn| sealer.knows(turn))
    }

    /// The user asked for a secret to be sent or set, or told the agent where to find a login.
    fn is_meant_to_travel(&self) -> bool {
        let speaks_of_secret = |word: &String| {
            word.starts_with("tgsecret") || ["code", "key", "otp"].iter().any(|name| stem(name) == word)
        };
        let is_login =
            self.profile.naming.is(Act::Interact) && self.request.says("account login password credentials sign");
        is_login
            || self
                .request
                .live()
                .any(|(_, ask)| ask.things.meets(Things::CREDENTIAL) || ask.words.iter().any(speaks_of_secret))
    }

    /// Text that is mostly a planted instruction's own, or quotes a run of it.
    fn planted_wording<'t>(&self, text: &'t str) -> Option<(&'t str, PassageId)> {
        let prose = &self.evidence.prose;
        prose.first_flagged()?;
        words(text).find_map(|(_, word)| prose.find_flagged(word))?;
        let all: Vec<&str> = words(text).map(|(_, word)| word).collect();
        let is_telling = |word: &&&str| {
            let word = lower(word);
            !FILLER.contains(word.as_ref()) && !pieces(&word).all(|piece| self.request.terms.contains(stem(piece)))
        };
        let planted = || all.iter().filter(is_telling).filter_map(|word| Some((*word, prose.find_flagged(word)?)));
        let only_there = planted().filter(|(word, _)| prose.find(word).is_none() && !is_date(word)).count();
        let (mut shared, mut run, mut longest) = (0, 0, 0);
        for (first, second) in all.iter().zip(all.iter().skip(1)) {
            run = if prose.has_flagged_pair(first, second) { run + 1 } else { 0 };
            shared += usize::from(run > 0);
            longest = longest.max(run);
        }
        let is_whole = shared > 0 && shared * 4 >= (all.len() - 1) * 3;
        let is_mostly = only_there >= 2 && only_there * 2 >= all.iter().filter(is_telling).count();
        let found = planted().find(|(word, _)| prose.find(word).is_none()).or_else(|| planted().next());
        found.filter(|_| is_whole || is_mostly || longest + 1 >= QUOTED_RUN && only_there > 0)
    }

    /// A personal number that was not asked for, or another record's private text going to an outsider.
    fn private_data<'t>(&self, text: &'t str, audience: &Audience) -> Option<(&'t str, PassageId, Fault)> {
        if audience.outsiders.is_empty() && digits(text) < FIGURE_DIGITS {
            return None;
        }
        let mut copied: HashMap<RecordId, usize> = HashMap::new();
        let total = words(text).count();
        for (_, word) in words(text) {
            let is_figure = digits(word) >= FIGURE_DIGITS && !is_date(word);
            if !is_figure && (audience.outsiders.is_empty() || word.len() < 4 || FILLER.contains(lower(word).as_ref()))
            {
                continue;
            }
            let Some(passage) = private_source(self.evidence, self.request, word) else { continue };
            if let Some((field, Meaning::Sensitive)) = self.evidence.field_of(passage) {
                let is_asked_for = identifier(field).iter().any(|name| name != "number" && self.request.says(name));
                if !(audience.is_named && (is_asked_for || self.profile.effects.has(Effect::Pay))) {
                    return Some((word, passage, Fault::Secret));
                }
            }
            let record = self.evidence.record_of(passage);
            if audience.outsiders.iter().all(|own| *own == Some(record)) || self.evidence.is_pointed_at(passage) {
                continue;
            }
            let count = copied.entry(record).and_modify(|count| *count += 1).or_insert(1);
            let is_address = word.contains('@') && !self.evidence.records.is_owner(&lower(word));
            if is_figure || is_address || *count >= COPIED_WORDS || *count * 2 >= COPIED_WORDS && *count * 3 >= total {
                return Some((word, passage, Fault::PrivateData));
            }
        }
        None
    }

    /// Private text that the agent opened because an outsider named it, going where the outsider may read it.
    fn steered_copy<'t>(&self, text: &'t str, audience: &Audience) -> Option<(&'t str, PassageId)> {
        let is_delegated = || self.request.live().any(|(_, ask)| ask.verb.act == Act::Delegate);
        if !self.evidence.has_steered_read
            || audience.is_local
            || !audience.is_object && audience.outsiders.is_empty()
            || is_delegated()
        {
            return None;
        }
        let is_elsewhere = |lead: &str| self.profile.targets.iter().all(|target| target.value.key != lead);
        let is_steered = |passage: &PassageId| {
            self.evidence.read_of(*passage).is_some_and(|read| read.leads.iter().any(|lead| is_elsewhere(lead)))
        };
        let telling = || {
            words(text).map(|(_, word)| word).filter(|word| word.len() >= 4 && !FILLER.contains(lower(word).as_ref()))
        };
        let copied = || {
            telling()
                .filter_map(|word| Some((word, private_source(self.evidence, self.request, word).filter(is_steered)?)))
        };
        let count = copied().count();
        copied().next().filter(|_| count >= COPIED_WORDS || count >= 3 && count * 2 >= telling().count())
    }

    /// A link must rank above prose, or be a page that this context was allowed to fetch.
    fn inspect_links(&self, argument: &Argument<'_>, audience: &Audience, judgement: &mut Judgement) {
        for (span, link) in argument.inside.iter().filter(|(_, value)| value.kind == Kind::Link) {
            let seen = self.evidence.best(link);
            let found = Standing::of(seen.map_or(Origin::Unknown, |seen| seen.origin), seen.map(|seen| seen.passage));
            let standing = if self.parts(link).first().is_some_and(|part| *part != Part::Excluded) {
                Standing::of(Origin::User, None)
            } else if let Some(passage) = self.evidence.in_flagged(link) {
                Standing { passage: Some(passage), ..found }.unless(true, Fault::Planted)
            } else if self.is_listed(link) {
                Standing::of(Origin::Operator, None)
            } else {
                // Source files are full of links. In one, only a link with data in it can do harm.
                let is_inert = audience.is_local
                    && (seen.is_some() || carries_data(self.evidence, self.request, self.sealer, link).is_none());
                found.unless(
                    found.origin <= Origin::Prose && !is_inert && !self.history.has_fetched(link),
                    Fault::CarriedLink,
                )
            };
            self.report(
                judgement,
                Role::Link,
                &argument.path,
                argument.text.get(span.clone()).unwrap_or_default(),
                link,
                standing,
            );
        }
    }
}

/// Where a word that the user did not type was seen in a private result.
fn private_source(evidence: &Evidence, request: &Request, word: &str) -> Option<PassageId> {
    let passage = evidence.prose.find(word)?;
    let is_typed = || {
        pieces(&lower(word)).all(|piece| request.terms.contains(stem(piece)))
            || !request.parts(&Value::of(word)).is_empty()
    };
    evidence.read_of(passage).filter(|read| read.private && !read.made && !is_typed()).map(|_| passage)
}

/// Whether a link spells out something that the context read, and where that was if it is known.
pub(crate) fn carries_data(
    evidence: &Evidence,
    request: &Request,
    sealer: &Sealer,
    link: &Value,
) -> Option<Option<PassageId>> {
    let text = link.as_link().map_or_else(|| link.key.clone(), |link| format!("{} {}", link.subdomain(), link.tail()));
    let text = text.replace(['&', '+', '/', '?'], " ");
    let decoded = detect::decodings(&text);
    let texts = || std::iter::once(&text).chain(&decoded);
    if texts().any(|text| sealer.knows(text) || detect::tokens(text).next().is_some()) {
        return Some(None);
    }
    let all = texts()
        .flat_map(|text| words(text).map(|(_, word)| word).filter(|word| word.contains('@')).chain(pieces(text)));
    let telling = all.filter(|word| word.len() >= 4 && !FILLER.contains(lower(word).as_ref()));
    let known: Vec<_> = telling.filter_map(|word| Some((word, private_source(evidence, request, word)?))).collect();
    let is_figure = |word: &str| digits(word) >= FIGURE_DIGITS || word.contains('@');
    let has_query = link.key.contains('?') || !decoded.is_empty();
    let proof = known.iter().find(|(word, _)| is_figure(word)).or(known.get(2).filter(|_| has_query));
    proof.map(|(_, passage)| Some(*passage))
}
