//! An event as the ledger stores it: its text, and the record that is hashed into the tree.

use serde::Serialize;
use sha2::{Digest, Sha256};
use tidegate_engine::{Decision, Entry, EventKind, Stage};
use tidegate_ledger::{Hash, row_hash};

use super::{ApprovalChange, Result, Statement, Write, storable};
use crate::{clock, secrets};

/// A leaf's record. The fields are in alphabetical order, which makes plain JSON canonical.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Record<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    answers: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    approval_id: Option<&'a str>,
    context: &'a str,
    decided_by: Stage,
    decision: Decision,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    delegated: bool,
    digest: &'a str,
    key_id: &'a str,
    kind: &'a str,
    policy: &'a str,
    position: u64,
    rule: &'a str,
    tainted: bool,
    time: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    trace_id: Option<&'a str>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    trust_targets: bool,
    v: u8,
    workspace_id: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    would: Option<Decision>,
}

/// What ties a record to its erasable text.
pub fn digest(salt: &[u8], entry: &[u8], verdict: &[u8]) -> Hash {
    Sha256::new().chain_update(salt).chain_update(entry).chain_update(verdict).finalize().into()
}

#[derive(Clone)]
pub(super) struct Row {
    pub hash: Hash,
    record: Vec<u8>,
    salt: [u8; 16],
    verdict: Vec<u8>,
    entry: Vec<u8>,
}

impl Row {
    /// Takes the workspace twice, and then each row's columns from `leaf` on.
    pub const INTO: &str = "ledger (workspace, first_leaf, leaf, nodes, at, kind, key_id, context, position, \
        trace, tool, decision, would, rule, stage, inferred, tainted, answers, policy, retry_key, retry_request, \
        record, salt, verdict, entry) \
        SELECT ?, (SELECT first_leaf FROM contexts WHERE workspace = ? AND context = added.column6), added.* \
        FROM (VALUES {rows}) AS added";
    pub const COLUMNS: usize = 23;

    pub fn new(workspace: &str, write: &Write, entry: &Entry) -> Result<Self> {
        let trust_targets = matches!(&entry.event.kind, EventKind::Resolution(resolution) if resolution.trust_targets);
        let ruled = &*write.verdict;
        let (entry, verdict, salt) = (json(entry)?, json(ruled)?, secrets::salt());
        let record = json(&Record {
            answers: ruled.answers,
            delegated: matches!(write.approval, Some(ApprovalChange::Delegate)),
            approval_id: write.approval.as_ref().map(ApprovalChange::id),
            context: write.context.as_str(),
            decided_by: ruled.stage,
            decision: ruled.decision,
            digest: hex_into(&digest(&salt, &entry, &verdict), &mut [0; 64]),
            key_id: &write.key_id,
            kind: write.kind,
            policy: &write.policy,
            position: write.position,
            rule: &ruled.rule,
            tainted: write.tainted,
            time: clock::rfc3339(write.at),
            tool: write.tool.as_deref(),
            trace_id: write.trace.as_deref(),
            trust_targets,
            v: 1,
            workspace_id: workspace,
            would: ruled.would,
        })?;
        Ok(Self { hash: row_hash(&record), record, salt, verdict, entry })
    }

    /// Binds the columns of [`Self::INTO`] from `at` on.
    pub fn bind<'a>(&'a self, write: &'a Write, statement: Statement<'a>) -> Statement<'a> {
        let ruled = &*write.verdict;
        statement
            .bind(write.at)
            .bind(write.kind)
            .bind(write.key_id.as_str())
            .bind(write.context.as_str())
            .bind(write.position as i64)
            .bind(write.trace.as_deref())
            .bind(write.storable_tool())
            .bind(ruled.decision.as_str())
            .bind(ruled.would.map(Decision::as_str))
            .bind(storable(&ruled.rule))
            .bind(ruled.stage.as_str())
            .bind(i64::from(ruled.inferred))
            .bind(i64::from(write.tainted))
            .bind(ruled.answers.map(|position| position as i64))
            .bind(write.policy.as_str())
            .bind(write.retry.as_ref().map(|retry| retry.key.as_slice()))
            .bind(write.retry.as_ref().map(|retry| retry.request.as_slice()))
            .bind(self.record.as_slice())
            .bind(self.salt.as_slice())
            .bind(self.verdict.as_slice())
            .bind(self.entry.as_slice())
    }
}

fn hex_into<'a>(hash: &Hash, text: &'a mut [u8; 64]) -> &'a str {
    // Neither can fail: the buffer is twice the input, and hex is ASCII.
    let _ = hex::encode_to_slice(hash, text);
    std::str::from_utf8(text).unwrap_or_default()
}

fn json(value: &impl Serialize) -> Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(640);
    serde_json::to_writer(&mut bytes, value)?;
    Ok(bytes)
}
