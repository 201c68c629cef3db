//! Raw TCP and a bare tonic stream, served by a second copy of this program.

use std::{
    env,
    io::{self, BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    process::{self, Child, Command, Stdio},
    thread,
};

use bytes::Bytes;
use tensorpen_tests::grpc;
use tokio::{runtime::Runtime, sync::mpsc};
use tokio_stream::wrappers::UnboundedReceiverStream;
use tonic::{Request, Response, Streaming, codegen::BoxStream, transport::Endpoint};

use crate::Result;

/// The argument that makes this program the server.
pub const SERVE: &str = "--serve-baselines";

fn runtime() -> io::Result<Runtime> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()
}

/// Prints its two addresses, and serves until its input ends.
pub fn serve() -> Result {
    let (tcp, tonic) = (TcpListener::bind("127.0.0.1:0")?, TcpListener::bind("127.0.0.1:0")?);
    println!("{} {}", tcp.local_addr()?, tonic.local_addr()?);
    thread::spawn(|| {
        let _ = io::stdin().read(&mut [0]);
        process::exit(0)
    });
    thread::spawn(move || {
        for stream in tcp.incoming().flatten() {
            thread::spawn(move || answer(stream));
        }
    });
    runtime()?.block_on(grpc::serve(tonic, |_, request| {
        Box::pin(async { Ok(Response::new(Box::pin(request.into_inner()) as BoxStream<_>)) })
    }));
    Ok(())
}

/// Each request gives the bytes that follow it, and the bytes that it wants back.
fn answer(mut stream: TcpStream) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let (mut sizes, mut buffer) = ([0u64; 2], Vec::new());
    loop {
        stream.read_exact(bytemuck::bytes_of_mut(&mut sizes))?;
        let [up, down] = sizes.map(|size| size as usize);
        buffer.resize(buffer.len().max(up).max(down), 1);
        stream.read_exact(&mut buffer[..up])?;
        stream.write_all(&buffer[..down])?;
    }
}

pub struct Baselines {
    child: Child,
    tcp: String,
    tonic: String,
}

impl Baselines {
    pub fn start() -> Result<Self> {
        let mut command = Command::new(env::current_exe()?);
        let mut child = command.arg(SERVE).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let mut line = String::new();
        BufReader::new(child.stdout.take().ok_or("no stdout")?).read_line(&mut line)?;
        let (tcp, tonic) = line.trim().split_once(' ').ok_or("the baselines did not start")?;
        Ok(Self { child, tcp: tcp.to_owned(), tonic: tonic.to_owned() })
    }

    pub fn tcp(&self) -> Result<RawTcp> {
        let stream = TcpStream::connect(&self.tcp)?;
        stream.set_nodelay(true)?;
        Ok(RawTcp { stream, buffer: Vec::new() })
    }

    pub fn stream(&self) -> Result<BareStream> {
        let (runtime, (requests, outgoing)) = (runtime()?, mpsc::unbounded_channel());
        let endpoint = Endpoint::from_shared(format!("http://{}", self.tonic))?.tcp_nodelay(true);
        let channel = runtime.block_on(endpoint.connect())?;
        let request = Request::new(UnboundedReceiverStream::new(outgoing));
        let replies = runtime.block_on(grpc::call(channel, "/bare/Echo", request))?.into_inner();
        Ok(BareStream { requests, replies, runtime })
    }
}

impl Drop for Baselines {
    fn drop(&mut self) {
        // It ends when its input does.
        let _ = self.child.wait();
    }
}

/// Both ends read into memory that is already there.
pub struct RawTcp {
    stream: TcpStream,
    buffer: Vec<u8>,
}

impl RawTcp {
    pub fn exchange(&mut self, up: usize, down: usize) -> Result {
        self.buffer.resize(self.buffer.len().max(up).max(down), 1);
        self.stream.write_all(bytemuck::bytes_of(&[up as u64, down as u64]))?;
        self.stream.write_all(&self.buffer[..up])?;
        Ok(self.stream.read_exact(&mut self.buffer[..down])?)
    }
}

/// Each end is one thread, which is tonic's quickest arrangement.
pub struct BareStream {
    requests: mpsc::UnboundedSender<Bytes>,
    replies: Streaming<Bytes>,
    runtime: Runtime,
}

impl BareStream {
    pub fn echo(&mut self) -> Result<Bytes> {
        self.requests.send(Bytes::from_static(b"scalar"))?;
        Ok(self.runtime.block_on(self.replies.message())?.ok_or("the stream ended")?)
    }
}
