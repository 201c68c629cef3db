//! A TCP proxy in front of a worker, which counts what passes, and cuts, stalls and delays it.

use std::{
    io::{Read, Write},
    net::{Shutdown, TcpListener, TcpStream},
    sync::{
        Arc, Condvar, Mutex, MutexGuard,
        atomic::{AtomicBool, Ordering::Relaxed},
        mpsc::{self, Receiver, SyncSender},
    },
    thread,
    time::{Duration, Instant},
};

const PIECE: usize = 64 << 10;
/// Beyond this many pieces under way, the sender feels the stall.
const BACKLOG: usize = 256;
const LONGEST_SEEDED_STALL_MS: u64 = 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Way {
    /// To the worker.
    Up,
    /// From the worker.
    Down,
}

/// What has passed since the last [`Proxy::take_traffic`].
#[derive(Clone, Copy, Debug, Default)]
pub struct Traffic {
    pub up: u64,
    pub down: u64,
    /// The connections that the proxy broke.
    pub cuts: u64,
    /// The longest chain of bytes that went up and came down, each after the last had arrived.
    /// It tells what waited for what only under a [delay](Proxy::delay).
    pub round_trips: u64,
}

/// It stops listening, and breaks its connections, on drop.
pub struct Proxy {
    pub address: String,
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    target: String,
    is_dropped: bool,
    is_refusing: bool,
    delay: Duration,
    links: Vec<Arc<Link>>,
    lanes: [Lane; 2],
    seeded: Option<Seeded>,
    traffic: Traffic,
    /// Counts the calls of `take_traffic`, so that earlier bytes extend no later chain.
    period: u64,
}

/// One direction of all connections together.
#[derive(Default)]
struct Lane {
    is_stalled: bool,
    /// What happens when that many more bytes have passed.
    planned: Option<(u64, Fault)>,
    /// The longest chain that has arrived this way.
    depth: u64,
}

#[derive(Clone, Copy)]
enum Fault {
    Cut,
    Pause(Duration),
    /// Holds bytes back for a while and then loses them, though their sender saw them go.
    PauseThenCut(Duration),
    Stall,
}

struct Seeded {
    rng: fastrand::Rng,
    mean_gap: u64,
}

impl Seeded {
    fn next(&mut self) -> (u64, Fault) {
        let pause = Duration::from_millis(self.rng.u64(..=LONGEST_SEEDED_STALL_MS));
        let fault = [Fault::Cut, Fault::Pause(pause), Fault::PauseThenCut(pause)];
        (self.rng.u64(1..=2 * self.mean_gap), fault[self.rng.usize(..fault.len())])
    }
}

struct Link {
    caller: TcpStream,
    worker: TcpStream,
    is_closed: AtomicBool,
}

impl Link {
    /// Whether it was open.
    fn close(&self) -> bool {
        let was_open = !self.is_closed.swap(true, Relaxed);
        for stream in [&self.caller, &self.worker] {
            let _ = stream.shutdown(Shutdown::Both);
        }
        was_open
    }
}

struct Piece {
    bytes: Vec<u8>,
    due: Instant,
    period: u64,
    depth: u64,
}

impl Proxy {
    pub fn to(target: &str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").expect("loopback has a free port");
        let address = listener.local_addr().expect("it is bound").to_string();
        let proxy = Self { address, shared: Arc::default() };
        proxy.retarget(target);
        let shared = proxy.shared.clone();
        thread::spawn(move || shared.accept(&listener));
        proxy
    }

    fn change(&self, change: impl FnOnce(&mut State)) {
        change(&mut self.shared.lock());
        self.shared.changed.notify_all();
    }

    /// Sends new connections to another address.
    pub fn retarget(&self, target: &str) {
        self.change(|state| state.target = target.to_owned());
    }

    /// Makes each byte take this long, each way. The bandwidth stays.
    pub fn delay(&self, delay: Duration) {
        self.change(|state| state.delay = delay);
    }

    /// Breaks every connection, and loses the bytes under way.
    pub fn cut(&self) {
        self.change(State::cut_all);
    }

    /// Breaks every connection, and each new one until [`heal`](Self::heal).
    pub fn go_down(&self) {
        self.change(|state| {
            state.is_refusing = true;
            state.cut_all();
        });
    }

    /// Holds back what goes this way.
    pub fn stall(&self, way: Way) {
        self.change(|state| state.lanes[way as usize].is_stalled = true);
    }

    /// Stalls this way once that many more bytes have passed.
    pub fn stall_after(&self, way: Way, bytes: u64) {
        self.change(|state| state.lanes[way as usize].planned = Some((bytes, Fault::Stall)));
    }

    pub fn resume(&self, way: Way) {
        self.change(|state| state.lanes[way as usize].is_stalled = false);
    }

    pub fn is_stalled(&self, way: Way) -> bool {
        self.shared.lock().lanes[way as usize].is_stalled
    }

    /// Breaks the connection that carries the last of that many more bytes.
    pub fn cut_after(&self, way: Way, bytes: u64) {
        self.change(|state| state.lanes[way as usize].planned = Some((bytes, Fault::Cut)));
    }

