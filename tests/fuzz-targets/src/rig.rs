//! What must hold after any input.

use std::{
    thread,
    time::{Duration, Instant},
};

use tensorpen::{
    Call, Context, ContextBuilder, DType, Error, ErrorKind, Function, Limits, Result, Tensor,
    signature::{Dim, Param},
};

use crate::guest::Guest;

/// Only a check that is about to fail waits this long.
pub const PATIENCE: Duration = Duration::from_secs(60);

#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < PATIENCE, "waited in vain until {what}");
        thread::sleep(start.elapsed() / 4);
    }
}

#[track_caller]
pub fn assert_printable(text: &str) {
    let steers = |char: char| char.is_control() && !"\n\t".contains(char) || char == '\u{202e}';
    assert!(!text.is_empty() && !text.contains(steers), "{text:?} cannot be shown");
}

/// The value, unless there is an error of one of these kinds.
#[track_caller]
pub fn accepted<T>(outcome: Result<T>, kinds: &[ErrorKind]) -> Option<T> {
    if let Err(error) = &outcome {
        assert_printable(error.message());
        assert_printable(&error.to_string());
        assert!(kinds.contains(&error.kind()), "expected one of {kinds:?}, but got {error}");
    }
    outcome.ok()
}

/// How a call may end through the fault of its caller or its author.
pub const ENDINGS: &[ErrorKind] = {
    use ErrorKind::*;
    &[
        InvalidArgument,
        NotFound,
        InvalidModule,
        Rejected,
        Failed,
        Panic,
        Trap,
        Misuse,
        LimitExceeded,
        Busy,
        DeadlineExceeded,
    ]
};

/// Runs a call that may loop or sleep, and gives its results.
pub fn run(call: Call) -> Result<Vec<Tensor>> {
    let outputs = call.cpu_time(Duration::from_millis(30)).timeout(Duration::from_secs(2)).run()?;
    let tensors = outputs.into_vec()?.into_iter().map(|handle| handle.fetch());
    tensors.collect::<Result<Vec<_>>>().inspect(|all| all.iter().for_each(assert_well_formed))
}

pub fn assert_well_formed(tensor: &Tensor) {
    let bytes = tensor.as_bytes();
    assert_eq!(bytes.len(), tensor.shape().iter().product::<usize>() * tensor.dtype().size());
    assert!(tensor.dtype() != DType::Bool || bytes.iter().all(|&byte| byte < 2));
}

/// Zeros that fit the parameter and any others of its signature, unless they would be many.
pub fn fitting(param: &Param) -> Option<Tensor> {
    let dtype = DType::ALL.iter().find(|&&dtype| param.dtype.admits(dtype))?;
    let size = |dim: &Dim| match dim {
        Dim::Size(size) => Some(*size as usize),
        _ => (!dim.is_run()).then_some(2),
    };
    let shape: Vec<_> = param.shape.dims().iter().filter_map(size).collect();
    let count = shape.iter().try_fold(1usize, |count, &size| count.checked_mul(size.max(1)))?;
    (count <= 4096).then(|| Tensor::zeros(*dtype, &shape).unwrap())
}

pub fn binary(guest: &Guest) -> Vec<u8> {
    wat::parse_str(guest.text()).unwrap()
}

/// Small, so that inputs reach them, and so that none takes long.
pub fn limits() -> Limits {
    let mut limits = Limits::default();
    (limits.memory, limits.memory_budget, limits.tensor_size) = (32 << 20, 128 << 20, 16 << 20);
    (limits.handles, limits.call_depth, limits.concurrent_calls) = (4096, 3, 4);
    (limits.log_size, limits.cache_memory) = (4096, 16 << 20);
    limits
}

/// Guests get no folder, and nothing that they compile to is kept on disk.
pub fn settings() -> ContextBuilder {
    Context::builder().no_cache().devices(2).threads(2).limits(limits())
}

/// A context that lasts through all inputs.
pub struct Rig {
    pub context: Context,
    same: Function,
    memory_at_start: u64,
}

impl Rig {
    pub fn new(settings: ContextBuilder) -> Self {
        let context = settings.build().unwrap();
        let same = context.register(Guest::new().text()).unwrap().function("same").unwrap();
        let rig = Self { context, same, memory_at_start: 0 };
        rig.assert_working();
        Self { memory_at_start: rig.context.memory_used(), ..rig }
    }

    fn assert_working(&self) {
        let x = Tensor::from_slice(&[3], &[1i64, -2, 3]).unwrap();
        let y = self.same.call().arg(&x).run().and_then(|outputs| outputs.into_one()?.fetch());
        assert_eq!(y.unwrap(), x);
    }

    /// For when all that an input made has been dropped or removed.
    pub fn assert_unharmed(&self) {
        let _unread: Option<Error> = self.context.sync().err();
        self.assert_working();
        let is_back = || self.context.memory_used() <= self.memory_at_start;
        eventually("the budget is back at its start", is_back);
    }
}
