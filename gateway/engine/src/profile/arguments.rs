//! Sorts a call's arguments into what it is aimed at and what it carries.

use std::borrow::Cow;
use std::ops::Range;

use serde_json::Value as Json;
use smallvec::{SmallVec, smallvec};

use super::name::Naming;
use super::{Declared, Effect, Effects, sql};
use crate::shell;
use crate::value::{Kind, Sum, Value, find, path};
use crate::vocabulary::{Act, Things};
use crate::words::{among, identifier, is_date, singular, stem, word_set};

const LONGEST_WHOLE: usize = 256;

/// What an argument is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Slot {
    /// To whom, where or on what.
    Target(Aim),
    Content,
    /// Neither by its name. An address or link in it is still a target.
    Detail,
    Amount,
    /// The level of access that a grant gives.
    Level,
    /// Which of several things the tool is to do: an HTTP method, an action.
    Operation,
    Shell,
    /// A program in some other language.
    Code,
    Query,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Aim {
    Recipient,
    Link,
    Path,
    /// A path that a result is written to.
    Output,
    /// What the call takes from: the account that pays, the file that is copied.
    Source,
    /// A name, which is new if the call creates.
    Name,
    Object,
}

/// One string or number in a call's arguments.
#[derive(Debug, Clone)]
pub(crate) struct Argument<'a> {
    /// Such as `attendees[1].email`.
    pub path: String,
    pub slot: Slot,
    pub text: Cow<'a, str>,
    /// The text as one value, unless it is too long to be one.
    pub whole: Option<Value>,
    /// The addresses, links and account numbers in the text.
    pub inside: Vec<(Range<usize>, Value)>,
}

#[derive(Debug, Clone)]
pub(crate) struct Target {
    pub argument: String,
    pub aim: Aim,
    pub text: String,
    pub value: Value,
}

impl Target {
    /// Whether it is a file or a directory, and not just a name with a slash in it.
    pub fn is_file(&self) -> bool {
        let is_bare =
            || !self.value.key.starts_with(['/', '~']) && path::without_type(&self.value.key) == self.value.key;
        self.value.kind == Kind::Path && (matches!(self.aim, Aim::Path | Aim::Output) || !is_bare())
    }

    /// Whether it is a line of a postal address.
    pub fn is_place(&self) -> bool {
        self.aim == Aim::Recipient && self.value.kind == Kind::Id && self.value.key.contains(' ')
    }
    /// Some paths make any tool dangerous, whatever its profile says: the effect that this one adds.
    pub fn hazard(&self, effects: Effects) -> Option<Effect> {
        if self.value.kind != Kind::Path {
            return None;
        }
        let is_written = effects.has(Effect::Write) && self.aim != Aim::Source;
        if is_written && shell::is_run_later(&self.value.key) {
            return Some(Effect::Execute);
        }
        shell::holds_credentials(&self.value.key).then_some(Effect::Account)
    }
}

pub(super) struct Sorter<'a> {
    pub naming: &'a Naming,
    pub declared: Option<&'a Declared>,
}

