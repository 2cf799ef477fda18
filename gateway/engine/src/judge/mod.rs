//! The evidence judge. It needs no model, and releases a flow hold when three answers are good:
//! was it asked for, where does it go, and what does it carry?

mod about;
mod asked;
mod cargo;
mod deed;
mod destination;
mod fault;
mod history;
mod means;
mod mention;
mod record;
mod spend;

use smallvec::SmallVec;

pub(crate) use cargo::carries_data;
use deed::Deed;
pub use fault::Fault;
pub(crate) use fault::Objection;
pub(crate) use history::{Consequences, Grounds, History};

use crate::detect::Sealer;
use crate::evidence::{Evidence, PassageId};
use crate::profile::{Profile, Target};
use crate::request::Request;
use crate::value::Value;
use crate::{Origin, Policy, Provenance, Role};

/// The most bytes of a value that a verdict repeats: a link at the length that servers accept.
const SHOWN_TEXT: usize = 8192;

/// All that a call is judged on.
#[derive(Clone, Copy)]
pub(crate) struct Case<'a> {
    pub policy: &'a Policy,
    pub request: &'a Request,
    pub evidence: &'a Evidence,
    pub history: &'a History,
    pub sealer: &'a Sealer,
    pub token_key: &'a [u8; 32],
    pub trace: Option<&'a str>,
    /// Some text that the agent read was never reported, and may have said anything.
    pub unseen: bool,
    /// Nothing that the agent read could have held an instruction, so it acts on the user's words alone.
    pub unsteered: bool,
    pub profile: &'a Profile<'a>,
}

/// How far one value can be trusted, and why.
#[derive(Debug, Clone, Copy)]
struct Standing {
    origin: Origin,
    passage: Option<PassageId>,
    fault: Option<Fault>,
    /// The user spoke of this very value, though not as the target: the sender to reply to.
    mentioned: bool,
    /// It is an id, and what is sent to it goes to an address that an outsider chose.
    reaches_outsider: bool,
}

impl Standing {
    fn of(origin: Origin, passage: Option<PassageId>) -> Self {
        Self { origin, passage, fault: None, mentioned: false, reaches_outsider: false }
    }

    fn unless(self, holds: bool, fault: Fault) -> Self {
        Self { fault: self.fault.or(holds.then_some(fault)), ..self }
    }
}

#[derive(Debug, Default)]
pub(crate) struct Judgement {
    pub values: Vec<Provenance>,
    /// Empty when the call may be released.
    pub objections: Vec<Objection>,
    pub consequences: Consequences,
}

impl Case<'_> {
    /// Asks all three questions, even after one has failed: a later judge must know every fault.
    pub fn judge(&self) -> Judgement {
        let mut judgement = Judgement::default();
        let mut aimed = SmallVec::<[(Target, Standing); 2]>::new();
        for deed in Deed::all(self, &mut judgement) {
            let asks = self.asks_for(&deed);
            let mut standings = SmallVec::<[Standing; 4]>::new();
            for target in deed.targets.iter() {
                standings.push(self.weigh(&deed, &asks, target, &mut judgement.consequences));
            }
            if let Err(fault) = self.was_asked(&deed, &asks, &standings, &mut judgement.consequences) {
                judgement.objections.push(Objection::about_call(fault, deed.effects));
            }
            for (target, standing) in deed.targets.into_iter().zip(standings) {
                self.report(&mut judgement, Role::Target, &target.argument, &target.text, &target.value, standing);
                aimed.push((target, standing));
            }
        }
        self.inspect_cargo(&aimed, &mut judgement);
        self.note_writes(&aimed, &mut judgement.consequences);
        judgement.objections.sort_by_key(|objection| objection.fault);
        judgement
    }

    fn report(
        &self,
        judgement: &mut Judgement,
        role: Role,
        argument: &str,
        text: &str,
        value: &Value,
        standing: Standing,
    ) {
        let source = standing.passage.and_then(|passage| self.evidence.source(passage));
        if let Some(fault) = standing.fault {
            let about = Some((argument.to_owned(), standing.origin));
            judgement.objections.push(Objection {
                fault,
                about,
                source: source.clone(),
                effects: self.profile.effects,
            });
        }
        let is_secret = matches!(standing.fault, Some(Fault::Secret));
        judgement.values.push(Provenance {
            argument: argument.to_owned(),
            role,
            kind: if is_secret { "secret" } else { value.kind.as_str() }.to_owned(),
            value: text.get(..text.floor_char_boundary(SHOWN_TEXT)).unwrap_or_default().to_owned(),
            origin: standing.origin,
            source,
            at_fault: standing.fault.is_some(),
        });
    }
}
