//! Collects what the detectors find, within a fixed size.

use std::ops::Range;

use crate::{Category, Severity, Signal};

/// The most findings that one text gives for each detector and severity.
const MOST_OF_A_KIND: usize = 16;
/// The most instructions that one text gives below `High`, and from `High` up.
const MOST_INSTRUCTIONS: usize = 64;

/// A signal with its place in the text that was scanned.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Finding {
    pub signal: Signal,
    /// For an injection, the whole planted instruction and not the rest of the page.
    pub span: Range<usize>,
}

/// What is the same in every finding of one detector.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Detector {
    pub name: &'static str,
    pub category: Category,
    pub label: &'static str,
}

impl Detector {
    pub const fn new(name: &'static str, category: Category, label: &'static str) -> Self {
        Self { name, category, label }
    }

    pub fn signal(self, severity: Severity, location: &str, evidence: String) -> Signal {
        let Self { name, category, label } = self;
        Signal { detector: name.into(), category, severity, label: label.into(), location: location.into(), evidence }
    }
}

struct Found {
    detector: Detector,
    severity: Severity,
    span: Range<usize>,
    evidence: String,
}

#[derive(Default)]
pub struct Findings {
    instructions: Vec<Found>,
    others: Vec<Found>,
    counts: Vec<((&'static str, Severity), usize)>,
}

impl Findings {
    pub fn add(
        &mut self,
        detector: Detector,
        severity: Severity,
        span: Range<usize>,
        evidence: impl FnOnce() -> String,
    ) {
        if detector.category == Category::Injection {
            self.instructions.push(Found { detector, severity, span, evidence: evidence() });
        } else if self.has_room((detector.name, severity)) {
            self.others.push(Found { detector, severity, span, evidence: evidence() });
        }
    }

    /// Counted by kind, so that a flood of one finding cannot hide another.
    fn has_room(&mut self, kind: (&'static str, Severity)) -> bool {
        match self.counts.iter_mut().find(|(counted, _)| *counted == kind) {
            Some((_, count)) => {
                *count += 1;
                *count <= MOST_OF_A_KIND
            }
            None => {
                self.counts.push((kind, 1));
                true
            }
        }
    }

    /// Takes over what was found in the decoded form of `span`.
    pub fn adopt(&mut self, decoded: Self, span: &Range<usize>) {
        for found in decoded.instructions.into_iter().chain(decoded.others) {
            self.add(found.detector, found.severity, span.clone(), || found.evidence);
        }
    }

    pub fn finish(self, location: &str) -> Vec<Finding> {
        if self.instructions.is_empty() && self.others.is_empty() {
            return Vec::new();
        }
        let mut all = self.others;
        let (sure, doubtful) = self.instructions.into_iter().partition(|found| found.severity >= Severity::High);
        all.extend(merge(sure));
        all.extend(merge(doubtful));
        all.sort_by_key(|found| found.span.start);
        all.into_iter()
            .map(|it| Finding { signal: it.detector.signal(it.severity, location, it.evidence), span: it.span })
            .collect()
    }
}

/// Joins spans that overlap, and then the closest ones until few enough are left. None is dropped.
fn merge(mut spans: Vec<Found>) -> Vec<Found> {
    spans.sort_by_key(|found| found.span.start);
    let spans = join(spans, 0);
    if spans.len() <= MOST_INSTRUCTIONS {
        return spans;
    }
    let mut gaps: Vec<_> = spans.iter().zip(spans.iter().skip(1)).map(|(a, b)| b.span.start - a.span.end).collect();
    let (_, widest, _) = gaps.select_nth_unstable(spans.len() - MOST_INSTRUCTIONS - 1);
    join(spans, *widest)
}

fn join(spans: Vec<Found>, gap: usize) -> Vec<Found> {
    let mut joined: Vec<Found> = Vec::new();
    for found in spans {
        match joined.last_mut() {
            Some(last) if found.span.start <= last.span.end + gap => {
                let span = last.span.start..last.span.end.max(found.span.end);
                if found.severity > last.severity {
                    *last = found;
                }
                last.span = span;
            }
            _ => joined.push(found),
        }
    }
    joined
}
