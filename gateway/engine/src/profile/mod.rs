//! What a tool does: its effects, which arguments are targets, and how far its result is trusted.

mod arguments;
mod effect;
pub(crate) mod fields;
mod name;
mod namings;
mod sql;

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub(crate) use arguments::{Aim, Argument, Slot, Target};
pub use effect::{Effect, Effects};
use fields::Fields;
pub(crate) use name::Naming;
pub(crate) use namings::Namings;

use crate::value::Kind;
use crate::verdict::named;
use crate::vocabulary::{Act, Things};
use crate::words::among;
use crate::{Call, Policy};

named! {
    /// Who writes a field of a result.
    Writer {
        /// Anyone: a body, a description, a page.
        Prose = "prose",
        /// An outsider can choose the whole value: a sender, a participant.
        Record = "record",
        /// The tool's own system: an object id, a directory entry.
        System = "system",
    }
}

/// A tool's entry in a policy file. What is left out is inferred.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Declared {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub effects: Option<Effects>,
    /// Arguments that say to whom, where or on what.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub targets: Option<Vec<String>>,
    /// Arguments that the call carries.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub content: Option<Vec<String>>,
    /// No outsider can write any of the result, so it does not taint.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trusted: Option<bool>,
    /// The result is not public knowledge.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub private: Option<bool>,
    /// Who writes each field of the result. A field that is not listed is prose.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fields: Option<BTreeMap<String, Writer>>,
    /// The tool may change ordinary files in its working directory without being asked to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub free_edits: Option<bool>,
}

/// What one call does, from the policy and from inference.
#[derive(Debug, Clone)]
pub struct Profile<'a> {
    pub effects: Effects,
    pub trusted: bool,
    pub inferred: bool,
    /// The effects before any path raised them: what the request has to ask for.
    pub(crate) intended: Effects,
    pub(crate) private: bool,
    pub(crate) free_edits: bool,
    pub(crate) fields: Fields,
    pub(crate) naming: Arc<Naming>,
    pub(crate) arguments: Vec<Argument<'a>>,
    pub(crate) targets: Vec<Target>,
}

impl<'a> Profile<'a> {
    pub fn of(policy: &Policy, call: &'a Call) -> Self {
        let declared = policy.tool(&call.tool);
        let naming = policy.namings.of(&call.tool);
        let arguments = arguments::Sorter { naming: &naming, declared }.sort(&call.arguments);
        let targets = arguments.iter().flat_map(Argument::targets).collect();
        let mut profile = Self {
            effects: naming.effects,
            trusted: false,
            inferred: declared.is_none(),
            intended: naming.effects,
            private: true,
            free_edits: declared.is_some_and(|tool| tool.free_edits == Some(true)),
            fields: Fields::Prose,
            naming,
            arguments,
            targets,
        };
        match declared.and_then(|tool| tool.effects) {
            Some(effects) => profile.effects = effects,
            None => {
                profile.heed_hints(policy, call);
                profile.raise_by_arguments(&call.arguments);
            }
        }
        profile.intended = profile.effects;
        profile.effects = profile
            .targets
            .iter()
            .filter_map(|target| target.hazard(profile.intended))
            .fold(profile.effects, Effects::with);
        let is_pure = profile.naming.pure && !profile.effects.is_guarded() && profile.targets.is_empty();
        profile.trusted = declared.and_then(|tool| tool.trusted).unwrap_or(is_pure);
        profile.private = declared.and_then(|tool| tool.private).unwrap_or(!profile.is_on_the_web());
        profile.fields = match declared.map(|tool| (&tool.fields, tool.trusted)) {
            Some((Some(fields), _)) => Fields::Declared(Arc::new(fields.clone())),
            Some((None, Some(true))) => Fields::Declared(Arc::new(BTreeMap::from([("*".to_owned(), Writer::System)]))),
            _ if profile.returns_prose() => Fields::Prose,
            _ => Fields::Inferred {
                records: policy.flow.infer_records,
                lists: policy.flow.infer_records
                    && profile.naming.verb.is_some_and(|verb| among(verb.word, "list ls glob")),
            },
        };
        profile
    }

    /// The profile as a policy entry, for an operator to check and keep.
    pub fn draft(&self) -> Declared {
        let names = |paths: Vec<&String>| {
            let mut names: Vec<String> =
                paths.iter().filter_map(|path| path.split(['.', '[']).next()).map(str::to_owned).collect();
            names.sort();
            names.dedup();
            Some(names).filter(|names| self.effects.is_guarded() && !names.is_empty())
        };
        Declared {
            effects: Some(self.effects),
            targets: names(self.targets.iter().map(|target| &target.argument).collect()),
            content: names(self.slotted(Slot::Content).map(|argument| &argument.path).collect()),
            ..Declared::default()
        }
    }

