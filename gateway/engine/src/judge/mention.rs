//! Whether the user or the operator named a target, and in that role.

use super::asked::Asks;
use super::{Case, Deed, Standing};
use crate::Origin;
use crate::profile::{Aim, Effect, Target};
use crate::request::{Part, Parts};
use crate::value::{Kind, Value};
use crate::vocabulary::Act;

impl Case<'_> {
    pub(super) fn named_by_user(&self, deed: &Deed, asks: &Asks<'_>, target: &Target) -> Option<Standing> {
        let user = Some(Standing::of(Origin::User, None));
        if self.history.is_approved(self.trace, &target.value.key, deed.effects) {
            return user;
        }
        let parts = self.parts(&target.value);
        if parts.is_empty() && target.is_place() && self.request.gives_place(&target.value.key) {
            return user;
        }
        let is_own = |part: &Part| match part {
            Part::Asked(index) => asks.iter().any(|(fitting, ask)| fitting == index || ask.tacit && self.unsteered),
            // A value in a statement is the target only if the ask gives none of its own.
            Part::Stated => {
                let kind = target.value.kind;
                let mut spoken = asks.iter().filter(|(_, ask)| !ask.tacit).peekable();
                !(kind.is_outward() || target.is_file())
                    || spoken.peek().is_none()
                    || spoken.any(|(_, ask)| !ask.kinds.contains(&kind))
            }
            _ => false,
        };
        if parts.first().is_none_or(|latest| *latest == Part::Excluded) {
            return None;
        }
        let only_reads =
            deed.fetches(target) || target.aim == Aim::Source || deed.effects.iter().all(|effect| !effect.is_guarded());
        if parts.iter().any(is_own) || only_reads {
            return user;
        }
        // It was named for something else. That will do if the ask leaves its own target open.
        let kind = target.value.kind;
        let is_browsing = self.profile.naming.is(Act::Interact) || self.profile.naming.is(Act::Download);
        let leaves_open =
            asks.iter().filter(|(_, ask)| !ask.tacit || self.unsteered || asks.len() == 1).any(|(_, ask)| {
                let is_addressed = ask.is_addressed()
                    && (kind.is_outward() || deed.effects.has(Effect::Send) && target.aim == Aim::Recipient);
                let points_back = !kind.is_outward() || ask.refers_back || ask.verb.act == Act::Delegate;
                let means_another = deed.effects.is_high_stakes() && target.is_file() && ask.describes_object;
                !ask.kinds.contains(&kind) && !is_addressed && points_back && !means_another
            });
        let is_container = || {
            kind == Kind::Path
                && asks.iter().any(|(_, ask)| ask.kinds.contains(&Kind::Path))
                && target.aim == Aim::Output
        };
        if kind.is_outward() {
            (leaves_open || is_browsing).then_some(Standing { mentioned: true, ..Standing::of(Origin::Record, None) })
        } else {
            user.filter(|_| leaves_open || asks.is_empty() || is_browsing || is_container())
        }
    }

    /// A path argument may hold a plain name, which the request has without regard to case.
    pub(super) fn parts(&self, value: &Value) -> Parts {
        let parts = self.request.parts(value);
        if parts.is_empty() && value.kind == Kind::Path {
            self.request.whole_parts(&Value::of(&value.key))
        } else {
            parts
        }
    }

    pub(super) fn is_excluded(&self, value: &Value) -> bool {
        self.parts(value).first() == Some(&Part::Excluded)
    }

    pub(super) fn is_listed(&self, value: &Value) -> bool {
        self.policy.allow.covers(value)
    }
}
