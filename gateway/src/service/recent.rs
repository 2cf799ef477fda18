//! A map that forgets what was used longest ago, once its entries together weigh too much.
//!
//! Every decision looks here. moka's lock-free map took several times as long, and lags behind its limit.

use std::hash::{Hash, RandomState};
use std::sync::{Mutex, MutexGuard, PoisonError};

use hashlink::LruCache;

pub(super) struct Recent<K, V> {
    weighed: Mutex<Weighed<K, V>>,
    capacity: usize,
}

struct Weighed<K, V> {
    entries: LruCache<K, (V, usize), RandomState>,
    total: usize,
}

impl<K: Hash + Eq, V: Clone> Recent<K, V> {
    pub fn new(capacity: usize) -> Self {
        let entries = LruCache::with_hasher(usize::MAX, RandomState::new());
        Self { weighed: Mutex::new(Weighed { entries, total: 0 }), capacity }
    }

    pub fn get(&self, key: &K) -> Option<V> {
        self.lock().entries.get(key).map(|(value, _)| value.clone())
    }

    pub fn get_or_insert(&self, key: K, weight: usize, make: impl FnOnce() -> V) -> V {
        let mut weighed = self.lock();
        if let Some((value, _)) = weighed.entries.get(&key) {
            return value.clone();
        }
        let value = make();
        self.put(weighed, key, value.clone(), weight);
        value
    }

    pub fn insert(&self, key: K, value: V, weight: usize) {
        self.put(self.lock(), key, value, weight);
    }

    fn put(&self, mut weighed: MutexGuard<'_, Weighed<K, V>>, key: K, value: V, weight: usize) {
        let mut gone = Vec::from_iter(weighed.entries.insert(key, (value, weight)));
        weighed.total = weighed.total + weight - gone.first().map_or(0, |(_, replaced)| *replaced);
        while weighed.total > self.capacity
            && let Some((_, oldest)) = weighed.entries.remove_lru()
        {
            weighed.total -= oldest.1;
            gone.push(oldest);
        }
        // Freeing a large value takes a while, so it waits until the lock is free.
        drop(weighed);
    }

    fn lock(&self) -> MutexGuard<'_, Weighed<K, V>> {
        self.weighed.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::Recent;

    fn kept(recent: &Recent<char, u8>) -> String {
        recent.lock().entries.iter().map(|(key, _)| key).collect()
    }

    #[test]
    fn what_was_used_longest_ago_goes_first() {
        let recent = Recent::new(10);
        "abc".chars().for_each(|key| recent.insert(key, 1, 3));
        assert_eq!((recent.get(&'a'), recent.get_or_insert('b', 9, || 2)), (Some(1), 1));
        assert_eq!(recent.get_or_insert('d', 3, || 2), 2);
        assert_eq!((kept(&recent).as_str(), recent.get(&'c')), ("abd", None));
    }

    #[test]
    fn a_new_weight_replaces_the_old_one() {
        let recent = Recent::new(10);
        for (key, weight, expected) in [('a', 3, "a"), ('b', 3, "ab"), ('a', 7, "ba"), ('a', 10, "a"), ('c', 11, "")] {
            recent.insert(key, 0, weight);
            assert_eq!(kept(&recent), expected);
        }
        assert_eq!(recent.lock().total, 0);
    }
}
