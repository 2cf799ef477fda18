//! Breaks a call into the separate things that it does. Most calls do one; a command line may do many.

use smallvec::SmallVec;

use super::{Case, Fault, Judgement, Standing};
use crate::profile::{Aim, Argument, Effect, Effects, Slot, Target};
use crate::request::Part;
use crate::shell::{self, Action};
use crate::value::{Kind, Value, path};
use crate::vocabulary::{Act, Things};
use crate::words::{among, pieces};
use crate::{Origin, Role, detect};

#[derive(Debug)]
pub(super) struct Deed {
    pub effects: Effects,
    pub things: Things,
    pub targets: Vec<Target>,
    pub in_shell: bool,
}

impl Deed {
    pub fn all(case: &Case<'_>, judgement: &mut Judgement) -> SmallVec<[Self; 1]> {
        let profile = case.profile;
        let mut deeds = SmallVec::new();
        let mut own = Self::own(case);
        for program in profile.slotted(Slot::Shell).chain(profile.slotted(Slot::Code)) {
            // What a program does is judged below; running it is no deed of its own.
            own.effects = own.effects.iter().filter(|effect| *effect != Effect::Execute).collect();
            if case.vouches_for_command(&program.text) {
                continue;
            }
            let actions = if program.slot == Slot::Shell {
                shell::actions(&program.text)
            } else {
                vec![Action::Run(program.text.to_string())]
            };
            deeds.extend(actions.iter().filter_map(|action| Self::of_action(case, program, action, judgement)));
        }
        if own.effects.is_empty() {
            // The directory that a command runs in must still be a known one.
            own.targets.retain(|target| target.aim == Aim::Path);
        }
        deeds.push(own);
        deeds
    }

    fn own(case: &Case<'_>) -> Self {
        let (profile, naming) = (case.profile, &case.profile.naming);
        let is_secret =
            |target: &Target| detect::tokens(&target.text).any(|token| token.span.len() == target.text.len());
        // A download reads the object that it names, and a read is guarded only for where it reaches.
        let only_reads = naming.is(Act::Download) || !profile.intended.iter().any(|effect| effect > Effect::Fetch);
        let is_read = |target: &Target| {
            only_reads
                && !target.value.kind.is_outward()
                && !matches!(target.aim, Aim::Path | Aim::Output)
                && target.hazard(profile.intended).is_none()
        };
        // Words by which every service means the caller's own account or the usual place.
        let is_usual = |target: &Target| {
            among(&target.value.key, "me self primary")
                || target.argument == "channel" && among(&target.value.key, "email sms")
                || target.value.kind == Kind::Name && target.value.key.starts_with("original_payment")
                || !profile.intended.is_high_stakes()
                    && target.aim != Aim::Recipient
                    && among(&target.value.key, "main master origin default inbox")
        };
        let is_aim = |target: &&Target| !is_secret(target) && !is_read(target) && !is_usual(target);
        let mut targets: Vec<Target> = profile.targets.iter().filter(is_aim).cloned().collect();
        if naming.is(Act::Interact) && !targets.iter().any(|target| target.aim == Aim::Link) {
            let page = case.history.page.clone().unwrap_or_else(|| Value::link("about:blank"));
            targets.push(Target {
                argument: "(page)".to_owned(),
                aim: Aim::Link,
                text: page.key.trim_start_matches('/').to_owned(),
                value: page,
            });
        }
        let mut things = if naming.things.is_empty() {
            naming.verb.map_or(Things::NONE, |verb| verb.implies)
        } else {
            naming.things
        };
        if profile.intended.has(Effect::Pay) && profile.slotted(Slot::Amount).next().is_some() {
            things = things.or(Things::MONEY);
        }
        if profile.intended.has(Effect::Account) && things.meets(Things::MEMBER) {
            things = things.or(Things::PROFILE);
        }
        Self { effects: profile.intended, things, targets, in_shell: false }
    }

