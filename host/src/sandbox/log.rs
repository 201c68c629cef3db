use std::collections::VecDeque;

use crate::text::printable;

/// The tail of what a call has printed. The tail is kept because a failure's cause comes last.
pub struct Log {
    tail: VecDeque<u8>,
    capacity: usize,
    dropped: u64,
}

impl Log {
    pub fn new(capacity: u64) -> Self {
        Self {
            tail: VecDeque::new(),
            capacity: capacity.try_into().unwrap_or(usize::MAX),
            dropped: 0,
        }
    }

    pub fn append(&mut self, bytes: &[u8]) {
        let excess = (self.tail.len() + bytes.len()).saturating_sub(self.capacity);
        let from_tail = excess.min(self.tail.len());
        self.tail.drain(..from_tail);
        self.tail.extend(&bytes[excess - from_tail..]);
        self.dropped += excess as u64;
    }

    /// Appends what another log's `take` gave.
    pub fn append_log(&mut self, text: &str, dropped: u64) {
        self.append(text.as_bytes());
        self.dropped += dropped;
    }

    /// The text, and how many bytes before it were dropped. The log is left empty.
    pub fn take(&mut self) -> (String, u64) {
        if self.tail.is_empty() {
            return (String::new(), std::mem::take(&mut self.dropped));
        }
        let bytes = Vec::from(std::mem::take(&mut self.tail));
        let text = String::from_utf8_lossy(&bytes).replace("\r\n", "\n");
        // Escapes can make it several times as long.
        let text = printable(&text);
        let start = text.ceil_char_boundary(text.len().saturating_sub(self.capacity));
        (text[start..].to_owned(), std::mem::take(&mut self.dropped) + start as u64)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_tail_is_kept_and_the_rest_counted() {
        let mut random = fastrand::Rng::with_seed(1);
        for capacity in 0..40 {
            let (mut log, mut all) = (super::Log::new(capacity), String::new());
            for _ in 0..random.usize(..6) {
                let piece: String =
                    (0..random.usize(..30)).map(|_| random.alphanumeric()).collect();
                log.append(piece.as_bytes());
                all += &piece;
            }
            let dropped = all.len().saturating_sub(capacity as usize);
            assert_eq!(log.take(), (all[dropped..].to_owned(), dropped as u64));
        }
    }
}
