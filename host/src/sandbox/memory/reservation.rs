//! The address space behind one sandbox's linear memory.
//!
//! Every byte below the memory's size is always mapped for reading and writing, and every byte
//! above it is inaccessible. `memory.fill` and `memory.copy` are native code, so a hole or a
//! read-only page would kill the host rather than trap.
#![allow(unsafe_code)]

use std::{cell::RefCell, future::poll_fn, io, mem::ManuallyDrop, ops::Range, pin::pin, sync::Arc};

use parking_lot::Mutex;
use wasmtime::{LinearMemory, MemoryCreator, MemoryType};

use crate::{
    Error, ErrorKind, PerProcess, Result, system,
    tensor::{
        Budget, Charge, charge_mappings,
        pages::{AddressRange, BLOCK},
    },
};

/// Inaccessible space before the memory, in case the compiler ever gets a sign wrong.
const LEAD: usize = BLOCK;
/// An allowance for the memory, its guards and the fiber stacks.
const MAPPINGS_PER_SANDBOX: u64 = 12;
const MAX_POOLED: usize = 64;

/// Faulting pages in is most of a small instance's cost, so up to this many bytes of them are
/// zeroed and kept.
const MAX_KEPT: usize = 256 << 10;

/// Reservations that read as zeros, each with the size that is still accessible.
static POOL: PerProcess<Mutex<Vec<(AddressRange, usize)>>> = PerProcess::new(Mutex::default);

thread_local!(static NEXT: RefCell<Option<Arc<Reservation>>> = const { RefCell::new(None) });

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Geometry {
    /// The most that a memory can grow to.
    pub capacity: usize,
    /// Inaccessible space after that.
    pub guard: usize,
}

impl Geometry {
    /// With all of 4 GiB reserved, compiled code needs no bounds checks.
    pub const FULL: Self = Self { capacity: 4 << 30, guard: 32 << 20 };

    /// Smaller than `FULL` if the process's address space would hold only a few of those.
    pub fn for_process() -> Self {
        let share = system::address_space_limit() / 16;
        if share >= Self::FULL.capacity as u64 {
            return Self::FULL;
        }
        Self { capacity: (share as usize / BLOCK).max(1) * BLOCK, guard: BLOCK }
    }

    fn len(self) -> usize {
        LEAD + self.capacity + self.guard
    }
}

/// Shared by a sandbox's instances. The last of them to go wipes it.
pub struct Reservation {
    range: ManuallyDrop<AddressRange>,
    geometry: Geometry,
    /// How much is accessible. `None` once a mapping call has failed and its state is unknown.
    open: Mutex<Option<usize>>,
    _mappings: Charge,
}

impl Reservation {
    /// `size` is what the memory will start with.
    pub fn new(geometry: Geometry, size: usize) -> Result<Arc<Self>> {
        let mappings = charge_mappings(MAPPINGS_PER_SANDBOX)?;
        let shrunk = |(range, open): (AddressRange, usize)| {
            // SAFETY: nothing refers to a pooled range.
            let closed = open <= size || unsafe { range.close(LEAD + size, open - size) }.is_ok();
            (closed && range.len() == geometry.len()).then(|| (range, open.min(size)))
        };
        let (range, open) = loop {
            let pooled = POOL.lock().pop();
            match pooled
                .and_then(shrunk)
                .map_or_else(|| AddressRange::reserve(geometry.len()).map(|range| (range, 0)), Ok)
            {
                Ok((range, open)) => break (ManuallyDrop::new(range), open),
                Err(_) if Budget::mappings().reclaim() => {}
                Err(error) => {
                    let message = format!(
                        "no address space is left for another sandbox ({error}); try again, or \
                         lower the limit `concurrent_calls`"
                    );
                    return Err(Error::new(ErrorKind::Busy, message));
                }
            }
        };
        Ok(Arc::new(Self { range, geometry, open: Mutex::new(Some(open)), _mappings: mappings }))
    }

    /// Runs an instantiation whose memory is to be this one.
    pub async fn provide<T>(self: &Arc<Self>, instantiation: impl Future<Output = T>) -> T {
        let (mut instantiation, mut unused) = (pin!(instantiation), Some(self.clone()));
        poll_fn(|context| {
            NEXT.set(unused.take());
            let outcome = instantiation.as_mut().poll(context);
            unused = NEXT.take();
            outcome
        })
        .await
    }

