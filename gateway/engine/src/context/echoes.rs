//! The values that a call sent, kept until its result comes.

use smallvec::SmallVec;

use crate::profile::Argument;

/// No text has this byte.
const END: u8 = 0xFF;

/// In one allocation, since many results never come and each block that is kept costs a cache miss.
#[derive(Debug)]
pub(super) struct Echoes(Box<[u8]>);

impl Echoes {
    pub fn of(arguments: &[Argument<'_>]) -> Self {
        let mut keys: SmallVec<[&str; 8]> =
            arguments.iter().flat_map(Argument::values).map(|value| value.key.as_str()).collect();
        keys.sort_unstable();
        keys.dedup();
        let mut packed = Vec::with_capacity(keys.iter().map(|key| key.len() + 1).sum());
        for key in keys {
            packed.extend_from_slice(key.as_bytes());
            packed.push(END);
        }
        Self(packed.into())
    }

    pub fn unpack(&self) -> impl Iterator<Item = String> {
        self.0
            .split_inclusive(|byte| *byte == END)
            .filter_map(|key| Some(str::from_utf8(key.split_last()?.1).ok()?.into()))
    }

    pub fn weight(&self) -> usize {
        self.0.len()
    }
}
