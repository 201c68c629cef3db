//! The host calls of `tensorpen_v1`. `docs/abi.md` says what each does.

mod arguments;
mod nested;
mod tensors;
mod transfer;
mod variables;

use std::ops::Range;

pub use arguments::{panicked, text_len};
use tensorpen_abi::{IMPORT_MODULE, MAX_RANK};
use wasmtime::{Caller, Linker, Memory};

use super::{
    memory::WASM_PAGE,
    native_matmul::{Arguments, native_matmul},
    parallel::{parallel_for, thread_count},
    state::State,
};
use crate::{Error, ErrorKind, Result};

/// Long copies check the deadline after this many bytes.
const COPY_STEP: usize = 16 << 20;
/// The bytes in the name of a callee, a parameter, an attribute or a device.
const MAX_NAME: usize = 1024;

type Host<'a, 'b> = &'a mut Caller<'b, State>;

macro_rules! host_calls {
    ($linker:ident: $($name:ident($($arg:ident: $ty:ty),*);)*) => {$(
        $linker.func_wrap(IMPORT_MODULE, stringify!($name), |mut caller: Caller<State>, $($arg: $ty),*| {
            $name(&mut caller, $($arg),*).map_err(|error| stop(stringify!($name), error))
        })?;
    )*};
    ($linker:ident, async: $($name:ident($($arg:ident: $ty:ty),*);)*) => {$(
        $linker.func_wrap_async(IMPORT_MODULE, stringify!($name), |mut caller, ($($arg,)*): ($($ty,)*)| {
            Box::new(async move {
                $name(&mut caller, $($arg),*).await.map_err(|error| stop(stringify!($name), error))
            })
        })?;
    )*};
}

pub fn define(linker: &mut Linker<State>) -> wasmtime::Result<()> {
    use {arguments::*, nested::*, tensors::*, transfer::*, variables::*};
    fn thread_count(caller: Host) -> Result<u32> {
        self::thread_count(caller).map(|count| count as u32)
    }
    fn has_native_matmul(caller: Host) -> Result<u32> {
        Ok(caller.data().policy.native_matmul.into())
    }
    host_calls! { linker:
        arg_count(param: u32);
        arg(param: u32, index: u32);
        attr(index: u32, ptr: u32, capacity: u32);
        result(id: u64);
        fail(ptr: u32, len: u32);
        panic(ptr: u32, len: u32, at_ptr: u32, at_len: u32);
        tensor_info(id: u64, dtype_ptr: u32, dims_ptr: u32, capacity: u32);
        tensor_read(id: u64, offset: u64, ptr: u32, len: u32);
        tensor_from(dtype: u32, dims_ptr: u32, rank: u32, ptr: u32, len: u32, flags: u32);
        tensor_new(dtype: u32, dims_ptr: u32, rank: u32);
        tensor_write(id: u64, offset: u64, ptr: u32, len: u32);
        tensor_load(id: u64, flags: u32, shared_ptr: u32);
        drop(id: u64);
        region_alloc(len: u32, flags: u32);
        region_free(ptr: u32);
        thread_count();
        has_native_matmul();
        device_count();
        device_current();
        device_name(index: u32, ptr: u32, capacity: u32);
        call_new(name_ptr: u32, name_len: u32);
        call_arg(id: u64, name_ptr: u32, name_len: u32, value: u64);
        call_attr(id: u64, name_ptr: u32, name_len: u32, ty: u32, ptr: u32, len: u32);
        call_result(id: u64, index: u32);
        call_result_count(id: u64);
        error_text(id: u64, ptr: u32, capacity: u32);
        error_raise(id: u64);
        variable_new(id: u64);
        variable_assign(id: u64, value: u64);
        variable_add(id: u64, value: u64);
        variable_scatter_add(id: u64, rows: u64, values: u64);
    }
    host_calls! { linker, async:
        parallel_for(context: u32, tasks: u32);
        call_start(id: u64, device_ptr: u32, device_len: u32);
        wait(id: u64);
        variable_read(id: u64);
        variable_rows(id: u64, rows: u64);
    }
    linker.func_wrap_async(
        IMPORT_MODULE,
        "native_matmul",
        |mut caller, arguments: Arguments| {
            Box::new(async move {
                let state = caller.data_mut();
                let (policy, memory) = (&state.policy, state.regions.reservation());
                let control = state.control()?;
                let outcome = native_matmul(policy, control, memory, arguments).await;
                outcome.map_err(|error| stop("native_matmul", error))
            })
        },
    )?;
    Ok(())
}