    fn open_to(&self, size: usize) -> io::Result<()> {
        let mut open = self.open.lock();
        let from =
            open.filter(|_| size <= self.geometry.capacity).ok_or(io::ErrorKind::OutOfMemory)?;
        if size > from {
            let (offset, len) = (LEAD + from, size - from);
            self.range.open(offset, len).inspect_err(|_| {
                // A part may have opened. The rest is sound, and may hold pages that were lent.
                // SAFETY: no instance's memory reaches this far.
                *open = unsafe { self.range.close(offset, len) }.ok().map(|()| from);
            })?;
            *open = Some(size);
        }
        Ok(())
    }

    /// Copies bytes that other tasks may be writing, so without making a reference to them. What
    /// lies outside the memory is left out.
    pub fn copy_while_shared(&self, offset: usize, len: usize) -> Vec<u8> {
        let open = self.open.lock();
        let offsets = offset..(offset + len).min(open.unwrap_or(0));
        // SAFETY: each byte is in the accessible part, whose mappings cannot change while we hold
        // the lock. A racing task decides only which value is read, and any will do.
        offsets.map(|offset| unsafe { self.range.at(LEAD + offset, 1).read_volatile() }).collect()
    }

    /// Where these bytes begin, if all are accessible. They stay so for as long as the instance
    /// that asks is running, but other tasks may be writing them.
    pub fn shared_pointer(&self, bytes: Range<u64>) -> Option<*mut u8> {
        let is_open = self.open.lock().is_some_and(|size| bytes.end <= size as u64);
        is_open
            .then(|| self.range.at(LEAD + bytes.start as usize, (bytes.end - bytes.start) as usize))
    }

    /// Changes mappings inside the accessible part. `change` gets the range and the offset in it.
    pub(super) fn remap(
        &self,
        offset: usize,
        len: usize,
        change: impl FnOnce(&AddressRange, usize) -> io::Result<()>,
    ) -> Result<()> {
        let mut open = self.open.lock();
        if open.is_none_or(|size| offset + len > size) {
            return Err(Error::internal("a region lies outside the guest's memory"));
        }
        change(&self.range, LEAD + offset).map_err(|error| {
            *open = None;
            Error::io("change the guest's memory map", error)
        })
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        // SAFETY: `self.range` is not used again.
        let range = unsafe { ManuallyDrop::take(&mut self.range) };
        let Some(size) = *self.open.get_mut() else { return };
        // Regions start beyond the first block, so a memory this small is all anonymous.
        // SAFETY: every instance held a reference to `self`, so none is left to use the memory.
        let open = if size <= BLOCK && unsafe { range.scrub(LEAD, size, MAX_KEPT) }.unwrap_or(false)
        {
            size
        // SAFETY: as above.
        } else if unsafe { range.close(LEAD, size) }.is_ok() {
            0
        } else {
            return;
        };
        let mut pool = POOL.lock();
        if pool.len() < MAX_POOLED {
            pool.push((range, open));
        }
    }
}

/// One instance's view of a reservation. A helper's may be smaller than the main instance's.
struct View {
    reservation: Arc<Reservation>,
    size: usize,
}

// SAFETY: the base never moves, the first `size` bytes are accessible, and the rest of the
// capacity and the guard belong to the same sandbox. Where this departs from the trait's contract,
// instances of one sandbox share the bytes: they can race on those, but wasmtime keeps none of
// its own state there, checks bounds on values that it has already read, and fills and copies
// through raw pointers. The host makes no reference to them while tasks run.
unsafe impl LinearMemory for View {
    fn byte_size(&self) -> usize {
        self.size
    }

    fn byte_capacity(&self) -> usize {
        self.reservation.geometry.capacity
    }

    fn grow_to(&mut self, size: usize) -> wasmtime::Result<()> {
        self.reservation.open_to(size)?;
        self.size = size;
        Ok(())
    }

    fn as_ptr(&self) -> *mut u8 {
        self.reservation.range.at(LEAD, self.byte_capacity())
    }
}

/// Hands wasmtime the reservation of [`Reservation::provide`]; the trait has no way to pass it.
pub struct Creator;

// SAFETY: a memory is made only if its reservation and guard are as large as compiled code assumes.
// Each `provide` gives one. A sandbox's first finds zeros, and the others are its helpers.
unsafe impl MemoryCreator for Creator {
    fn new_memory(
        &self,
        _ty: MemoryType,
        minimum: usize,
        _maximum: Option<usize>,
        reserved: Option<usize>,
        guard: usize,
    ) -> Result<Box<dyn LinearMemory>, String> {
        let assumed = Geometry { capacity: reserved.unwrap_or(0), guard };
        let reservation = NEXT.take().filter(|next| next.geometry == assumed);
        let mut view = View { reservation: reservation.ok_or("no memory is reserved")?, size: 0 };
        view.grow_to(minimum).map_err(|error| error.to_string())?;
        Ok(Box::new(view))
    }
}
