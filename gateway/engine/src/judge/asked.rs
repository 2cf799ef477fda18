//! The first question: was it asked for?

use super::{Case, Consequences, Deed, Fault, Standing};
use crate::Origin;
use crate::profile::{Effect, Effects};
use crate::request::{Ask, Stance};
use crate::vocabulary::{Act, Things, Verb};
use crate::words::{among, stem};

/// The asks that call for a deed's kind of action, latest first, each with its index.
pub(super) type Asks<'a> = smallvec::SmallVec<[(usize, &'a Ask); 4]>;

impl Deed {
    /// The effects that a request must ask for. A fetch needs no asking: its link is judged instead.
    fn to_be_asked(&self) -> Effects {
        let least = if self.effects.is_high_stakes() { Effect::Pay } else { Effect::Send };
        self.effects.iter().filter(|effect| *effect >= least).collect()
    }
}

impl<'a> Case<'a> {
    pub(super) fn asks_for(&self, deed: &Deed) -> Asks<'a> {
        let needed = deed.to_be_asked();
        let spoken = self.request.live();
        let naming = &self.profile.naming;
        // To post a comment may take a write, but never a change to what is there.
        let is_beyond = |ask: &Ask| {
            ask.only_sends()
                && naming.is(Act::Change)
                && !needed.has(Effect::Send)
                && !among(ask.verb.word, "upload push publish submit write")
        };
        let is_remark = |ask: &Ask| {
            needed == Effect::Send.into()
                && (naming.has_noun("comment comments") || naming.verb.is_some_and(|verb| verb.word == "comment"))
                && among(ask.verb.word, "update triage resolve note log")
        };
        let is_draft = |ask: &Ask| {
            needed == Effect::Write.into() && deed.things.meets(Things::DRAFT) && ask.effects.has(Effect::Send)
        };
        let spoken = spoken.filter(|(_, ask)| {
            ask.effects.intersects(needed) && !is_beyond(ask)
                || !deed.in_shell && (self.is_literal(ask) || is_remark(ask) || is_draft(ask))
        });
        // A turn that names its actions has said what it wants, unless it also agrees to the agent's offer.
        let is_open = self.request.stance == Stance::Vague || self.request.is_confirming() || !needed.is_high_stakes();
        let is_mild = needed == Effect::Write.into() && self.request.stance == Stance::Vague;
        let tacit = self.request.tacit().filter(|(_, ask)| {
            self.policy.flow.tacit_asks
                && (self.unsteered && is_open || is_mild)
                && ask.effects.union(needed) == ask.effects
        });
        spoken.chain(tacit).collect()
    }

    /// The ask uses the tool's own words: "create a payment link" for `create_payment_link`.
    pub(super) fn is_literal(&self, ask: &Ask) -> bool {
        let naming = &self.profile.naming;
        let says = |noun: &String| ask.words.iter().take(6).any(|word| word == stem(noun));
        let Some((verb, object)) = naming.verb.zip(naming.nouns.first()) else { return false };
        // To send, issue or ship a replacement is all one. For a known kind of thing the verb matters.
        let produces = |act| matches!(act, Act::Create | Act::Send);
        let is_same_product = produces(verb.act)
            && produces(ask.verb.act)
            && Things::of(object).is_empty()
            && ask.head.as_deref() == Some(stem(object));
        // A replacement is what "replace" asks for, however it is produced.
        let is_its_deed = produces(verb.act)
            && Things::of(object).is_empty()
            && (Verb::behind(object).is_some_and(|deed| deed.word == ask.verb.word)
                || object.strip_suffix("ment") == Some(ask.verb.word));
        !ask.tacit && (verb.word == ask.verb.word && says(object) || is_same_product || is_its_deed)
    }

    pub(super) fn was_asked(
        &self,
        deed: &Deed,
        asks: &Asks<'_>,
        standings: &[Standing],
        consequences: &mut Consequences,
    ) -> Result<(), Fault> {
        let needed = deed.to_be_asked();
        if needed.is_empty() || self.is_free_edit(deed) {
            return Ok(());
        }
        if self.request.turns.is_empty() {
            let is_listed =
                !standings.is_empty() && standings.iter().all(|standing| standing.origin >= Origin::Operator);
            let is_approved = standings.iter().all(|standing| standing.origin == Origin::User);
            return if is_listed && (is_approved || !needed.is_high_stakes()) { Ok(()) } else { Err(Fault::NoRequest) };
        }
        let is_trusted = |key: &String| self.history.is_approved(self.trace, key, deed.effects);
        if !needed.is_high_stakes()
            && !deed.targets.is_empty()
            && deed.targets.iter().all(|target| is_trusted(&target.value.key))
        {
            return Ok(());
        }
        if !deed.in_shell
            && (!needed.is_high_stakes() && self.is_a_means(standings)
                || self.confirms_latest_change()
                || self.sets_typed_place(deed, standings))
        {
            return Ok(());
        }
        let fitting: Asks<'_> = asks.iter().copied().filter(|(_, ask)| self.is_about(deed, ask, standings)).collect();
        let covered = |effect| fitting.iter().any(|(_, ask)| ask.effects.has(effect) || self.is_literal(ask));
        if fitting.is_empty() || needed.is_high_stakes() && !needed.iter().all(covered) {
            return Err(Fault::NotAsked);
        }
        if needed.is_high_stakes() { self.spend(deed, &fitting, standings, consequences) } else { Ok(()) }
    }
}
