//! A decided event, and the state that it was decided on.

use std::borrow::Cow;
use std::sync::Arc;

use tidegate_engine::{Approver, Entry, Verdict};
use tidegate_ledger::Hash;

use super::approvals::Approval;
use super::contexts::ContextId;
use super::row::Row;
use super::{Committed, Result, storable};

/// What the decision assumed of its trace's session.
#[derive(Debug, Clone)]
pub struct Route {
    pub trace: String,
    pub session: Option<String>,
    /// The session that the trace now joins, with the context that it leaves and that one's length.
    pub joins: Option<(String, ContextId, u64)>,
}

/// Keyed hashes of an `Idempotency-Key` and of its request.
#[derive(Debug, Clone, Copy)]
pub struct Retry {
    pub key: Hash,
    pub request: Hash,
}

#[derive(Debug, Clone)]
pub enum ApprovalChange {
    Open {
        id: String,
        expires_at: i64,
        /// Nobody listens, or the model judge is asked first and they are told only if it does not release the call.
        quiet: bool,
    },
    /// A retry of a call that is still held.
    Repeat {
        id: String,
    },
    /// The caller asks its own user, so nothing waits here. A poll of this id is answered `deny`.
    Delegate,
    Resolve(Box<Approval>, Approver),
}

impl ApprovalChange {
    pub const DELEGATED: &str = "delegated";

    pub fn id(&self) -> &str {
        match self {
            Self::Open { id, .. } | Self::Repeat { id } => id,
            Self::Delegate => Self::DELEGATED,
            Self::Resolve(approval, _) => &approval.id,
        }
    }
}

/// What a [`Write`] is made from.
pub struct Draft<'a> {
    pub epoch: i64,
    pub policy: &'a str,
    pub at: i64,
    pub key_id: &'a str,
    pub context: &'a ContextId,
    pub position: u64,
    pub entry: Entry,
    pub verdict: Arc<Verdict>,
    pub route: Option<Route>,
    pub retry: Option<Retry>,
    pub approval: Option<ApprovalChange>,
}

pub enum Outcome {
    Committed(Committed),
    /// The context, the trace's session or the workspace's configuration had moved on. Nothing was stored.
    Stale,
}

pub struct Write {
    pub(super) epoch: i64,
    pub(super) policy: String,
    pub(super) at: i64,
    pub(super) key_id: String,
    pub(super) context: ContextId,
    pub(super) position: u64,
    pub(super) kind: &'static str,
    pub(super) trace: Option<String>,
    pub(super) tool: Option<String>,
    pub(super) tainted: bool,
    pub(super) verdict: Arc<Verdict>,
    pub(super) route: Option<Route>,
    pub(super) retry: Option<Retry>,
    pub(super) approval: Option<ApprovalChange>,
    content: Content,
}

enum Content {
    Entry(Entry),
    Serialised(Row),
}

impl Write {
    pub fn new(draft: Draft<'_>) -> Self {
        let Draft { epoch, policy, at, key_id, context, position, entry, verdict, route, retry, approval } = draft;
        let tool = match &approval {
            Some(ApprovalChange::Resolve(approval, _)) => approval.tool.as_deref(),
            _ => entry.event.tool(),
        };
        Self {
            epoch,
            policy: policy.to_owned(),
            at,
            key_id: key_id.to_owned(),
            context: context.clone(),
            position,
            kind: entry.event.kind.phase(),
            trace: entry.event.trace.clone(),
            tool: tool.map(str::to_owned),
            tainted: entry.tainted,
            verdict,
            route,
            retry,
            approval,
            content: Content::Entry(entry),
        }
    }

    /// Does now, on this thread, what is otherwise left to the commit.
    pub fn serialise(&mut self, workspace: &str) -> Result<()> {
        if let Cow::Owned(row) = self.row(workspace)? {
            self.content = Content::Serialised(row);
        }
        Ok(())
    }

    pub(super) fn row(&self, workspace: &str) -> Result<Cow<'_, Row>> {
        match &self.content {
            Content::Entry(entry) => Row::new(workspace, self, entry).map(Cow::Owned),
            Content::Serialised(row) => Ok(Cow::Borrowed(row)),
        }
    }

    pub(super) fn storable_tool(&self) -> Option<String> {
        self.tool.as_deref().map(storable)
    }
}
