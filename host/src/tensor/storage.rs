//! Where a tensor's bytes live.

use std::sync::{
    Arc, Weak,
    atomic::{AtomicBool, Ordering::Relaxed},
};

use parking_lot::Mutex;

use super::{
    Budget, Charge, Recycler, charge_mappings,
    pages::{self, BLOCK, MemoryFile, Pages},
};
use crate::{Error, Result, text::size};

/// Sharing proceeds in steps of this size, which bounds the memory held twice.
const SHARING_STEP: usize = 8 * BLOCK;

pub struct Storage {
    place: Place,
    _charge: Charge,
}

enum Place {
    /// Words, for the alignment of every dtype.
    Heap {
        words: Box<[u64]>,
        len: usize,
    },
    Mapped(Box<Mapped>),
}

struct Mapped {
    pages: Pages,
    expect_reuse: AtomicBool,
    sharing: Mutex<Option<Sharing>>,
    home: Weak<Recycler>,
    mappings: Charge,
}

struct Sharing {
    file: Arc<SharedFile>,
}

/// A tensor's bytes in a file, which sandboxes map copy-on-write.
pub struct SharedFile {
    pub file: MemoryFile,
    orphaned: AtomicBool,
    _descriptor: Charge,
}

impl SharedFile {
    /// Whether the tensor is gone, so that no call will ask for this again.
    pub fn is_orphaned(&self) -> bool {
        self.orphaned.load(Relaxed)
    }
}

impl Drop for Sharing {
    fn drop(&mut self) {
        self.file.orphaned.store(true, Relaxed);
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        let nothing = Place::Heap { words: Box::default(), len: 0 };
        if let Place::Mapped(mut mapped) = std::mem::replace(&mut self.place, nothing)
            && let (Some(home), None) = (mapped.home.upgrade(), mapped.sharing.get_mut())
            && mapped.pages.is_whole()
        {
            home.offer(mapped.pages, mapped.mappings);
        }
    }
}

impl Storage {
    pub fn zeroed(len: usize) -> Result<Self> {
        let charge = Budget::process().charge(pages::padded_len(len) as u64, "a tensor")?;
        let place = if len < BLOCK {
            Place::Heap { words: vec![0; len.div_ceil(8)].into(), len }
        } else {
            let failed = |error| Error::io(format_args!("allocate {}", size(len)), error);
            let pages = Pages::zeroed(len).map_err(failed)?;
            Place::Mapped(Box::new(Mapped {
                pages,
                expect_reuse: false.into(),
                sharing: None.into(),
                home: Weak::new(),
                mappings: charge_mappings(2)?,
            }))
        };
        Ok(Self { place, _charge: charge })
    }

    pub fn bytes(&self) -> &[u8] {
        match &self.place {
            Place::Heap { words, len } => &bytemuck::cast_slice(words)[..*len],
            Place::Mapped(mapped) => mapped.pages.bytes(),
        }
    }

    /// Whether the bytes may be changed in place: sandboxes may still view a shared file.
    pub fn is_private(&self) -> bool {
        match &self.place {
            Place::Heap { .. } => true,
            Place::Mapped(mapped) => mapped.sharing.lock().is_none(),
        }
    }

    /// The storage must be private.
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        match &mut self.place {
            Place::Heap { words, len } => &mut bytemuck::cast_slice_mut(words)[..*len],
            Place::Mapped(mapped) => {
                assert!(mapped.sharing.get_mut().is_none(), "a shared tensor is changed");
                mapped.pages.bytes_mut()
            }
        }
    }

    /// The pages, if they can be moved.
    pub fn pages_mut(&mut self) -> Option<&mut Pages> {
        let Place::Mapped(mapped) = &mut self.place else { return None };
        mapped.sharing.get_mut().is_none().then_some(&mut mapped.pages)
    }

    /// Each block that is moved in may become a mapping of its own. False if there are too few.
    pub(super) fn allow_for_moves(&mut self) -> bool {
        let Place::Mapped(mapped) = &mut self.place else { return false };
        let blocks = mapped.pages.blocks() as u64;
        Budget::mappings().try_charge(blocks + 2).map(|charge| mapped.mappings = charge).is_some()
    }

    pub(super) fn set_home(&mut self, home: Weak<Recycler>) {
        if let Place::Mapped(mapped) = &mut self.place {
            mapped.home = home;
        }
    }

    /// Notes that the bytes will be loaded again, and tells whether that was known.
    pub fn expect_reuse(&self) -> bool {
        matches!(&self.place, Place::Mapped(mapped) if mapped.expect_reuse.swap(true, Relaxed))
    }

    /// Notes that the bytes have changed, so that earlier loads say nothing about later ones.
    pub fn forget_reuse(&mut self) {
        if let Place::Mapped(mapped) = &mut self.place {
            *mapped.expect_reuse.get_mut() = false;
        }
    }

    /// Moves the bytes to a file, unless they are in one. `None` means that the caller must copy.
    /// `check` can stop the work between steps, and a later call takes it up there.
    pub fn share(&self, check: &dyn Fn() -> Result<()>) -> Result<Option<Arc<SharedFile>>> {
        let Place::Mapped(mapped) = &self.place else { return Ok(None) };
        let len = mapped.pages.bytes().len();
        loop {
            let guard = mapped.sharing.lock();
            let Some(sharing) = guard.as_ref() else {
                // Charging may evict sandboxes, which is not done under a lock.
                drop(guard);
                let Some(descriptor) = Budget::descriptors().try_charge(1) else { return Ok(None) };
                let Ok(file) = MemoryFile::new(len) else { return Ok(None) };
                let file = SharedFile { file, orphaned: false.into(), _descriptor: descriptor };
                mapped.sharing.lock().get_or_insert(Sharing { file: file.into() });
                continue;
            };
            match mapped.pages.hand_over(&sharing.file.file, SHARING_STEP) {
                Ok(true) => {}
                Ok(false) => return Ok(Some(sharing.file.clone())),
                Err(_) => return Ok(None),
            }
            drop(guard);
            check()?;
        }
    }
}
