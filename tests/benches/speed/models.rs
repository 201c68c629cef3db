//! Whole ONNX models: their speed, their start and their memory.

use std::{
    fs,
    os::unix::fs::MetadataExt,
    path::PathBuf,
    process::Command,
    time::{Duration, Instant},
};

use tensorpen::{Call, Context, Outputs, TensorHandle, write_tensors};
use tensorpen_tests::{scratch, target_dir, tensorpen};

use crate::{
    Result, builder,
    report::{Target, best_of, each, memory_mib, row},
    runtimes::{self, Input, Runtime, on},
};

/// The argument with which the benchmark measures one model's memory, in a process of its own.
pub const MEASURE: &str = "--measure-memory";
const MIB: f64 = (1 << 20) as f64;
const CALLS_AT_ONCE: usize = 4;

struct Model {
    title: &'static str,
    path: PathBuf,
    inputs: Vec<Input>,
    /// How many times as fast as onnxruntime-web it is to be.
    lead: f64,
}

fn models() -> [Model; 2] {
    let path = |name: &str| target_dir().join(format!("models/{name}.onnx"));
    let tokens = [("input_ids", [1000, 7]), ("attention_mask", [1, 0]), ("token_type_ids", [0, 0])];
    let tokens = tokens.map(|(name, ramp)| Input { name, shape: vec![1, 128], ramp: Some(ramp) });
    let image = vec![Input::floats("x", &[1, 3, 224, 224])];
    [
        Model { title: "MiniLM", path: path("minilm"), inputs: tokens.into(), lead: 1.1 },
        Model { title: "ResNet-18", path: path("resnet18"), inputs: image, lead: 1.25 },
    ]
}

impl Model {
    /// What makes a call of it, with its inputs.
    fn load(&self, context: &Context) -> Result<impl Fn() -> Call + use<>> {
        let function = context.load(&self.path)?;
        let input = |input: &Input| Ok((input.name, context.tensor(input.tensor()?)?));
        let inputs: Vec<_> = self.inputs.iter().map(input).collect::<Result<_>>()?;
        Ok(move || {
            inputs.iter().fold(function.call(), |call, (name, input)| call.named(name, input))
        })
    }

    fn work(&self) -> serde_json::Value {
        runtimes::work("", &self.path, &self.inputs)
    }
}

fn result(call: Call) -> Result<TensorHandle> {
    Ok(call.run()?.into_one()?)
}

/// Calls `report(model, threads, our seconds, (peer, its seconds))` for each model and thread count.
fn race(
    native_matmul: bool,
    peer: fn(usize) -> Result<Runtime>,
    report: fn(&Model, usize, f64, (&str, f64)),
) -> Result {
    for model in models() {
        for threads in [1, 2] {
            let context = builder().threads(threads).native_matmul(native_matmul).build()?;
            let (call, mut peer) = (model.load(&context)?, peer(threads)?);
            peer.open(&model.work(), runtimes::checksum(&result(call())?)?)?;
            let [ours, theirs] =
                best_of(25, [&mut || each(1, || result(call())), &mut || peer.each(1)])?;
            report(&model, threads, ours, (peer.name, theirs));
        }
    }
    Ok(())
}

pub fn sandboxed() -> Result {
    race(false, Runtime::onnxruntime_web, |model, threads, ours, (peer, theirs)| {
        let title = format!("{}, {}", model.title, on(threads));
        row(&title, "ms", ours * 1e3, (peer, theirs * 1e3), Target::AtMost(1.0 / model.lead));
    })
}

pub fn with_native_product() -> Result {
    race(true, Runtime::onnxruntime, |model, threads, ours, (peer, theirs)| {
        let title = format!("{} with the native product, {}", model.title, on(threads));
        row(&title, "ms", ours * 1e3, (peer, theirs * 1e3), Target::AtMost(2.0));
    })
}

pub fn first_result() -> Result {
    let folder = scratch();
    let (inputs, output) = (folder.path().join("inputs.npz"), folder.path().join("output.npy"));
    for model in models() {
        let input = |input: &Input| Ok((input.name.to_owned(), input.tensor()?));
        write_tensors(&inputs, &model.inputs.iter().map(input).collect::<Result<Vec<_>>>()?)?;
        let expected = {
            let context = builder().build()?;
            runtimes::checksum(&result(model.load(&context)?())?)?
        };
        for threads in [1, 2] {
            let mut ours = || {
                let (mut run, start) = (tensorpen(), Instant::now());
                run.arg("run").args([&model.path, &inputs]).arg("-o").arg(&output);
                let ending = run.arg(format!("--threads={threads}")).output()?;
                if !ending.status.success() {
                    return Err(String::from_utf8_lossy(&ending.stderr).into());
                }
                Ok(start.elapsed().as_secs_f64())
            };
            let mut theirs = || Runtime::onnxruntime_web(threads)?.open(&model.work(), expected);
            let [ours, theirs] = best_of(4, [&mut ours, &mut theirs])?;
            let title = format!("{}, load to first result, {}", model.title, on(threads));
            row(&title, "ms", ours * 1e3, ("onnxruntime-web", theirs * 1e3), Target::AtMost(0.5));
        }
    }
    Ok(())
}

/// What the other groups have freed would hide some of the growth.
pub fn memory() -> Result {
    for model in models() {
        if !Command::new(std::env::current_exe()?).args([MEASURE, model.title]).status()?.success()
        {
            return Err(format!("the memory of {} could not be measured", model.title).into());
        }
    }
    Ok(())
}

pub fn measure_memory(title: &str) -> Result {
    let model = models().into_iter().find(|model| model.title == title).ok_or("no such model")?;
    // Compiling takes memory that a warm cache does not.
    tensorpen().arg("inspect").arg(&model.path).output()?;
    let context = builder().build()?;
    let before = held_mib()?;
    let call = model.load(&context)?;
    for _ in 0..3 {
        result(call())?;
    }
    let (one, weights) = (held_mib()? - before, fs::metadata(&model.path)?.len() as f64 / MIB);
    let baseline = ("the weights", weights);
    row(
        &format!("{title}, memory after loading and three calls"),
        "MiB",
        one,
        baseline,
        Target::AtMost(1.5),
    );

    let calls: Vec<_> =
        (0..CALLS_AT_ONCE).map(|_| call().start()).collect::<tensorpen::Result<_>>()?;
    calls.iter().try_for_each(Outputs::wait)?;
    let further = (held_mib()? - before - one) / (CALLS_AT_ONCE - 1) as f64;
    row(
        &format!("{title}, memory of each further call at once"),
        "MiB",
        further,
        baseline,
        Target::AtMost(0.5),
    );
    Ok(())
}

/// The process's own memory, and all of its shared tensors, even pages that no guest has touched.
fn held_mib() -> Result<f64> {
    // Sandboxes that are being dropped are gone by then.
    std::thread::sleep(Duration::from_millis(100));
    let field = |name| memory_mib("/proc/self/smaps_rollup", name);
    let mut held = field("Pss")? - field("Pss_Shmem")?;
    for entry in fs::read_dir("/proc/self/fd")? {
        let path = entry?.path();
        if fs::read_link(&path).is_ok_and(|file| file.to_string_lossy().starts_with("/memfd:")) {
            held += fs::metadata(path)?.blocks() as f64 * 512.0 / MIB;
        }
    }
    Ok(held)
}
