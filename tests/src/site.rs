//! Where a test's calls run, so that one test body serves for local and remote devices.

use std::{
    io::{BufRead, BufReader},
    path::PathBuf,
    process::{Child, Command, Stdio},
};

use tensorpen::{Call, Context, ContextBuilder, Function, Limits, Tensor, TensorHandle, Variable};

use crate::{Proxy, Run, cache_dir, tensorpen};

/// A `tensorpen worker` process on a free loopback port. It is killed on drop.
pub struct WorkerProcess {
    pub address: String,
    pub child: Child,
    flags: Vec<String>,
}

impl WorkerProcess {
    pub fn start(flags: &[String]) -> Self {
        Self::start_at("127.0.0.1:0", flags)
    }

    pub fn start_at(address: &str, flags: &[String]) -> Self {
        let mut worker = Self::of(tensorpen().args(["worker", "--listen", address]).args(flags));
        worker.flags = flags.to_vec();
        worker
    }

    /// Runs a command that starts a worker.
    pub fn of(command: &mut Command) -> Self {
        let mut child = command.stdout(Stdio::piped()).spawn().expect("the worker starts");
        let mut line = String::new();
        let stdout = child.stdout.as_mut().expect("stdout is piped");
        BufReader::new(stdout).read_line(&mut line).expect("the worker prints");
        let address = line.trim().strip_prefix("listening on ").expect("the worker listens");
        Self { address: address.to_owned(), child, flags: Vec::new() }
    }

    /// One more with the same flags.
    pub fn another(&self) -> Self {
        Self::start(&self.flags)
    }

    /// The bytes of its resident memory.
    pub fn resident_bytes(&self) -> u64 {
        resident_bytes(self.child.id())
    }
}

/// The bytes of a live process's resident memory.
pub fn resident_bytes(process: u32) -> u64 {
    let status = std::fs::read_to_string(format!("/proc/{process}/status"));
    let status = status.expect("the process lives");
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:"));
    let kib = line.and_then(|line| line.trim().strip_suffix(" kB")?.parse::<u64>().ok());
    kib.expect("the process has memory") << 10
}

/// Sends the signal of this name, such as `STOP`.
pub fn signal(child: &Child, name: &str) {
    Command::new("sh").arg("-c").arg(format!("kill -{name} {}", child.id())).succeeds();
}

impl Drop for WorkerProcess {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// The devices are those of the test's own process.
    Local,
    /// The devices are those of one worker process.
    Worker,
    /// Each device is a worker process.
    Cluster,
}

/// The settings that the client and the workers must both be given.
#[derive(Clone)]
pub struct Setup {
    place: Place,
    devices: usize,
    limits: Limits,
    builder: ContextBuilder,
    flags: Vec<String>,
    is_proxied: bool,
    each_with: usize,
}

impl Place {
    pub fn setup(self) -> Setup {
        let builder = Context::builder().cache_dir(cache_dir());
        let (limits, flags) = (Limits::default(), Vec::new());
        Setup { place: self, devices: 1, limits, builder, flags, is_proxied: false, each_with: 1 }
    }

    /// One device and the default settings.
    pub fn site(self) -> Site {
        self.setup().start()
    }
}

impl Setup {
    /// A flag of the workers alone.
    pub fn flag(mut self, name: &str, value: impl ToString) -> Self {
        self.flags.extend([name.to_owned(), value.to_string()]);
        self
    }

    pub fn devices(self, devices: usize) -> Self {
        Self { devices, ..self }
    }

    /// Gives each worker of a cluster this many devices.
    pub fn each_with(self, devices: usize) -> Self {
        Self { each_with: devices, ..self }
    }

    /// Puts a proxy before each worker. Its peers go through that too.
    pub fn proxied(self) -> Self {
        Self { is_proxied: true, ..self }
    }

    pub fn limit(mut self, name: &str, value: &str) -> Self {
        self.limits.set(name, value).expect("the limit exists");
        self.flag("--limit", format!("{name}={value}"))
    }

