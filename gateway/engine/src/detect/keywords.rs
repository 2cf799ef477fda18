//! Finds every place where one of many keywords ends, without regard to ASCII case.

use std::collections::HashMap;

use aho_corasick::Anchored;
use aho_corasick::automaton::Automaton;
use aho_corasick::dfa::DFA;
use smallvec::SmallVec;

/// A row of the table, with this bit set if some keyword ends there.
type State = u16;
const ENDS: State = 1 << 15;
const START: State = 0;
/// The columns that fill one cache line.
const BLOCK: usize = 32;
/// Every table has this size, so that a remainder can replace the bounds check.
const CELLS: usize = ENDS as usize * BLOCK;

/// An Aho-Corasick automaton, copied into a table that keeps the rows for ordinary text in the first-level cache.
pub struct Keywords<T> {
    /// All rows of the first [`BLOCK`] columns, which are plain letters, then all rows of the next, and so on.
    next: Box<[State; CELLS]>,
    /// Where each byte's column starts in `next`. Bytes that no keyword has share one.
    columns: [u32; 256],
    /// For each row, the length and the tag of the keywords that end there.
    ending: Vec<Box<[(usize, T)]>>,
    longest: usize,
}

/// One byte for each column. The first is in no text, and stands for all that are in no keyword.
fn alphabet<'a>(words: impl Iterator<Item = &'a String>) -> Vec<u8> {
    let mut bytes: Vec<u8> = words.flat_map(|word| word.bytes()).map(|byte| byte.to_ascii_lowercase()).collect();
    bytes.sort_unstable_by_key(|byte| (!byte.is_ascii_lowercase() && !b" ,.".contains(byte), *byte));
    bytes.dedup();
    bytes.insert(0, u8::MAX);
    bytes
}

impl<T: Copy> Keywords<T> {
    #[expect(clippy::expect_used, reason = "the keywords are constants, far below the limits")]
    pub fn new(keywords: &[(String, T)]) -> Self {
        let words = keywords.iter().map(|(word, _)| word);
        let alphabet = alphabet(words.clone());
        let dfa = DFA::builder().ascii_case_insensitive(true).prefilter(false).build(words);
        let dfa = dfa.expect("the built-in keywords compile");
        let start = dfa.start_state(Anchored::No).expect("the search is unanchored");
        let mut numbered = HashMap::with_hasher(foldhash::fast::FixedState::default());
        numbered.insert(start, START);
        let (mut rows, mut ending) = (vec![start], Vec::new());
        let mut blocks = vec![Vec::new(); alphabet.len().div_ceil(BLOCK)];
        while let Some(&from) = rows.get(ending.len()) {
            for (block, bytes) in blocks.iter_mut().zip(alphabet.chunks(BLOCK)) {
                for to in bytes.iter().map(|byte| dfa.next_state(Anchored::No, from, *byte)) {
                    block.push(*numbered.entry(to).or_insert_with(|| {
                        let row = State::try_from(rows.len()).ok().filter(|row| *row < ENDS).expect("the rows fit");
                        rows.push(to);
                        if dfa.is_match(to) { row | ENDS } else { row }
                    }));
                }
                block.resize(block.len().next_multiple_of(BLOCK), START);
            }
            let count = if dfa.is_match(from) { dfa.match_len(from) } else { 0 };
            let ended = (0..count).filter_map(|at| keywords.get(dfa.match_pattern(from, at).as_usize()));
            ending.push(ended.map(|(word, tag)| (word.len(), *tag)).collect());
        }
        let columns = std::array::from_fn(|byte| {
            let column = alphabet.iter().position(|own| own.eq_ignore_ascii_case(&(byte as u8))).unwrap_or(0);
            (column / BLOCK * rows.len() * BLOCK + column % BLOCK) as u32
        });
        let (cells, mut next) = (blocks.concat(), vec![START; CELLS]);
        next.get_mut(..cells.len()).expect("the table fits").copy_from_slice(&cells);
        let next = next.try_into().expect("it has its full size");
        Self { next, columns, ending, longest: dfa.max_pattern_len() }
    }

    /// The start, the end and the tag of each match, ordered by their ends. Matches may overlap.
    pub fn find(&self, text: &str) -> impl Iterator<Item = (usize, usize, T)> {
        self.ends(text.as_bytes()).into_iter().flat_map(|(end, state)| {
            let ended = self.ending.get(usize::from(state & !ENDS)).into_iter().flatten();
            ended.map(move |(length, tag)| (end - length, end, *tag))
        })
    }

    /// Each step waits on a load, so four parts of the text advance side by side.
    fn ends(&self, text: &[u8]) -> SmallVec<[(usize, State); 8]> {
        let (next, mut ends) = (&*self.next, SmallVec::new());
        #[expect(clippy::indexing_slicing, reason = "the remainder keeps it within the table, and drops `ENDS`")]
        let step = |state: State, byte: &u8| {
            next[(u32::from(state) * BLOCK as u32 + self.columns[usize::from(*byte)]) as usize % CELLS]
        };
        let stride = if text.len() > 4 * self.longest { (text.len() - self.longest) / 4 } else { 0 };
        let length = if stride > 0 { stride + self.longest } else { 0 };
        let part = |number: usize| text.get(number * stride..number * stride + length).unwrap_or_default();
        let [mut first, mut second, mut third, mut fourth] = [START; 4];
        let mut side_by_side = part(0).iter().zip(part(1)).zip(part(2)).zip(part(3));
        while side_by_side.any(|(((a, b), c), d)| {
            (first, second, third, fourth) = (step(first, a), step(second, b), step(third, c), step(fourth, d));
            (first | second | third | fourth) & ENDS != 0
        }) {
            let read = length - side_by_side.len();
            for (number, state) in [first, second, third, fourth].into_iter().enumerate() {
                // A part's first bytes are also the last of the part before it, which has seen more.
                if state & ENDS != 0 && (number == 0 || read > self.longest) {
                    ends.push((number * stride + read, state));
                }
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
        fn four_parts_find_what_a_plain_search_does(text in "(password|pAss|word|or|é|vérifié| |x|0123456789|-_пароль|пар|[0-9а-я]){0,80}") {
            let words = ["password", "pass", "word", "or", "vérifié", "x x", "0123456789-_пароль", "пар"];
            let keywords = Keywords::new(&words.map(|word| (word.to_owned(), word)));
            prop_assert!(keywords.columns.iter().any(|start| *start as usize > BLOCK), "all columns are in one block");
            let mut plain = Vec::new();
            for (end, word) in (0..=text.len()).flat_map(|end| words.map(|word| (end, word))) {
                let start = end.saturating_sub(word.len());
                plain.extend(text.get(start..end).filter(|it| it.eq_ignore_ascii_case(word)).map(|_| (start, end, word)));
            }
            prop_assert_eq!(keywords.find(&text).collect::<Vec<_>>(), plain);
        }
    }
}
