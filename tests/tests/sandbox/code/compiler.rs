//! Compiling in child processes.

use std::{
    process::Stdio,
    thread,
    time::{Duration, Instant},
};

use tensorpen::{ContextBuilder, ErrorKind::*};
use tensorpen_tests::binary;

use super::*;

/// The real compiler, behind a script that notes each start and then waits to be let through.
pub struct GatedCompiler(TempDir);

impl GatedCompiler {
    pub fn new() -> Self {
        Self(scratch())
    }

    fn builder(&self) -> ContextBuilder {
        let script = r#"echo $$ >> "$0/started"
            while [ -d "$0" ] && [ ! -e "$0/go" ]; do sleep 0.01; done
            exec "$@""#;
        let (home, program) = (self.0.path(), binary());
        let args = ["-c", script, home.to_str().unwrap(), program.to_str().unwrap()];
        Context::builder().cache_dir(home.join("cache")).compiler("sh", &args)
    }

    pub fn context(&self) -> Context {
        self.builder().build().unwrap()
    }

    pub fn started(&self) -> Vec<u32> {
        let ids = fs::read_to_string(self.0.path().join("started")).unwrap_or_default();
        ids.lines().map(|id| id.parse().unwrap()).collect()
    }

    #[track_caller]
    fn await_start(&self) -> u32 {
        eventually("the compiler starts", || !self.started().is_empty());
        self.started()[0]
    }

    pub fn open(&self) {
        fs::write(self.0.path().join("go"), "").unwrap();
    }
}

#[test]
fn a_module_that_runs_away_fails_alone() {
    for (limit, value) in [("compile_timeout", "1s"), ("compile_memory", "64MiB")] {
        let node = Node::start("", &[&format!("--limit={limit}={value}")]);
        let context = node.context();
        call(&context, &runaway()).fails(LimitExceeded, &[&format!("`{limit}`")]);
        eventually("the compiler is gone", || node.compilers().is_empty());
        assert!(compiles(&context, &module(1), 1));
        assert_eq!(fs::read_dir(node.cache()).unwrap().count(), 2, "a secret and one entry");
    }
}

#[test]
fn a_huge_function_under_a_short_cap_leaves_no_child() {
    let (gate, mut limits) = (GatedCompiler::new(), tensorpen::Limits::default());
    gate.open();
    limits.compile_timeout = Duration::from_millis(100);
    let hasty = gate.builder().limits(limits).build().unwrap();
    let huge = hasty.register(loops(0, 20_000).text()).unwrap().function("f").unwrap();
    // On a busy machine the cap can pass before the child has noted its start.
    eventually("a compiler starts", || {
        huge.call().fails(LimitExceeded, &["100ms", "`compile_timeout`"]);
        !gate.started().is_empty()
    });
    eventually("it is gone", || gate.started().into_iter().all(|id| process_state(id).is_none()));
    assert!(compiles(&gate.context(), &module(1), 1));
}

#[test]
fn running_out_of_time_is_not_remembered() {
    let (gate, mut limits) = (GatedCompiler::new(), tensorpen::Limits::default());
    limits.compile_timeout = Duration::from_millis(100);
    let hasty = gate.builder().limits(limits).build().unwrap();
    call(&hasty, &module(1)).fails(LimitExceeded, &["100ms", "`compile_timeout`"]);
    gate.open();
    assert!(compiles(&gate.context(), &module(1), 1));
}

#[test]
fn one_waiters_end_does_not_fail_the_others() {
    let gate = GatedCompiler::new();
    let [first, second] = [gate.context(), gate.context()];
    let cancelled = call(&first, &module(1)).start().unwrap();
    gate.await_start();
    let patient = call(&second, &module(1)).start().unwrap();
    // By the time that this has failed, the call before it is waiting too.
    call(&second, &module(1)).timeout(Duration::from_millis(300)).fails(DeadlineExceeded, &[]);
    cancelled.cancel();
    cancelled.fails(Cancelled, &[]);
    drop(first);
    gate.open();
    assert_eq!(patient.ints(), [1]);
    assert_eq!(gate.started().len(), 1);
}

#[test]
fn the_compiler_is_killed_when_the_last_waiter_goes() {
    let gate = GatedCompiler::new();
    let context = gate.context();
    let waiters = [(); 2].map(|()| call(&context, &module(1)).start().unwrap());
    let compiler = gate.await_start();
    waiters.iter().for_each(tensorpen::Outputs::cancel);
    eventually("the compiler is gone", || process_state(compiler).is_none());
    gate.open();
    assert!(compiles(&context, &module(1), 1));
}

