use std::{
    fs::{self, File},
    io::{BufRead, BufReader, Read, Write},
    net::TcpStream,
    path::PathBuf,
    process::{Child, Command, Stdio},
};

use serde_json::Value;
use tempfile::TempDir;
use tensorpen::{Call, Context, ContextBuilder, Function, Result, TenantStatus};
use tensorpen_tests::{Run, cache_dir, guest, scratch, signal, tensorpen};

use crate::expect::{Yields, constant_module, eventually, int};

pub const ANN: &str = "secret-of-ann-0123456789";
pub const BOB: &str = "secret-of-bob-0123456789";
pub const OPS: &str = "secret-of-ops-0123456789";
pub const FIRST: &str = "/job:worker/task:0";
/// More can be put after it, to go into the table of `ann`.
pub const TENANTS: &str = "
[tenants.ops]
token_file = 'ops.token'
operator = true
[tenants.bob]
token_file = 'bob.token'
[tenants.ann]
token_file = 'ann.token'
";

/// A scratch folder with an operator's files.
pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Self {
        let folder = Self(scratch());
        for (name, token) in [("ann", ANN), ("bob", BOB), ("ops", OPS)] {
            folder.write(&format!("{name}.token"), format!("{token}\n"));
        }
        fs::create_dir(folder.path("gates")).unwrap();
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.path(name), content).unwrap();
    }

    /// `tensorpen` with these arguments, which spaces separate.
    pub fn command(&self, args: &str) -> Command {
        let mut command = tensorpen();
        command.current_dir(&self.0).args(args.split_whitespace());
        command
    }

    #[track_caller]
    pub fn fails(&self, args: &str, facts: &[&str]) -> String {
        let stderr = self.command(args).exits_with(1).stderr;
        facts.iter().for_each(|fact| assert!(stderr.contains(fact), "{fact:?} is not in {stderr}"));
        stderr
    }

    /// Writes `NAME.pem` and `NAME.key`. `options` go to `openssl req`.
    pub fn certify(&self, name: &str, options: &str) {
        let args = format!(
            "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN={name} \
             -out {name}.pem -keyout {name}.key {options}"
        );
        Command::new("openssl").current_dir(&self.0).args(args.split_whitespace()).succeeds();
    }

    /// A certificate for 127.0.0.1, signed by an authority that `certify` has made.
    pub fn issue(&self, name: &str, ca: &str) {
        self.certify(name, &format!("-CA {ca}.pem -CAkey {ca}.key {LEAF}=IP:127.0.0.1"));
    }

    /// A worker that reads this text as `worker.toml`, and lets guests write to `gates`.
    pub fn worker(&self, config: &str) -> Running {
        self.write("worker.toml", config);
        self.start("--config worker.toml --writable-dir", Some(self.path("gates")))
    }

    pub fn worker_with(&self, flags: &str) -> Running {
        self.start(flags, None)
    }

    fn start(&self, flags: &str, last: Option<PathBuf>) -> Running {
        let mut command = self.command(&format!("{WORKER} {flags}"));
        Running::start(command.args(last))
    }

    /// Starts a call that gives 7 once `open` is called, and waits until its guest is running.
    pub fn hold(&self, step: &Function, gate: &str) -> tensorpen::Outputs {
        let outputs = self.gated(step, gate).start().unwrap();
        self.wait_until_reached(gate);
        outputs
    }

    pub fn gated(&self, step: &Function, gate: &str) -> Call {
        step.call().device(FIRST).arg(int(7)).attr("script", self.gate(gate))
    }

    pub fn gate(&self, gate: &str) -> String {
        format!("gate {}", self.path("gates").join(gate).display())
    }

    #[track_caller]
    pub fn wait_until_reached(&self, gate: &str) {
        let reached = self.path(&format!("gates/{gate}.reached"));
        eventually("a guest reaches the gate", || reached.exists());
    }

    pub fn open(&self, gate: &str) {
        self.write(&format!("gates/{gate}"), "");
    }
}

pub const LEAF: &str = "-addext basicConstraints=CA:FALSE -addext subjectAltName";
pub const WORKER: &str = "worker --listen 127.0.0.1:0 --metrics 0 --log debug --log-format json";

/// A worker process whose log is kept. It is killed on drop.
pub struct Running {
    pub child: Child,
    pub address: String,
    pub metrics: String,
    log: TempDir,
}

impl Running {
    pub fn start(command: &mut Command) -> Self {
        let log = scratch();
        command.stderr(File::create(log.path().join("log")).unwrap());
        Self::launch(command, log)
    }

    /// Its log goes to a pipe that nobody reads.
    pub fn start_unheard(command: &mut Command) -> Self {
        Self::launch(command.stderr(Stdio::piped()), scratch())
    }