#[cold]
pub fn stop(call: &str, error: Error) -> wasmtime::Error {
    let is_about_call = error.kind() == ErrorKind::Misuse && error.record().is_none();
    if is_about_call { error.about(call).into() } else { error.into() }
}

pub fn memory(caller: Host) -> Result<Memory> {
    let exported = |caller: Host| caller.get_export("memory")?.into_memory();
    caller
        .data()
        .memory
        .or_else(|| exported(caller))
        .ok_or_else(|| Error::misuse("no memory is exported"))
}

/// Grows the memory on the guest's behalf, to a whole number of pages.
pub fn grow_to(caller: Host, size: usize) -> Result<()> {
    let memory = memory(caller)?;
    let pages = (size - memory.data_size(&*caller)) / WASM_PAGE;
    let Err(stop) = memory.grow(&mut *caller, pages as u64) else { return Ok(()) };
    let refusal = stop.downcast::<Error>().ok().or_else(|| caller.data_mut().frame.refusal.take());
    Err(refusal
        .unwrap_or_else(|| Error::new(ErrorKind::LimitExceeded, "the guest's memory cannot grow")))
}

/// The guest's memory beside the host's state. Every pointer from the guest is checked here.
pub struct Guest<'a> {
    memory: &'a mut [u8],
    state: &'a mut State,
}

impl<'a> Guest<'a> {
    pub fn new(caller: &'a mut Caller<'_, State>) -> Result<Self> {
        let (memory, state) = memory(caller)?.data_and_store_mut(caller);
        Ok(Self { memory, state })
    }

    fn range(&self, ptr: usize, len: usize) -> Result<Range<usize>> {
        span(ptr as u64, len, self.memory.len(), "the guest's memory")
    }

    pub fn bytes(&self, ptr: usize, len: usize) -> Result<&[u8]> {
        Ok(&self.memory[self.range(ptr, len)?])
    }

    pub fn write(&mut self, ptr: usize, bytes: &[u8]) -> Result<()> {
        let range = self.range(ptr, bytes.len())?;
        self.memory[range].copy_from_slice(bytes);
        Ok(())
    }

    /// Writes `bytes` if they fit, and returns their length either way.
    fn offer(&mut self, ptr: u32, capacity: u32, bytes: &[u8]) -> Result<i32> {
        if bytes.len() <= capacity as usize {
            self.write(ptr as usize, bytes)?;
        }
        i32::try_from(bytes.len()).map_err(|_| Error::invalid("a value is too long for the guest"))
    }

    /// A name of a parameter, callee or device.
    fn name(&self, ptr: u32, len: u32) -> Result<String> {
        let bytes = self.bytes(ptr as usize, len as usize)?;
        if bytes.len() > MAX_NAME {
            return Err(Error::misuse(format!(
                "a name has {len} bytes, and may have {MAX_NAME}; check its length"
            )));
        }
        str::from_utf8(bytes)
            .map(str::to_owned)
            .map_err(|_| Error::misuse("a name is not UTF-8 text"))
    }

    fn shape<'s>(
        &self,
        ptr: u32,
        rank: u32,
        dims: &'s mut [usize; MAX_RANK],
    ) -> Result<&'s [usize]> {
        let too_many =
            || Error::misuse(format!("a tensor has at most {MAX_RANK} dimensions, not {rank}"));
        let dims = dims.get_mut(..rank as usize).ok_or_else(too_many)?;
        let (words, _) = self.bytes(ptr as usize, dims.len() * 8)?.as_chunks();
        dims.iter_mut()
            .zip(words)
            .for_each(|(dim, word)| *dim = u64::from_le_bytes(*word) as usize);
        Ok(dims)
    }
}

fn span(start: u64, len: usize, size: usize, whole: &str) -> Result<Range<usize>> {
    match start.checked_add(len as u64) {
        Some(end) if end <= size as u64 => Ok(start as usize..end as usize),
        _ => Err(Error::misuse(format!(
            "{len} bytes at {start:#x} are outside {whole}, of {size} bytes"
        ))),
    }
}

fn flag(flags: u32, known: u32) -> Result<bool> {
    if flags & !known != 0 {
        return Err(Error::misuse(format!("the flags {flags:#x} are unknown")));
    }
    Ok(flags == known)
}

fn copy(target: &mut [u8], source: &[u8], control: &super::Control) -> Result<()> {
    for (step, (target, source)) in
        target.chunks_mut(COPY_STEP).zip(source.chunks(COPY_STEP)).enumerate()
    {
        if step > 0 {
            control.count_cpu_time();
            control.check()?;
        }
        target.copy_from_slice(source);
    }
    Ok(())
}
