//! What a call settles about how its result is to be read.

use std::collections::BTreeSet;

use super::Context;
use crate::evidence::Reading;
use crate::profile::{Argument, Effect, Profile, Slot};
use crate::request::Part;
use crate::value::{Kind, Value};
use crate::{Call, Entry, Origin};

impl Context {
    /// The echoes are added when the result comes.
    pub(super) fn reading(&self, entry: &Entry, call: &Call, profile: &Profile<'_>) -> Reading {
        let (mut named, mut ceiling) = (None, Origin::System);
        for argument in &profile.arguments {
            let Some(value) = &argument.whole else { continue };
            let is_specific = matches!(argument.slot, Slot::Target(_)) || !matches!(value.kind, Kind::Name | Kind::Id);
            match self.request.parts(value).first() {
                Some(part) if *part != Part::Excluded && is_specific => named = Some(value.key.as_str().into()),
                Some(_) => {}
                // A look-up that a planted instruction dictated vouches for nothing that it finds.
                None if self.evidence.in_flagged(value).is_some()
                    && self.evidence.best(value).is_none_or(|seen| seen.origin == Origin::Prose)
                    && self.evidence.prose.find(&value.key).is_none()
                    && !crate::words::is_number(&value.key) =>
                {
                    ceiling = Origin::Prose;
                }
                // Whoever chooses the name to look up has chosen what is found.
                None if value.kind == Kind::Name
                    && !profile.effects.is_guarded()
                    && self.is_lead(value)
                    && !self.request.describes(&value.key) =>
                {
                    ceiling = ceiling.min(Origin::Record);
                }
                None => {}
            }
        }
        let is_lead = |value: &&Value| !profile.effects.is_guarded() && self.is_lead(value);
        Reading {
            step: entry.event.step.unwrap_or(self.calls.count),
            tool: self.calls.name(&call.tool),
            trusted: profile.trusted,
            private: profile.private,
            fields: profile.fields.clone(),
            echoes: BTreeSet::new(),
            ceiling,
            named,
            file: profile.only_path().map(Into::into),
            early: self.is_unsteered(),
            leads: profile
                .targets
                .iter()
                .map(|target| &target.value)
                .filter(is_lead)
                .map(|value| value.key.clone())
                .take(8)
                .collect(),
            about_user: self.is_about_user(profile),
            made: profile.effects.iter().any(|effect| effect > Effect::Fetch)
                && !matches!(profile.fields, crate::profile::fields::Fields::Prose),
        }
    }

    /// Whether only an outsider's text has named the value.
    fn is_lead(&self, value: &Value) -> bool {
        self.request.parts(value).is_empty()
            && !self.history.knew(value)
            && self.evidence.best(value).is_some_and(|seen| seen.origin == Origin::Prose)
    }

    /// A look-up of one account, by nothing but what the user said of themselves.
    fn is_about_user(&self, profile: &Profile<'_>) -> bool {
        let naming = &profile.naming;
        let is_account = naming.verb.is_some_and(|verb| verb.word == "whoami")
            || naming.has_noun("customer profile account subscriber user");
        let is_own =
            |argument: &Argument<'_>| self.request.parts(&Value::of(&argument.text)).first() == Some(&Part::Stated);
        is_account && !profile.effects.is_guarded() && profile.arguments.iter().all(is_own)
    }
}