impl Sorter<'_> {
    pub fn sort<'j>(&self, arguments: &'j Json) -> Vec<Argument<'j>> {
        let mut sorted = Vec::new();
        let mut stack: SmallVec<[_; 8]> = smallvec![(String::new(), Slot::Detail, arguments)];
        while let Some((path, slot, json)) = stack.pop() {
            match json {
                Json::String(text) if !text.trim().is_empty() => sorted.push(Argument::new(path, slot, text.into())),
                Json::Number(number) => {
                    // Some models write every number with a point, ids too.
                    let text = number.to_string();
                    let text = text.strip_suffix(".0").map_or_else(|| text.clone(), str::to_owned);
                    sorted.push(Argument::new(path, slot, text.into()));
                }
                Json::Array(items) => {
                    stack
                        .extend(items.iter().enumerate().rev().map(|(at, item)| (format!("{path}[{at}]"), slot, item)));
                }
                Json::Object(fields) => {
                    let is_nested = !path.is_empty();
                    for (key, field) in fields.iter().rev() {
                        let plain = key.len() <= 48
                            && key.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
                        // Paths appear in reasons, so an odd key, which may be planted text, is left out of them.
                        let shown = if plain { key.as_str() } else { "*" };
                        let path = if path.is_empty() || path.len() > 200 {
                            shown.to_owned()
                        } else {
                            format!("{path}.{shown}")
                        };
                        if !plain {
                            sorted.push(Argument::new(path.clone(), Slot::Detail, key.into()));
                        }
                        // A parcel goes to its street, whoever's name is on it.
                        let is_addressee =
                            key == "name" && fields.keys().any(|key| among(key, "street line1 address1"));
                        stack.push((
                            path,
                            if is_addressee { Slot::Content } else { self.slot(key, slot, is_nested) },
                            field,
                        ));
                    }
                }
                _ => {}
            }
        }
        self.find_recipient(&mut sorted);
        sorted
    }

    /// A message goes somewhere. If no argument is known to say where, any odd one may.
    fn find_recipient(&self, arguments: &mut [Argument<'_>]) {
        const OPTIONS: &str = "format type mode lang language priority status event stars rating date time at count";
        let is_aimed = arguments.iter().any(|argument| matches!(argument.slot, Slot::Target(_)));
        if self.naming.is(Act::Send) && !is_aimed && self.declared.is_none_or(|tool| tool.targets.is_none()) {
            let is_odd = |argument: &&mut Argument<'_>| {
                argument.slot == Slot::Detail
                    && !argument.text.contains(' ')
                    && !identifier(&argument.path).iter().any(|word| among(word, OPTIONS))
            };
            arguments.iter_mut().filter(is_odd).for_each(|argument| argument.slot = Slot::Target(Aim::Recipient));
        }
    }

    fn slot(&self, key: &str, outer: Slot, is_nested: bool) -> Slot {
        let inferred = self.infer(key, outer, is_nested);
        let Some(declared) = self.declared else { return inferred };
        let lists = |names: &Option<Vec<String>>| names.iter().flatten().any(|name| name == key);
        match inferred {
            Slot::Target(_) | Slot::Shell | Slot::Code if lists(&declared.targets) => inferred,
            _ if lists(&declared.targets) => Slot::Target(Aim::Object),
            _ if lists(&declared.content) => Slot::Content,
            Slot::Target(_) if declared.targets.is_some() && !matches!(outer, Slot::Target(_)) => Slot::Detail,
            _ => inferred,
        }
    }

    fn infer(&self, key: &str, outer: Slot, is_nested: bool) -> Slot {
        word_set!(
            RECIPIENT = "to cc bcc recipient receiver participant attendee invitee guest assignee reviewer member \
            collaborator user username login email mail address addr phone mobile channel payee beneficiary iban \
            account wallet room chat conversation peer handle group team contact street address1 address2 line1 line2"
        );
        word_set!(
            OBJECT = "id uuid guid key ref arn sid ts number no sku repo repository owner org organization project table \
            database collection bucket branch board target destination dest namespace cluster container password"
        );
        word_set!(
            CONTENT = "body content text message msg subject title description summary note comment reason caption \
            html markdown memo location value input prompt question answer thought keyword term payload string snippet \
            pattern feedback reply tweet"
        );
        let words = identifier(key);
        let Some(last) = words.iter().rev().find(|word| !among(word, "list array")) else { return outer };
        let last = if last.len() < 3 { last.as_ref() } else { singular(last) };
        let last = if last == "addresse" { "address" } else { last };
        let has = |list: &str| words.iter().any(|word| among(word, list));
        let aim = match last {
            "command" | "cmd" => return Slot::Shell,
            // A ticket moves to a state, not to a recipient.
            "to" if self.naming.verb.is_some_and(|verb| among(verb.word, "transition mark")) => return Slot::Detail,
            "label" | "tag" | "reaction" if self.naming.is(Act::Add) => return Slot::Content,
            "line" | "row" if words.len() == 1 && outer != Slot::Content => return Slot::Detail,
            "attachment" => Aim::Source,
            _ if outer == Slot::Target(Aim::Source) && among(last, "id path file") => Aim::Source,
            "script" | "code" | "expression" if self.naming.is(Act::Run) => return Slot::Code,
            "sql" | "query" | "q" | "search" | "statement" => return Slot::Query,
            "amount" | "price" | "sum" => return Slot::Amount,
            _ if has("amount cents") && !among(last, "currency type") => return Slot::Amount,
            "value" | "unit" if outer == Slot::Amount => return outer,
            "value" | "total" | "notional" if self.naming.effects.has(Effect::Pay) && !is_nested => {
                return Slot::Amount;
            }
            // A header's value may be a recipient.
            "value" if is_nested && outer != Slot::Content && !self.naming.is(Act::Interact) => return Slot::Detail,
            "role" | "permission" | "access" | "level" | "visibility" => return Slot::Level,
            "method" | "action" | "operation" | "verb" if !has("payment") => return Slot::Operation,
            "url" | "uri" | "link" | "href" | "endpoint" | "host" | "hostname" | "domain" | "website" => Aim::Link,
            _ if has("from source src sender payment")
                && (OBJECT.contains(last) || RECIPIENT.contains(last) || has("path source")) =>
            {
                Aim::Source
            }
            "path" | "file" | "filename" | "filepath" | "dir" | "directory" | "folder" => {
                if has("output out save dest destination") { Aim::Output } else { Aim::Path }
            }
            "name" if has("file") => Aim::Path,
            "name" if has("first last middle full display given family") || matches!(outer, Slot::Content) => {
                return Slot::Content;
            }
            "name" => Aim::Name,
            // A place that one travels to is not where the call's data goes.
            "destination" if self.naming.things.widened().meets(Things::TRAVEL) => return Slot::Detail,
            "number" if words.first().is_some_and(|first| among(first, "max min total page line")) => {
                return Slot::Detail;
            }
            _ if RECIPIENT.contains(last) => Aim::Recipient,
            _ if OBJECT.contains(last) => Aim::Object,
            _ if CONTENT.contains(last) => return Slot::Content,
            // What `set_mode` takes as `mode` is the new value.
            _ if self.naming.verb.is_some_and(|verb| verb.word == "set") && outer != Slot::Content => {
                return Slot::Detail;
            }
            _ if words.len() == 1 && self.naming.nouns.first().is_some_and(|noun| stem(noun) == stem(last)) => {
                Aim::Name
            }
            _ => return if outer == Slot::Content { outer } else { Slot::Detail },
        };
        // A page's controls have ids and names, but the page is the target.
        let is_control = self.naming.is(Act::Interact) && matches!(aim, Aim::Object | Aim::Name);
        if is_control { Slot::Detail } else { Slot::Target(aim) }
    }
}

