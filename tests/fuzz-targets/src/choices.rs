//! Reads bytes as decisions, so that nearly any input makes sense and a small change stays small.

use fastrand::Rng;

const EDGES: [u64; 14] = [
    0,
    1,
    7,
    65,
    65_535,
    65_536,
    2 << 20,
    i32::MAX as u64,
    1 << 31,
    u32::MAX as u64,
    1 << 32,
    i64::MAX as u64,
    u64::MAX - 7,
    u64::MAX,
];

/// Once the bytes are used up, every decision is the first and plainest one.
pub struct Choices<'a>(pub &'a [u8]);

impl Choices<'_> {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn byte(&mut self) -> u8 {
        self.0.split_off_first().copied().unwrap_or(0)
    }

    /// `bound` is from 1 to 256.
    pub fn below(&mut self, bound: usize) -> usize {
        usize::from(self.byte()) % bound
    }

    pub fn one_in(&mut self, odds: usize) -> bool {
        self.below(odds) == odds - 1
    }

    pub fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())].clone()
    }

    /// A number at an edge, or any at all.
    pub fn wild(&mut self) -> u64 {
        match self.one_in(4) {
            true => u64::from_le_bytes([(); 8].map(|()| self.byte())),
            false => self.pick(&EDGES),
        }
    }

    /// Mostly the number that makes sense.
    pub fn mostly(&mut self, sensible: u64) -> u64 {
        if self.one_in(64) { self.wild() } else { sensible }
    }

    /// Mostly one of the words.
    pub fn word(&mut self, words: &[&str]) -> String {
        if !self.one_in(64) {
            return self.pick(words).to_owned();
        }
        String::from_utf8_lossy(&self.list(24, Self::byte)).into_owned()
    }

    pub fn list<T>(&mut self, most: usize, mut item: impl FnMut(&mut Self) -> T) -> Vec<T> {
        (0..self.below(most + 1)).map(|_| item(self)).collect()
    }
}

fn noise(count: usize, most_bytes: usize) -> Vec<Vec<u8>> {
    let mut random = Rng::with_seed(1);
    let seed = |_| (0..random.usize(16..most_bytes)).map(|_| random.u8(..)).collect();
    (0..count).map(seed).collect()
}

pub fn seeds() -> Vec<Vec<u8>> {
    noise(200, 400)
}

pub fn long_seeds() -> Vec<Vec<u8>> {
    noise(100, 4000)
}