#[test]
fn a_tenant_whose_compiles_run_away_leaves_room_for_another() {
    let node = Node::with_tenants("", &["greedy", "modest"], &["--limit=concurrent_compiles=2"]);
    let greedy = [1, 2, 3].map(|n| (node.context_of("greedy"), loops(n, 40_000)));
    let calls = greedy.each_ref().map(|(context, guest)| call(context, guest).start().unwrap());
    eventually("a compiler starts", || !node.compilers().is_empty());
    let first = node.compilers();
    assert!(compiles(&node.context_of("modest"), &module(1), 1));
    eventually("only the first is left", || node.compilers() == first[..1]);
    calls.iter().for_each(tensorpen::Outputs::cancel);
    eventually("the compilers are gone", || node.compilers().is_empty());
}

#[test]
#[cfg_attr(tensorpen_portable, ignore = "it waits for a score that only Linux has")]
fn the_compiler_gets_no_secrets_and_dies_with_its_parent() {
    let home = scratch();
    fs::write(home.path().join("m.wat"), runaway().text()).unwrap();
    let mut command = tensorpen();
    command.current_dir(&home).args(["run", "m.wat:f", "--no-cache"]).stdout(Stdio::null());
    let secrets = ["TENSORPEN_TOKEN", "TENSORPEN_CACHE_KEY", "SOME_PASSWORD"];
    let mut parent = command.envs(secrets.map(|name| (name, KEY))).spawn().unwrap();
    let read = |id: u32, file: &str| fs::read_to_string(format!("/proc/{id}/{file}"));
    // It gives itself this score once it has read the whole module.
    let is_at_work = |id: &u32| read(*id, "oom_score_adj").is_ok_and(|score| score == "1000\n");
    eventually("the compiler starts", || children(parent.id()).iter().any(is_at_work));
    let compiler = children(parent.id())[0];
    let environment = read(compiler, "environ").unwrap();

    let killed = Instant::now();
    parent.kill().unwrap();
    parent.wait().unwrap();
    assert!(environment.contains("PATH=") && !environment.contains(KEY));
    eventually("it is gone", || process_state(compiler).is_none_or(|(state, _)| state == "Z"));
    assert!(killed.elapsed() < Duration::from_secs(3), "it went on compiling");
}

#[test]
fn a_program_that_is_no_compiler_is_named() {
    for (program, args, words) in [
        ("/absent/tensorpen", &[][..], ["/absent/tensorpen", "cannot start"]),
        ("sh", &["-c", "echo no such module >&2; exit 3"], ["status: 3", "no such module"]),
        ("sh", &["-c", "echo Welcome to the cluster"], ["`sh`", "printed something"]),
        ("sh", &["-c", "kill -9 $$"], ["killed", "memory"]),
    ] {
        let folder = scratch();
        let context = Context::builder().cache_dir(folder.path()).compiler(program, args).build();
        call(&context.unwrap(), &padded(1, 200_000)).fails(Io, &words);
    }
}

#[test]
fn processes_with_one_folder_leave_a_compile_to_one_of_them() {
    let gate = GatedCompiler::new();
    let context = gate.context();
    let ours = call(&context, &module(1)).start().unwrap();
    gate.await_start();
    let flags = [
        "--log=error".to_owned(),
        "--cache-dir".to_owned(),
        gate.0.path().join("cache").display().to_string(),
    ];
    let worker = WorkerProcess::start(&flags);
    let remote = Context::builder().workers([&worker.address]).build().unwrap();
    thread::scope(|scope| {
        let theirs = scope.spawn(|| compiles(&remote, &module(1), 1));
        call(&remote, &module(1)).timeout(Duration::from_millis(300)).fails(DeadlineExceeded, &[]);
        gate.open();
        assert!(!theirs.join().unwrap());
    });
    assert!(ours.succeeds().usage.compiled);
}

#[test]
fn a_process_that_is_stuck_on_a_compile_is_not_waited_for() {
    let node = Node::start("", &["--limit=cache_memory=0"]);
    fs::write(node.home.path().join("m.wat"), module(1).text()).unwrap();
    cache_command(&node.cache(), &["warm", "m.wat"]);
    let entry = entry_files(&node.cache()).remove(0);
    fs::remove_file(&entry).unwrap();
    let claim = fs::File::create(entry.with_extension("lock")).unwrap();
    claim.lock().unwrap();
    claim.set_modified(std::time::SystemTime::now() - Duration::from_secs(10)).unwrap();
    let context = node.context();
    assert!(call(&context, &module(1)).timeout(Duration::from_secs(20)).succeeds().usage.compiled);
}
