//! A short run of each target, on its seeds and on the same changes of them each time.

use std::{
    io::Write,
    panic,
    process::{Command, Stdio},
    sync::{
        Mutex, Once,
        mpsc::{self, RecvTimeoutError},
    },
    thread,
    time::Duration,
};

use fastrand::Rng;
use tensorpen_fuzz_targets::target;
use tensorpen_tests::target_dir;

/// Longer than any target waits, and than a first compile takes.
const HANG: Duration = Duration::from_secs(400);

/// The host catches the panics of its own threads, so they are noted here.
static PANICS: Mutex<Vec<String>> = Mutex::new(Vec::new());

macro_rules! seeded {
    ($($name:ident: $changed:literal changed, $deep:literal deep;)*) => {$(
        #[test]
        fn $name() {
            assert_survives(stringify!($name), inputs(stringify!($name), $changed), $deep);
        }
    )*};
}

// How many changed seeds follow the seeds, and how many of all must get past the checks.
seeded! {
    configs: 3000 changed, 100 deep;
    device_names: 10000 changed, 300 deep;
    host_calls: 300 changed, 20 deep;
    manifests: 100 changed, 20 deep;
    models: 300 changed, 7 deep;
    modules: 1000 changed, 20 deep;
    requests: 50 changed, 50 deep;
    signatures: 2000 changed, 50 deep;
    tensor_files: 1000 changed, 50 deep;
}

#[test]
fn smith() {
    let generator = target_dir().join("debug/tensorpen-smith");
    let module = |seed: Vec<u8>| {
        let child = Command::new(&generator).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
        let mut child = child.expect("tests/run.sh has built the generator");
        child.stdin.take().unwrap().write_all(&seed).unwrap();
        let output = child.wait_with_output().unwrap();
        assert!(output.status.success());
        output.stdout
    };
    assert_survives("smith", inputs("smith", 0).into_iter().map(module).collect(), 50);
}

fn inputs(name: &str, changed: usize) -> Vec<Vec<u8>> {
    let (seeds, mut random) = ((target(name).seeds)(), Rng::with_seed(1));
    let changed: Vec<_> = (0..changed).map(|_| change(&seeds, &mut random)).collect();
    [seeds, changed].concat()
}

fn change(seeds: &[Vec<u8>], random: &mut Rng) -> Vec<u8> {
    let mut input = random.choice(seeds).unwrap().clone();
    for _ in 0..random.usize(1..3) {
        let other = random.choice(seeds).unwrap();
        let piece = other.iter().skip(random.usize(..=other.len())).take(random.usize(1..9));
        let at = random.usize(..=input.len());
        let (removed, added) = match random.u8(..5) {
            0 => (random.usize(1..9), Vec::new()),
            1 => (0, piece.copied().collect()),
            2 => (piece.len(), piece.copied().collect()),
            3 => (1, vec![random.u8(..)]),
            _ => (1, input.get(at).map(|byte| byte ^ 1 << random.u8(..8)).into_iter().collect()),
        };
        input.splice(at..input.len().min(at + removed), added);
    }
    input
}

fn assert_survives(name: &str, inputs: Vec<Vec<u8>>, least_deep: usize) {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            PANICS.lock().unwrap().push(panic.to_string());
            report(panic);
        }));
    });
    let (check, queue, (sender, verdicts)) = (target(name).check, inputs.clone(), mpsc::channel());
    thread::spawn(move || queue.iter().try_for_each(|input| sender.send(check(input))));
    let mut deep = 0;
    for input in &inputs {
        match verdicts.recv_timeout(HANG) {
            Ok(is_deep) => deep += usize::from(is_deep),
            Err(RecvTimeoutError::Timeout) => panic!("b\"{}\" hangs", input.escape_ascii()),
            Err(RecvTimeoutError::Disconnected) => panic!("b\"{}\" fails", input.escape_ascii()),
        }
    }
    println!("{name}: {deep} of {} inputs got past the checks", inputs.len());
    let panics = PANICS.lock().unwrap().first().cloned();
    assert_eq!(panics, None, "a thread has panicked, in this test or another");
    assert!(deep >= least_deep, "only {deep} inputs got past the checks");
}