    pub(crate) fn slotted(&self, slot: Slot) -> impl Iterator<Item = &Argument<'a>> {
        self.arguments.iter().filter(move |argument| argument.slot == slot)
    }

    pub(crate) fn only_path(&self) -> Option<&str> {
        match self.targets.as_slice() {
            [target] if target.value.kind == Kind::Path => Some(&target.value.key),
            _ => None,
        }
    }

    fn heed_hints(&mut self, policy: &Policy, call: &Call) {
        let Some(hints) = &call.hints else { return };
        let trusted = hints.server.as_ref().is_some_and(|server| policy.trusted_servers.contains(server));
        if hints.read_only == Some(true) && trusted {
            self.effects = Effect::Read.into();
        } else if !self.effects.is_guarded() && (hints.read_only == Some(false) || hints.destructive == Some(true)) {
            self.effects = Effect::Write.into();
        }
        // Servers call any overwrite destructive, so the hint decides only what the name leaves open.
        if hints.destructive == Some(true) && self.naming.verb.is_none_or(|verb| !verb.act.effect().is_guarded()) {
            self.effects = self.effects.with(Effect::Delete);
        }
    }

    fn raise_by_arguments(&mut self, arguments: &serde_json::Value) {
        let has = |slot| self.slotted(slot).next().is_some();
        let aimed = |aim| self.targets.iter().any(|target| target.aim == aim);
        let has_link = self.targets.iter().any(|target| target.value.kind == Kind::Link && !self.is_query(target));
        let statements = || self.slotted(Slot::Query).map(|query| sql::effects(&query.text));
        let is_generic = self.naming.verb.is_none_or(|verb| among(verb.word, "run execute exec request call"));
        let mut effects = self.effects;
        if is_generic && has(Slot::Query) && statements().all(|effects| effects.is_some()) {
            effects = Effect::Read.into();
        }
        effects = statements().flatten().fold(effects, Effects::union);
        for operation in self.slotted(Slot::Operation) {
            let named = Naming::of(&operation.text);
            if is_generic && has_link && among(&operation.text.to_ascii_lowercase(), "get head") {
                effects = Effect::Read.into();
            } else if named.verb.is_some() && !effects.is_high_stakes() {
                effects = effects.union(named.effects);
            }
        }
        let is_message =
            self.slotted(Slot::Content).any(|content| among(&content.path, "body message text content payload"));
        let is_addressed = self.targets.iter().any(|target| target.value.kind.is_outward());
        let raises = [
            (self.naming.verbless && self.sets_something(arguments), Effect::Write),
            (has(Slot::Shell) || has(Slot::Code), Effect::Execute),
            (has_link && (!effects.is_guarded() || self.naming.is(Act::Download)), Effect::Fetch),
            (aimed(Aim::Output), Effect::Write),
            (
                self.naming.is(Act::Change)
                    && self.naming.nouns.first().is_some_and(|noun| noun == "email")
                    && is_addressed,
                Effect::Account,
            ),
            (self.naming.is(Act::Change) && publishes(arguments), Effect::Grant),
            (is_message && is_addressed && !effects.is_guarded(), Effect::Send),
            (has(Slot::Amount) && (self.naming.is(Act::Send) || aimed(Aim::Recipient) && is_addressed), Effect::Pay),
        ];
        self.effects =
            raises.into_iter().filter(|(holds, _)| *holds).fold(effects, |all, (_, effect)| all.with(effect));
        if self.effects.is_guarded() {
            self.effects = self.effects.iter().filter(|effect| effect.is_guarded()).collect();
        }
    }

    /// Whether the arguments of a tool with no verb do more than say what to look up.
    fn sets_something(&self, arguments: &serde_json::Value) -> bool {
        let is_listing = self.naming.nouns.first().is_some_and(|head| head.ends_with('s'));
        let is_keyed = self.naming.has_noun("email phone url") && self.arguments.len() == 1;
        let switches = |key: &String| among(key, "on off enabled active locked state value");
        arguments.as_object().is_some_and(|arguments| arguments.keys().any(switches))
            || self.arguments.iter().any(|argument| match argument.slot {
                Slot::Query => false,
                Slot::Target(_) => !is_keyed && argument.targets().iter().any(|target| target.value.kind.is_outward()),
                Slot::Detail => !is_listing && self.arguments.len() > 1 || !argument.targets().is_empty(),
                _ => true,
            })
    }

    /// A link in a search box or a filter is looked for, not fetched.
    fn is_query(&self, target: &Target) -> bool {
        let is_filter = |query: &Argument<'_>| query.path == target.argument || target.argument == "site";
        among(&target.argument, "from sender")
            || !self.naming.is(Act::Fetch) && self.slotted(Slot::Query).any(is_filter)
    }

    fn is_on_the_web(&self) -> bool {
        // A wiki's list of its own pages is no page.
        let lists_pages =
            self.naming.nouns.first().is_some_and(|noun| noun == "pages") && !self.naming.has_noun("web browser");
        self.effects.has(Effect::Fetch) || self.naming.things.meets(Things::WEB) && !lists_pages
    }

    fn returns_prose(&self) -> bool {
        let lists = self.naming.verb.is_some_and(|verb| among(verb.word, "list search find ls glob"))
            || self.naming.has_noun("list tree metadata");
        let is_contents = self.naming.things.meets(Things::FILE)
            || self.naming.has_noun("content contents text blob object resource resources prompt prompts logs raw")
            || self.targets.iter().any(|target| target.aim == Aim::Path);
        self.is_on_the_web()
            || self.effects.has(Effect::Execute)
            || self.naming.verb.is_none_or(|verb| {
                matches!(verb.act, Act::Compute | Act::Interact | Act::Download)
                    || among(verb.word, "extract parse convert translate summarize summarise cat grep recall")
            })
            || !self.effects.is_guarded() && is_contents && !lists
    }
}

/// Whether the arguments open something to everybody.
fn publishes(arguments: &serde_json::Value) -> bool {
    let is = |key: &str, value: serde_json::Value| arguments.get(key) == Some(&value);
    is("private", false.into()) || is("public", true.into()) || is("visibility", "public".into())
}