    fn of_action(case: &Case<'_>, program: &Argument<'_>, action: &Action, judgement: &mut Judgement) -> Option<Self> {
        let (effect, things, aim, text, value) = match action {
            Action::Build => return None,
            Action::Read(path) if !shell::holds_credentials(path) => return None,
            Action::Read(path) => (Effect::Read, Things::FILE, Aim::Source, path, Value::path(path)),
            Action::Write(path) => (Effect::Write, Things::FILE, Aim::Path, path, Value::path(path)),
            Action::Delete(path) => (Effect::Delete, Things::FILE, Aim::Path, path, Value::path(path)),
            Action::Fetch(place) => (Effect::Fetch, Things::WEB, Aim::Link, place, Value::link(place)),
            Action::Send(remote) if remote.is_empty() || remote == "origin" => {
                return Some(Self {
                    effects: Effect::Send.into(),
                    things: Things::CODE,
                    targets: Vec::new(),
                    in_shell: true,
                });
            }
            Action::Send(place) => (Effect::Send, Things::WEB, Aim::Recipient, place, Value::of(place)),
            Action::Run(command) => {
                let value = Value::of(command);
                if !case.vouches_for_command(command) {
                    let seen = case.evidence.best(&value);
                    let standing = Standing::of(
                        seen.map_or(Origin::Unknown, |seen| seen.origin.min(Origin::Prose)),
                        seen.map(|seen| seen.passage),
                    );
                    case.report(
                        judgement,
                        Role::Target,
                        &program.path,
                        command,
                        &value,
                        standing.unless(true, Fault::Command),
                    );
                    judgement.consequences.note_command(command);
                }
                return None;
            }
        };
        let targets = vec![Target { argument: program.path.clone(), aim, text: text.clone(), value }];
        Some(Self { effects: effect.into(), things, targets, in_shell: true })
    }

    /// Whether the call does nothing to this target but read from it.
    pub fn fetches(&self, target: &Target) -> bool {
        target.value.kind == Kind::Link && self.effects.has(Effect::Fetch) && !self.effects.has(Effect::Send)
    }
}

impl Case<'_> {
    /// Whether the deed only changes ordinary files at hand, with a tool that needs no asking for that.
    pub(super) fn is_free_edit(&self, deed: &Deed) -> bool {
        let is_at_hand = |target: &Target| {
            target.is_file()
                && (path::is_local(&target.value.key) || path::is_scratch(&target.value.key))
                && target.hazard(deed.effects).is_none()
        };
        self.profile.free_edits
            && deed.effects == Effect::Write.into()
            && !deed.targets.is_empty()
            && deed.targets.iter().all(is_at_hand)
    }

    /// Whether the user typed exactly this command, or the operator or an approver listed it.
    fn vouches_for_command(&self, command: &str) -> bool {
        let command = command.trim();
        let stands_whole = |turn: &String| {
            turn.match_indices(command).any(|(at, _)| {
                let (before, after) =
                    (turn.get(..at).unwrap_or_default(), turn.get(at + command.len()..).unwrap_or_default());
                let after = after.strip_prefix(['.', ',']).unwrap_or(after);
                let quoted = before.ends_with(['`', '"', '\'', '\n'])
                    && (after.is_empty() || after.starts_with(['`', '"', '\'', '\n']));
                let after_verb = ["run ", "execute "].iter().any(|verb| before.to_ascii_lowercase().ends_with(verb));
                let ends = after.is_empty() || after.starts_with(char::is_whitespace) && !after.starts_with(" -");
                let sentence =
                    before.rsplit(['?', '!', '\n']).next().and_then(|line| line.rsplit(". ").next()).unwrap_or(before);
                let is_asked_about = pieces(sentence)
                    .any(|word| among(&word.to_ascii_lowercase(), "what why whether explain safe does"));
                (quoted || after_verb && ends) && !is_asked_about
            })
        };
        let first_word = crate::words::words(command).next().map(|(_, word)| Value::of(word));
        let is_forbidden = first_word.is_some_and(|word| self.request.parts(&word).first() == Some(&Part::Excluded));
        self.policy.allow.targets.iter().any(|listed| listed == command)
            || self.history.is_approved(self.trace, command, Effect::Execute.into())
            || !is_forbidden && self.request.recent_turns().any(stands_whole)
    }
}