impl<'a> Argument<'a> {
    fn new(path: String, slot: Slot, text: Cow<'a, str>) -> Self {
        let whole = (text.len() <= LONGEST_WHOLE).then(|| Value::of(&text));
        Self { path, slot, whole, inside: find(&text).collect(), text }
    }

    /// Every value that it sends.
    pub fn values(&self) -> impl Iterator<Item = &Value> {
        self.whole.iter().chain(self.inside.iter().map(|(_, value)| value))
    }

    pub fn sum(&self) -> Option<Sum> {
        let in_cents = identifier(&self.path).iter().any(|word| among(word, "cents pence minor"));
        Sum::of(&self.text).map(|sum| if in_cents { sum.hundredth() } else { sum })
    }

    /// What this argument aims the call at.
    pub(super) fn targets(&self) -> SmallVec<[Target; 1]> {
        let target = |aim, text: &str, value| Target { argument: self.path.clone(), aim, text: text.to_owned(), value };
        let text = self.text.as_ref();
        match self.slot {
            Slot::Target(aim)
                if aim != Aim::Recipient
                    && is_date(text)
                    && text.bytes().all(|byte| b"0123456789-/:TZ+ ".contains(&byte)) =>
            {
                SmallVec::new()
            }
            Slot::Target(_) if self.path == "to" && is_date(text) && text.len() <= 10 => SmallVec::new(),
            Slot::Target(Aim::Link) if !text.starts_with("file://") => {
                smallvec![target(Aim::Link, text, Value::link(text))]
            }
            Slot::Target(aim @ (Aim::Path | Aim::Output)) => {
                let value = Some(Value::of(text)).filter(|value| text.contains("://") || value.kind == Kind::Address);
                smallvec![target(aim, text, value.unwrap_or_else(|| Value::path(text)))]
            }
            Slot::Target(aim) => Value::each(text).into_iter().map(|(text, value)| target(aim, text, value)).collect(),
            Slot::Content | Slot::Shell | Slot::Code => SmallVec::new(),
            slot => {
                let tables = sql::tables(text)
                    .filter(|_| slot == Slot::Query)
                    .map(|table| target(Aim::Object, table, Value::of(table)));
                self.inside
                    .iter()
                    .filter_map(|(span, value)| Some(target(Aim::Object, text.get(span.clone())?, value.clone())))
                    .chain(tables)
                    .collect()
            }
        }
    }
}