    /// Cuts and stalls connections at seeded points, `mean_gap` bytes apart in each direction.
    pub fn misbehave(&self, seed: u64, mean_gap: u64) {
        let mut seeded = Seeded { rng: fastrand::Rng::with_seed(seed), mean_gap };
        self.change(|state| {
            state.lanes.iter_mut().for_each(|lane| lane.planned = Some(seeded.next()));
            state.seeded = Some(seeded);
        });
    }

    /// Ends every fault and the delay.
    pub fn heal(&self) {
        self.change(|state| {
            (state.is_refusing, state.delay, state.seeded) = (false, Duration::ZERO, None);
            state.lanes.iter_mut().for_each(|lane| (lane.is_stalled, lane.planned) = (false, None));
        });
    }

    pub fn traffic(&self) -> Traffic {
        self.shared.lock().traffic
    }

    /// Gives the counts, and starts them again.
    pub fn take_traffic(&self) -> Traffic {
        let mut state = self.shared.lock();
        state.period += 1;
        state.lanes.iter_mut().for_each(|lane| lane.depth = 0);
        std::mem::take(&mut state.traffic)
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.change(|state| {
            state.is_dropped = true;
            state.cut_all();
        });
        // This wakes the thread that accepts.
        let _ = TcpStream::connect(&self.address);
    }
}

impl State {
    fn cut_all(&mut self) {
        self.traffic.cuts += self.links.drain(..).filter(|link| link.close()).count() as u64;
    }

    /// Counts as many of the bytes as pass before the next fault, and gives both.
    fn admit(&mut self, way: Way, piece: &Piece, len: usize) -> (usize, Option<Fault>) {
        let lane = &mut self.lanes[way as usize];
        let (len, fault) = match &mut lane.planned {
            Some((left, fault)) if *left <= len as u64 => (*left as usize, Some(*fault)),
            Some((left, _)) => {
                *left -= len as u64;
                (len, None)
            }
            None => (len, None),
        };
        if let Some(fault) = fault {
            lane.planned = self.seeded.as_mut().map(Seeded::next);
            lane.is_stalled = matches!(fault, Fault::Stall);
        }
        if piece.period == self.period {
            lane.depth = lane.depth.max(piece.depth);
        }
        match way {
            Way::Up => self.traffic.up += len as u64,
            Way::Down => {
                self.traffic.down += len as u64;
                self.traffic.round_trips = lane.depth;
            }
        }
        (len, fault)
    }
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("no thread of the proxy panics")
    }

    fn accept(self: Arc<Self>, listener: &TcpListener) {
        for caller in listener.incoming().flatten() {
            let mut state = self.lock();
            if state.is_dropped {
                return;
            }
            let worker = (!state.is_refusing).then(|| TcpStream::connect(&state.target));
            let Some(Ok(worker)) = worker else { continue };
            let _ = (caller.set_nodelay(true), worker.set_nodelay(true));
            let link = Arc::new(Link { caller, worker, is_closed: AtomicBool::new(false) });
            state.links.retain(|link| !link.is_closed.load(Relaxed));
            state.links.push(link.clone());
            for way in [Way::Up, Way::Down] {
                let (sender, receiver) = mpsc::sync_channel(BACKLOG);
                let (reading, writing) =
                    ((self.clone(), link.clone()), (self.clone(), link.clone()));
                thread::spawn(move || reading.0.read(&reading.1, way, &sender));
                thread::spawn(move || {
                    writing.0.write(&writing.1, way, &receiver);
                    writing.1.close();
                    let _state = writing.0.lock();
                    writing.0.changed.notify_all();
                });
            }
        }
    }

    fn read(&self, link: &Link, way: Way, pieces: &SyncSender<Piece>) {
        let mut source = if way == Way::Up { &link.caller } else { &link.worker };
        let mut buffer = vec![0; PIECE];
        while let Ok(len @ 1..) = source.read(&mut buffer) {
            let state = self.lock();
            let depth = match way {
                Way::Up => state.lanes[Way::Down as usize].depth + 1,
                Way::Down => state.lanes[Way::Up as usize].depth,
            };
            let (due, period) = (Instant::now() + state.delay, state.period);
            drop(state);
            if pieces.send(Piece { bytes: buffer[..len].to_vec(), due, period, depth }).is_err() {
                return;
            }
        }
    }

    /// Returns when the connection is to end.
    fn write(&self, link: &Link, way: Way, pieces: &Receiver<Piece>) -> Option<()> {
        let mut sink = if way == Way::Up { &link.worker } else { &link.caller };
        let is_open = || !link.is_closed.load(Relaxed);
        for piece in pieces {
            thread::sleep(piece.due.saturating_duration_since(Instant::now()));
            let mut rest = &piece.bytes[..];
            while !rest.is_empty() {
                let is_held = |state: &mut State| state.lanes[way as usize].is_stalled && is_open();
                let mut state = self.changed.wait_while(self.lock(), is_held).ok()?;
                let (len, fault) = is_open().then(|| state.admit(way, &piece, rest.len()))?;
                drop(state);
                sink.write_all(rest.split_off(..len)?).ok()?;
                if let Some(Fault::Pause(time) | Fault::PauseThenCut(time)) = fault {
                    thread::sleep(time);
                }
                if let Some(Fault::Cut | Fault::PauseThenCut(_)) = fault {
                    self.lock().traffic.cuts += 1;
                    return None;
                }
            }
        }
        None
    }
}
