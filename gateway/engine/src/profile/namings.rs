//! Remembers what tools' names say, since an agent calls the same few tools again and again.

use std::collections::HashMap;
use std::sync::{Arc, PoisonError, RwLock};

use super::Naming;

const MOST_NAMES: usize = 1024;
const LONGEST_NAME: usize = 128;

#[derive(Debug, Default)]
pub(crate) struct Namings(RwLock<HashMap<Box<str>, Arc<Naming>>>);

impl Namings {
    pub fn of(&self, tool: &str) -> Arc<Naming> {
        let known = self.0.read().unwrap_or_else(PoisonError::into_inner);
        if let Some(naming) = known.get(tool) {
            return naming.clone();
        }
        drop(known);
        let naming = Arc::new(Naming::of(tool));
        if tool.len() <= LONGEST_NAME {
            let mut known = self.0.write().unwrap_or_else(PoisonError::into_inner);
            if known.len() >= MOST_NAMES {
                known.clear();
            }
            known.insert(tool.into(), naming.clone());
        }
        naming
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_of_names_is_bounded_and_changes_no_answer() {
        let namings = Namings::default();
        for number in 0..2 * MOST_NAMES {
            for tool in [format!("delete_file_{number}"), format!("get_{}", "x".repeat(number)), "send_mail".to_owned()]
            {
                assert_eq!(format!("{:?}", namings.of(&tool)), format!("{:?}", Naming::of(&tool)));
            }
        }
        let known = namings.0.read().unwrap();
        assert!(known.len() <= MOST_NAMES && known.keys().all(|tool| tool.len() <= LONGEST_NAME));
    }
}
