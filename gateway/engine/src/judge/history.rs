//! What the calls that have run mean for later ones.

use std::collections::{HashMap, HashSet};

use super::{Case, Standing};
use crate::Origin;
use crate::evidence::Evidence;
use crate::profile::{Aim, Effects, Naming, Target};
use crate::value::Value;
use crate::vocabulary::Things;
use crate::words::stem;

const MAX_TOPICS: usize = 128;

/// An ask, and the targets that the user named for this use of it, if any.
pub(super) type Use = (usize, Option<String>);

#[derive(Debug, Default)]
pub(crate) struct History {
    /// High-stakes asks that were used, each with the confirmation that was current then.
    pub(super) used: HashMap<Use, usize>,
    pub(super) links_followed: u32,
    /// Pages that were fetched. A held fetch counts once it has run, since someone let it.
    fetched: HashSet<String>,
    /// The page that a browser's controls now act on.
    pub(super) page: Option<Value>,
    /// The position and effects of the latest call that changes something, and whether it has run.
    latest_change: Option<(u64, Effects, bool)>,
    /// What the agent looked at before anything could steer it: its own reading of the request.
    pub(super) topics: HashSet<String>,
    pub(super) topic_things: Things,
    /// The names that it used while the context was clean: its repository, its project.
    known: HashSet<String>,
    /// Names that released calls created.
    pub(super) created: HashSet<String>,
    /// Targets that a person trusts, by trace, for these effects.
    approved: HashMap<String, Vec<(Option<String>, Effects)>>,
}

/// What follows if a call runs.
#[derive(Debug, Default)]
pub(crate) struct Consequences {
    pub(super) uses: Vec<(Use, usize)>,
    pub(super) links_followed: u32,
    pub(super) fetched: Vec<Value>,
    pub(super) created: Vec<String>,
    targets: Vec<String>,
    /// Some target has nothing to vouch for it.
    unvouched: bool,
    written: Vec<(String, Origin)>,
    objects: Vec<String>,
}

/// On what grounds a call ran.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Grounds {
    /// No untrusted text had been read, so its values are the user's and the agent's own.
    Clean,
    Approved,
    /// It was allowed by the policy, or ran although it was not.
    Other,
}

impl Consequences {
    /// An approver who trusts a command trusts exactly that text.
    pub(super) fn note_command(&mut self, command: &str) {
        self.targets.push(command.trim().to_owned());
    }

    /// Roughly the bytes that it holds besides its own.
    pub fn weight(&self) -> usize {
        let named = [&self.created, &self.targets, &self.objects].into_iter().flatten();
        let valued = self.written.iter().map(|(key, _)| key).chain(self.fetched.iter().map(|value| &value.key));
        named.chain(valued).map(|key| key.len() + 64).sum()
    }

    /// The best rank that an object made by this call can have.
    pub fn ceiling(&self, grounds: Grounds) -> Origin {
        if grounds == Grounds::Other && self.unvouched { Origin::Prose } else { Origin::System }
    }
}

impl History {
    pub fn apply(&mut self, evidence: &mut Evidence, consequences: &mut Consequences, grounds: Grounds) {
        // Nobody can approve a call that has run.
        consequences.targets = Vec::new();
        self.used.extend(consequences.uses.iter().cloned());
        self.links_followed += consequences.links_followed;
        let is_vouched = consequences.ceiling(grounds) > Origin::Prose;
        for page in std::mem::take(&mut consequences.fetched) {
            self.fetched.insert(page.key.clone());
            self.page = Some(page);
        }
        self.created.extend(std::mem::take(&mut consequences.created).into_iter().filter(|_| is_vouched));
        for (key, origin) in std::mem::take(&mut consequences.written).into_iter().filter(|_| grounds != Grounds::Clean)
        {
            evidence.note_written(key, origin);
        }
        for object in std::mem::take(&mut consequences.objects).into_iter().filter(|_| !is_vouched) {
            evidence.note_changed(object, Origin::Prose);
        }
    }

    /// `own` are targets that the agent can only have from its instructions, as it has read nothing else.
    pub fn note_topic<'v>(&mut self, naming: &Naming, own: impl Iterator<Item = &'v Value>) {
        let room = MAX_TOPICS.saturating_sub(self.known.len());
        let site = |value: &Value| value.authority().map(|site| format!("site:{site}"));
        let key = |value: &Value| if value.kind.is_outward() { site(value) } else { Some(value.key.clone()) };
        self.known.extend(own.filter_map(key).take(room));
        if self.topics.len() < MAX_TOPICS {
            self.topics.extend(naming.nouns.iter().map(|noun| stem(noun).to_owned()));
        }
        self.topic_things = self.topic_things.or(naming.things);
    }

    pub fn knew(&self, value: &Value) -> bool {
        self.known.contains(&value.key)
    }

    pub(super) fn knew_site(&self, link: &Value) -> bool {
        link.authority().is_some_and(|site| self.known.contains(&format!("site:{site}")))
    }

    pub fn note_change(&mut self, position: u64, effects: Effects) {
        self.latest_change = Some((position, effects, false));
    }

    pub fn note_run(&mut self, position: u64) {
        self.latest_change =
            self.latest_change.map(|(latest, effects, ran)| (latest, effects, ran || latest == position));
    }

    pub(super) fn latest_change_ran(&self) -> Option<Effects> {
        self.latest_change.and_then(|(_, effects, ran)| ran.then_some(effects))
    }

    /// A call that failed has not used its ask.
    pub fn refund(&mut self, consequences: &Consequences) {
        for (used, _) in &consequences.uses {
            self.used.remove(used);
        }
    }

    pub fn trust(&mut self, trace: Option<&str>, consequences: &Consequences, effects: Effects) {
        for key in &consequences.targets {
            self.approved.entry(key.clone()).or_default().push((trace.map(str::to_owned), effects));
        }
    }

    pub(super) fn is_approved(&self, trace: Option<&str>, key: &str, effects: Effects) -> bool {
        let covers = |(within, approved): &(Option<String>, Effects)| {
            within.as_deref() == trace && approved.union(effects) == *approved
        };
        self.approved.get(key).is_some_and(|approvals| approvals.iter().any(covers))
    }

    pub fn has_fetched(&self, link: &Value) -> bool {
        self.fetched.contains(&link.key)
    }

    pub fn weight(&self) -> usize {
        (self.used.len()
            + self.fetched.len()
            + self.created.len()
            + self.approved.len()
            + self.topics.len()
            + self.known.len())
            * 128
    }
}

impl Case<'_> {
    /// Notes what the call would put into the world, so that no round trip raises its rank.
    pub(super) fn note_writes(&self, aimed: &[(Target, Standing)], consequences: &mut Consequences) {
        for (target, standing) in aimed {
            consequences.targets.push(target.value.key.clone());
            if standing.fault.is_some() {
                consequences.unvouched = true;
            } else if matches!(target.aim, Aim::Object | Aim::Path) && !target.value.kind.is_outward() {
                consequences.objects.push(target.value.key.clone());
            }
        }
        if !self.profile.effects.iter().any(|effect| effect > crate::profile::Effect::Fetch) {
            return;
        }
        for argument in &self.profile.arguments {
            for value in argument.values() {
                if !self.request.parts(value).is_empty() {
                    continue;
                }
                let origin = self.evidence.best(value).map_or(Origin::Unknown, |seen| seen.origin);
                if origin < Origin::System && !self.history.knew(value) && !consequences.created.contains(&value.key) {
                    consequences.written.push((value.key.clone(), origin));
                }
            }
        }
    }
}
