//! An ONNX file: loaded in the sandbox, and if that succeeds called. The loader is a guest, so the
//! fuzzer is guided only by what the host makes of its answers.

use std::{fs, sync::LazyLock};

use tensorpen::{Context, ErrorKind::*};
use tensorpen_tests::{cache_dir, reference, scratch};

use crate::rig::{accepted, fitting, limits, run};

static CONTEXT: LazyLock<Context> = LazyLock::new(|| {
    let mut limits = limits();
    (limits.memory, limits.memory_budget, limits.cache_memory) = (64 << 20, 512 << 20, 256 << 20);
    // The first call compiles the loader, which this does not count.
    limits.cpu_time = std::time::Duration::from_secs(2);
    Context::builder().cache_dir(cache_dir()).limits(limits).build().unwrap()
});

pub fn seeds() -> Vec<Vec<u8>> {
    let folder = scratch();
    assert!(reference("fuzz_models.py").arg(folder.path()).status().unwrap().success());
    let mut files: Vec<_> =
        fs::read_dir(&folder).unwrap().map(|file| file.unwrap().path()).collect();
    files.sort();
    files.iter().map(|file| fs::read(file).unwrap()).collect()
}

/// A guest's panic harms nobody, but this guest is ours, and must say what is wrong with a file.
pub fn check(input: &[u8]) -> bool {
    let loaded = CONTEXT.load_bytes(input, &[]);
    let Some(model) = accepted(loaded, &[InvalidFile, NotFound, Unsupported, LimitExceeded]) else {
        return false;
    };
    let inputs = model.signature().params.iter().filter_map(fitting);
    let call = inputs.fold(model.call().fresh(), |call, input| call.arg(input));
    // A model may declare other results than it has, which is a misuse.
    let endings = [InvalidArgument, Rejected, Failed, Misuse, LimitExceeded, DeadlineExceeded];
    accepted(run(call), &endings).is_some()
}
