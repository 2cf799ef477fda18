//! Finds every place where one of many keywords ends, without regard to ASCII case.

use std::collections::HashMap;

use aho_corasick::Anchored;
use aho_corasick::automaton::Automaton;
use aho_corasick::dfa::DFA;

/// A row of the table, with this bit set if some keyword ends there.
type State = u16;
const ENDS: State = 1 << 15;
const START: State = 0;

/// An Aho-Corasick automaton, copied into a table that takes one load for each byte.
pub struct Keywords<T> {
    /// A row of 256 for each state. The whole is padded to a power of two, so a mask can replace the bounds check.
    next: Vec<State>,
    /// For each row, the length and the tag of the keywords that end there.
    ending: Vec<Box<[(usize, T)]>>,
    longest: usize,
}

impl<T: Copy> Keywords<T> {
    #[expect(clippy::expect_used, reason = "the keywords are constants, far below the limits")]
    pub fn new(keywords: &[(String, T)]) -> Self {
        let words = keywords.iter().map(|(word, _)| word);
        let dfa = DFA::builder().ascii_case_insensitive(true).prefilter(false).build(words);
        let dfa = dfa.expect("the built-in keywords compile");
        let start = dfa.start_state(Anchored::No).expect("the search is unanchored");
        let mut table = Self { next: Vec::new(), ending: Vec::new(), longest: dfa.max_pattern_len() };
        let mut numbered = HashMap::with_hasher(foldhash::fast::FixedState::default());
        numbered.insert(start, START);
        let mut rows = vec![start];
        let mut last = (start, START);
        while let Some(&from) = rows.get(table.ending.len()) {
            for to in (0..=u8::MAX).map(|byte| dfa.next_state(Anchored::No, from, byte)) {
                if to != last.0 {
                    let state = numbered.entry(to).or_insert_with(|| {
                        let row = State::try_from(rows.len()).ok().filter(|row| *row < ENDS).expect("the rows fit");
                        rows.push(to);
                        if dfa.is_match(to) { row | ENDS } else { row }
                    });
                    last = (to, *state);
                }
                table.next.push(last.1);
            }
            let count = if dfa.is_match(from) { dfa.match_len(from) } else { 0 };
            let ended = (0..count).filter_map(|at| keywords.get(dfa.match_pattern(from, at).as_usize()));
            table.ending.push(ended.map(|(word, tag)| (word.len(), *tag)).collect());
        }
        table.next.resize(table.next.len().next_power_of_two(), START);
        table
    }

    /// The start, the end and the tag of each match, ordered by their ends. Matches may overlap.
    pub fn find(&self, text: &str) -> impl Iterator<Item = (usize, usize, T)> {
        self.ends(text.as_bytes()).into_iter().flat_map(|(end, state)| {
            let ended = self.ending.get(usize::from(state & !ENDS)).into_iter().flatten();
            ended.map(move |(length, tag)| (end - length, end, *tag))
        })
    }

    /// Each step waits on a load, so four parts of the text advance side by side.
    fn ends(&self, text: &[u8]) -> Vec<(usize, State)> {
        let (next, mut ends) = (self.next.as_slice(), Vec::new());
        let Some(mask) = next.len().checked_sub(1) else { return ends };
        #[expect(clippy::indexing_slicing, reason = "the mask keeps it within the table, and drops `ENDS`")]
        let step = |state: State, byte: &u8| next[(usize::from(state) << 8 | usize::from(*byte)) & mask];
        let stride = if text.len() > 4 * self.longest { (text.len() - self.longest) / 4 } else { 0 };
        let length = if stride > 0 { stride + self.longest } else { 0 };
        let part = |number: usize| text.get(number * stride..number * stride + length).unwrap_or_default();
        let [mut first, mut second, mut third, mut fourth] = [START; 4];
        for (at, (((a, b), c), d)) in part(0).iter().zip(part(1)).zip(part(2)).zip(part(3)).enumerate() {
            (first, second, third, fourth) = (step(first, a), step(second, b), step(third, c), step(fourth, d));
            if (first | second | third | fourth) & ENDS != 0 {
                // A part's first bytes are also the last of the part before it, which has seen more.
                let own = [first, second, third, fourth].into_iter().take(if at < self.longest { 1 } else { 4 });
                ends.extend((at + 1..).step_by(stride).zip(own).filter(|(_, state)| state & ENDS != 0));
            }
        }
        for (at, byte) in text.iter().enumerate().skip(3 * stride + length) {
            fourth = step(fourth, byte);
            if fourth & ENDS != 0 {
                ends.push((at + 1, fourth));
            }
        }
        ends.sort_unstable();
        ends
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn four_parts_find_what_a_plain_search_does(text in "(password|pAss|word|or|é|vérifié| |x){0,80}") {
            let words = ["password", "pass", "word", "or", "vérifié", "x x"];
            let keywords = Keywords::new(&words.map(|word| (word.to_owned(), word)));
            let mut plain = Vec::new();
            for (end, word) in (0..=text.len()).flat_map(|end| words.map(|word| (end, word))) {
                let start = end.saturating_sub(word.len());
                plain.extend(text.get(start..end).filter(|it| it.eq_ignore_ascii_case(word)).map(|_| (start, end, word)));
            }
            prop_assert_eq!(keywords.find(&text).collect::<Vec<_>>(), plain);
        }
    }
}
