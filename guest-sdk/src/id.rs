use crate::host;

/// Owns one of the host's ids, and spends it when dropped.
///
/// The host forgets every id when a call ends, but a static or an init's state may keep this
/// longer. So it remembers its call.
pub(crate) struct Id {
    raw: u64,
    call: u64,
}

impl Id {
    pub(crate) fn new(raw: u64) -> Self {
        Self { raw, call: host::call_number() }
    }

    pub(crate) fn is_live(&self) -> bool {
        self.call == host::call_number()
    }

    pub(crate) fn get(&self) -> u64 {
        assert!(
            self.is_live(),
            "a host tensor, a variable or a nested call was kept beyond the call that got it: \
             keep a `Tensor` instead"
        );
        self.raw
    }

    /// The id, for a host call that spends it.
    pub(crate) fn into_raw(self) -> u64 {
        std::mem::ManuallyDrop::new(self).get()
    }
}

impl Drop for Id {
    fn drop(&mut self) {
        if self.is_live() {
            host::drop_id(self.raw);
        }
    }
}
