//! Bytes in chunks. Their length is declared first, because a sender that gives up half-way looks
//! to gRPC like one that has finished.

use bytes::Bytes;

use crate::{Error, Result, tensor::Charged};

/// The fastest size on loopback.
pub const CHUNK: usize = 256 << 10;
/// Tensors up to this size travel inside control messages.
pub const INLINE: usize = 64 << 10;

/// Shares the tensor's storage.
pub fn tensor_bytes(tensor: Charged) -> Bytes {
    struct Elements(Charged);
    impl AsRef<[u8]> for Elements {
        fn as_ref(&self) -> &[u8] {
            self.0.as_bytes()
        }
    }
    Bytes::from_owner(Elements(tensor))
}

/// At least one message, the first of which has the header.
pub fn messages<H, M>(
    header: H,
    bytes: Bytes,
    message: fn(Option<H>, Bytes) -> M,
) -> impl Iterator<Item = M> {
    let mut header = Some(header);
    let starts = (0..bytes.len().max(1)).step_by(CHUNK);
    starts.map(move |start| {
        message(header.take(), bytes.slice(start..bytes.len().min(start + CHUNK)))
    })
}

/// Fills a buffer of the declared length.
pub struct Assembly<'a> {
    target: &'a mut [u8],
    filled: usize,
}

impl<'a> Assembly<'a> {
    pub fn resume(target: &'a mut [u8], filled: usize) -> Self {
        Self { target, filled }
    }

    pub fn push(&mut self, chunk: &[u8]) -> Result<()> {
        let declared = self.target.len();
        let place = self.target.get_mut(self.filled..self.filled + chunk.len());
        place
            .ok_or_else(|| Error::invalid(format!("more than the declared {declared} bytes came")))?
            .copy_from_slice(chunk);
        self.filled += chunk.len();
        Ok(())
    }

    pub fn finish(self) -> Result<()> {
        let (filled, declared) = (self.filled, self.target.len());
        if filled < declared {
            return Err(Error::invalid(format!(
                "only {filled} of the declared {declared} bytes came"
            )));
        }
        Ok(())
    }
}