    fn launch(command: &mut Command, log: TempDir) -> Self {
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
        let mut worker = Self { child, log, address: String::new(), metrics: String::new() };
        let mut after = |prefix: &str| {
            let line = lines.next().unwrap_or_else(|| panic!("it ended: {}", worker.log_text()));
            line.unwrap().strip_prefix(prefix).unwrap().trim_end_matches("/metrics").to_owned()
        };
        (worker.address, worker.metrics) = (after("listening on "), after("metrics on http://"));
        worker
    }

    pub fn log_text(&self) -> String {
        fs::read_to_string(self.log.path().join("log")).unwrap()
    }

    /// The whole lines with this message.
    pub fn logged(&self, message: &str) -> Vec<Value> {
        let text = self.log_text();
        let lines = text.split_inclusive('\n').filter(|line| line.ends_with('\n'));
        let events = lines.map(|line| serde_json::from_str::<Value>(line).expect(line));
        events.filter(|event| event["message"].as_str().unwrap().starts_with(message)).collect()
    }

    /// Sends SIGHUP, and waits for the message that must come of it.
    #[track_caller]
    pub fn hang_up(&self, message: &str) {
        let before = self.logged(message).len();
        signal(&self.child, "HUP");
        eventually(message, || self.logged(message).len() > before);
    }

    /// Sends SIGTERM, and waits until it has ended well.
    #[track_caller]
    pub fn stop(&mut self) {
        signal(&self.child, "TERM");
        self.wait();
    }

    #[track_caller]
    pub fn wait(&mut self) {
        eventually("the worker ends", || self.child.try_wait().unwrap().is_some());
        assert!(self.child.wait().unwrap().success());
    }

    pub fn connect(&self, token: &str) -> Result<Context> {
        client(token).workers([&self.address]).build()
    }

    /// What the worker tells this token's tenant about itself.
    pub fn tenant(&self, token: &str) -> TenantStatus {
        let mut tenants = client(token).worker_status(&self.address).unwrap().tenants;
        assert_eq!(tenants.len(), 1, "{tenants:?}");
        tenants.remove(0)
    }

    pub fn held(&self, token: &str, quota: &str) -> u64 {
        self.tenant(token).held[quota]
    }

    pub fn http_get(&self, path: &str) -> String {
        let (mut socket, mut page) = (TcpStream::connect(&self.metrics).unwrap(), String::new());
        write!(socket, "GET {path} HTTP/1.1\r\nHost: worker\r\n\r\n").unwrap();
        socket.read_to_string(&mut page).unwrap();
        page
    }

    /// The value of a series, named as the page writes it but without `tensorpen_`.
    pub fn metric(&self, series: &str) -> f64 {
        let (page, start) = (self.http_get("/metrics"), format!("tensorpen_{series} "));
        page.lines().find_map(|line| line.strip_prefix(&start)).map_or(0.0, |n| n.parse().unwrap())
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}

pub fn client(token: &str) -> ContextBuilder {
    Context::builder().cache_dir(cache_dir()).token(token)
}

/// A function of `guest-probe`.
pub fn probe(context: &Context, name: &str) -> Function {
    context.register_file(guest("guest-probe")).unwrap().function(name).unwrap()
}

/// A function that gives `value`, in a small module of its own.
pub fn constant(context: &Context, value: i64) -> Function {
    context.register(constant_module("constant", value)).unwrap().function("constant").unwrap()
}

/// The context must be able to run a function on its first worker.
#[track_caller]
pub fn works(context: &Context) {
    assert_eq!(constant(context, 5).call().device(FIRST).int(), 5);
}

pub fn block_on<T>(work: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(work)
}

/// A request with this token.
pub fn signed<T>(token: &str, message: T) -> tonic::Request<T> {
    let mut request = tonic::Request::new(message);
    request.metadata_mut().insert("authorization", format!("Bearer {token}").parse().unwrap());
    request
}

pub async fn channel(address: &str) -> tonic::transport::Channel {
    let endpoint = tonic::transport::Endpoint::from_shared(format!("http://{address}"));
    endpoint.unwrap().connect().await.unwrap()
}

/// Whether gRPC's health check, without a token or TLS, says that it serves.
pub fn is_healthy(address: &str) -> bool {
    block_on(async {
        let ask = tonic::Request::new(tokio_stream::once(Default::default()));
        let path = "/grpc.health.v1.Health/Check";
        let answer = tensorpen_tests::grpc::call(channel(address).await, path, ask).await;
        // Field 1 is the status, and 1 is SERVING.
        answer.unwrap().into_inner().message().await.unwrap().unwrap()[..] == [8, 1]
    })
}
