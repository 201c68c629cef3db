//! Code in memory, bounded by bytes. What is evicted while in use lives on, uncounted, and the
//! next request brings it back.

use std::{
    collections::BTreeMap,
    sync::{Arc, Weak},
    time::{Duration, Instant},
};

use crate::{ContentHash, Result, sandbox::engine::Linked};

/// What a remembered failure counts as.
const FAILURE_SIZE: u64 = 16 << 10;
/// How often the use of an entry is passed on to its file.
const TOUCH_EVERY: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct EntryKey {
    /// What peers call it, if there is a key for them.
    pub name: Option<ContentHash>,
    /// Covers the entry's identity, its engine and its folder.
    pub local: [u8; 32],
}

/// A module's own fault would come again, so it is kept like code.
pub type Outcome = Result<Arc<Linked>>;

#[derive(Default)]
pub struct MemoryTier {
    kept: BTreeMap<EntryKey, Kept>,
    /// By `Kept::used`.
    order: BTreeMap<u64, EntryKey>,
    evicted: BTreeMap<EntryKey, Weak<Linked>>,
    bytes: u64,
    limit: u64,
    uses: u64,
}

struct Kept {
    outcome: Outcome,
    used: u64,
    touched: Instant,
}

fn size(outcome: &Outcome) -> u64 {
    outcome.as_ref().map_or(FAILURE_SIZE, |linked| linked.size)
}

impl MemoryTier {
    /// Also tells whether its file is due to be marked as used.
    pub fn get(&mut self, key: EntryKey) -> Option<(Outcome, bool)> {
        let Some(kept) = self.kept.get_mut(&key) else {
            let revived = self.evicted.remove(&key)?.upgrade()?;
            self.insert(key, Ok(revived.clone()), self.limit);
            return Some((Ok(revived), true));
        };
        self.order.remove(&kept.used);
        self.uses += 1;
        kept.used = self.uses;
        self.order.insert(kept.used, key);
        let is_stale = kept.touched.elapsed() > TOUCH_EVERY;
        if is_stale {
            kept.touched = Instant::now();
        }
        Some((kept.outcome.clone(), is_stale))
    }

    pub fn named(&self, name: ContentHash) -> Option<Arc<Linked>> {
        let key = |byte| EntryKey { name: Some(name), local: [byte; 32] };
        let kept = self.kept.range(key(0)..=key(255)).find_map(|(_, k)| k.outcome.clone().ok());
        kept.or_else(|| self.evicted.range(key(0)..=key(255)).find_map(|(_, weak)| weak.upgrade()))
    }

    /// The newest entry stays even if it alone is over the limit, unless that is 0.
    pub fn insert(&mut self, key: EntryKey, outcome: Outcome, limit: u64) {
        self.evict(key);
        self.evicted.remove(&key);
        self.uses += 1;
        (self.bytes, self.limit) = (self.bytes + size(&outcome), limit);
        self.order.insert(self.uses, key);
        self.kept.insert(key, Kept { outcome, used: self.uses, touched: Instant::now() });
        while let Some(&oldest) = self.order.values().next()
            && self.bytes > limit
            && (oldest != key || limit == 0)
        {
            self.evict(oldest);
        }
        self.evicted.retain(|_, linked| linked.strong_count() > 0);
    }

    /// The least recently used of those whose eviction frees memory.
    pub fn evict_unused(&mut self) -> Option<Outcome> {
        let is_unused = |key: &&EntryKey| {
            self.kept[*key].outcome.as_ref().is_ok_and(|linked| Arc::strong_count(linked) == 1)
        };
        self.evict(*self.order.values().find(is_unused)?)
    }

    fn evict(&mut self, key: EntryKey) -> Option<Outcome> {
        let Kept { outcome, used, .. } = self.kept.remove(&key)?;
        self.order.remove(&used);
        self.bytes -= size(&outcome);
        if let Ok(linked) = &outcome {
            self.evicted.insert(key, Arc::downgrade(linked));
        }
        Some(outcome)
    }

    /// The bytes and the entries.
    pub fn usage(&self) -> (u64, u64) {
        (self.bytes, self.kept.len() as u64)
    }
}