    pub fn threads(self, threads: usize) -> Self {
        self.client(|builder| builder.threads(threads)).flag("--threads", threads)
    }

    pub fn native_matmul(mut self) -> Self {
        self.flags.push("--native-matmul".to_owned());
        self.client(|builder| builder.native_matmul(true))
    }

    pub fn dir(self, path: impl Into<PathBuf>, writable: bool) -> Self {
        let (path, flag) = (path.into(), if writable { "--writable-dir" } else { "--dir" });
        let grant = if writable { ContextBuilder::writable_dir } else { ContextBuilder::dir };
        self.flag(flag, path.display()).client(|builder| grant(builder, path))
    }

    /// Settings of the test's own context, such as `asynchronous`.
    pub fn client(self, change: impl FnOnce(ContextBuilder) -> ContextBuilder) -> Self {
        Self { builder: change(self.builder), ..self }
    }

    pub fn start(self) -> Site {
        let (place, (processes, each)) = (
            self.place,
            match self.place {
                Place::Local => (0, 0),
                Place::Worker => (1, self.devices),
                Place::Cluster => (self.devices, self.each_with),
            },
        );
        let local = if place == Place::Local { self.devices } else { 1 };
        let Self { builder, limits, flags, is_proxied, .. } = self.flag("--devices", each);
        let workers: Vec<_> = (0..processes).map(|_| WorkerProcess::start(&flags)).collect();
        let proxied = workers.iter().filter(|_| is_proxied);
        let proxies: Vec<_> = proxied.map(|worker| Proxy::to(&worker.address)).collect();
        let builder = builder.limits(limits).devices(local).workers(addresses(&proxies, &workers));
        Site { context: builder.build().expect("the context is made"), proxies, workers, place }
    }
}

fn addresses<'a>(proxies: &'a [Proxy], workers: &'a [WorkerProcess]) -> Vec<&'a String> {
    let direct = workers.iter().map(|worker| &worker.address).skip(proxies.len());
    proxies.iter().map(|proxy| &proxy.address).chain(direct).collect()
}

pub struct Site {
    pub context: Context,
    pub proxies: Vec<Proxy>,
    pub workers: Vec<WorkerProcess>,
    pub place: Place,
}

impl Site {
    /// Another context on the same workers, with the default settings.
    pub fn neighbour(&self) -> Self {
        let builder = Context::builder().cache_dir(cache_dir());
        let context = builder.workers(addresses(&self.proxies, &self.workers)).build();
        let context = context.expect("the context is made");
        Self { context, proxies: Vec::new(), workers: Vec::new(), place: self.place }
    }

    /// Kills a worker, and starts another behind its proxy.
    pub fn restart(&mut self, index: usize) {
        let worker = self.workers[index].another();
        self.proxies[index].retarget(&worker.address);
        self.workers[index] = worker;
    }

    /// The full name of a device under test. A remote site's context also has a local device.
    pub fn device(&self, index: usize) -> String {
        self.context.devices()[index + usize::from(self.place != Place::Local)].to_string()
    }

    /// A call on device 0.
    pub fn call(&self, function: &Function) -> Call {
        function.call().device(&self.device(0))
    }

    /// A handle on device 0.
    pub fn tensor(&self, tensor: Tensor) -> TensorHandle {
        self.context.tensor_on(tensor, &self.device(0)).expect("the tensor is stored")
    }

    /// A variable on device 0.
    pub fn variable(&self, tensor: Tensor) -> Variable {
        self.context.variable_on(tensor, &self.device(0)).expect("the variable is made")
    }
}

/// Makes a test of each `fn NAME(place: Place)` for each place: `at_places!([Local, Worker]: a, b)`.
#[macro_export]
macro_rules! at_places {
    ($places:tt: $($test:ident),+ $(,)?) => { $($crate::at_places!(@one $places $test);)+ };
    (@one [$($place:ident),+] $test:ident) => {
        #[allow(non_snake_case)]
        mod $test {
            $(#[test] fn $place() { super::$test($crate::Place::$place) })+
        }
    };
}
