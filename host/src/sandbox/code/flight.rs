//! One search for code that is not in memory.

use std::{
    pin::pin,
    sync::{Arc, OnceLock},
    time::{Duration, Instant},
};

use bytes::Bytes;
use tokio::sync::watch;

use super::{CodeOrigin, SharedCode, Source, State, Wanted, compiler, memory::EntryKey};
use crate::{
    ContentHash, Error, ErrorKind, Result,
    module::{Claim, Claimed, DiskCache, Entry, ModuleCode},
    sandbox::{Threads, engine::Linked},
};

/// Each further one is for a peer that began its own search during the last.
const FETCH_ROUNDS: usize = 3;
const CLAIM_RETRY: Duration = Duration::from_millis(20);

pub enum Progress {
    /// Of workers that seek the same code at once, the one with the highest rank compiles it.
    Searching {
        rank: u64,
        /// A higher one has asked since this one last did.
        is_outranked: bool,
    },
    /// It asks nobody any more, though it may have to wait for its turn.
    Compiling,
    Done(Result<(Arc<Linked>, CodeOrigin)>),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct FlightKey {
    pub entry: EntryKey,
    /// Nobody waits for a compile under another's limits.
    compiler: Option<(Duration, u64)>,
}

impl FlightKey {
    pub fn new(source: &Source, module: ContentHash) -> Self {
        let Source { engine, settings, limits, .. } = source;
        let identity = source.identity(module);
        let folder = settings.dir.as_ref().map(|dir| dir.as_os_str().as_encoded_bytes());
        // Loaded code belongs to one engine, though engines that differ in this share entries.
        let stack = engine.settings.stack.to_le_bytes();
        let local = ContentHash::of_parts([identity.as_bytes(), &stack[..], folder.unwrap_or(&[])]);
        let name = settings.key.as_ref().map(|key| key.name(identity));
        let caps = (limits.compile_timeout, limits.compile_memory);
        Self {
            entry: EntryKey { name, local: *local.as_bytes() },
            compiler: settings.compiler.is_some().then_some(caps),
        }
    }
}

pub struct Flight {
    pub shared: Arc<SharedCode>,
    pub key: FlightKey,
    pub rank: u64,
    pub report: watch::Sender<Progress>,
    pub source: Arc<Source>,
    pub module: Arc<ModuleCode>,
    pub threads: Arc<Threads>,
    /// Opened on a thread that may block.
    pub folder: OnceLock<Option<DiskCache>>,
}

impl Flight {
    pub async fn run(self) {
        let this = Arc::new(self);
        let outcome = this.search().await;
        let mut state = this.shared.state.lock();
        let (key, limit) = (this.key.entry, this.source.limits.cache_memory);
        match &outcome {
            Ok((linked, origin)) => {
                state.memory.insert(key, Ok(linked.clone()), limit);
                state.stats.disk_hits += u64::from(*origin == CodeOrigin::Disk);
                state.stats.peer_hits += u64::from(*origin == CodeOrigin::Peer);
            }
            Err(error) if error.kind() == ErrorKind::InvalidModule => {
                state.memory.insert(key, Err(error.clone()), limit);
            }
            Err(_) => {}
        }
        this.withdraw(&mut state);
        drop(state);
        this.report.send_replace(Progress::Done(outcome));
    }

    async fn search(self: &Arc<Self>) -> Result<(Arc<Linked>, CodeOrigin)> {
        if let Some(linked) = self.blocking(Self::load).await? {
            return Ok((linked, CodeOrigin::Disk));
        }
        if let Some(entry) = self.while_wanted(self.fetch()).await?
            && let Some(linked) = loadable(self.blocking(move |this| this.keep(&entry)).await)?
        {
            return Ok((linked, CodeOrigin::Peer));
        }
        self.report.send_replace(Progress::Compiling);
        let claim = self.while_wanted(self.claim()).await??;
        let work = async {
            // Another process may have stored it meanwhile.
            if let Some(linked) = self.blocking(Self::load).await? {
                return Ok((linked, CodeOrigin::Disk));
            }
            let entry = self.compile().await?;
            Ok((self.blocking(move |this| this.keep(&entry)).await?, CodeOrigin::Compiler))
        };
        let mut work = pin!(work);
        loop {
            match tokio::time::timeout(Claim::RENEW_EVERY, &mut work).await {
                Ok(outcome) => return outcome,
                Err(_) => claim.iter().for_each(Claim::renew),
            }
        }
    }

    /// The folder, and the entry's name there.
    fn folder(&self) -> Option<(&DiskCache, ContentHash)> {
        let folder = self.folder.get_or_init(|| self.source.settings.open_folder()).as_ref()?;
        Some((folder, folder.name(self.source.identity(self.module.hash))))
    }

    fn load(&self) -> Result<Option<Arc<Linked>>> {
        let entry = self.folder().and_then(|(folder, name)| folder.load(name));
        entry.map_or(Ok(None), |entry| loadable(self.source.engine.link(&self.module, &entry)))
    }

    /// Waits while another process compiles it for the same folder.
    async fn claim(self: &Arc<Self>) -> Result<Option<Claim>> {
        let try_claim = |this: &Self| {
            let folder = this.folder().filter(|_| this.source.limits.cache_disk > 0);
            Ok(folder.map_or(Claimed::Unknown, |(folder, name)| folder.claim(name)))
        };
        let start = Instant::now();
        while start.elapsed() < self.source.limits.compile_timeout {
            match self.blocking(try_claim).await? {
                Claimed::Ours(claim) => return Ok(Some(claim)),
                Claimed::Theirs => tokio::time::sleep(CLAIM_RETRY).await,
                Claimed::Unknown => break,
            }
        }
        Ok(None)
    }

    async fn fetch(&self) -> Option<Entry> {
        let Source { settings, limits, .. } = &*self.source;
        let (peers, key) = settings.peers.as_ref().zip(settings.key.as_ref())?;
        let (name, patience) = (self.key.entry.name?, limits.compile_timeout);
        for _ in 0..FETCH_ROUNDS {
            let wanted = Wanted { name, rank: self.rank, patience };
            if let Some(entry) = peers.fetch(key, wanted, &self.threads).await {
                return Some(entry);
            }
            // In one step, so that a peer is either asked again or told to wait.
            let will_compile = self.report.send_if_modified(|progress| {
                let asks_again = matches!(progress, Progress::Searching { is_outranked: true, .. });
                let searching = Progress::Searching { rank: self.rank, is_outranked: false };
                *progress = if asks_again { searching } else { Progress::Compiling };
                !asks_again
            });
            if will_compile {
                break;
            }
        }
        None
    }

    async fn compile(self: &Arc<Self>) -> Result<Entry> {
        let Source { engine, settings, limits, .. } = &*self.source;
        let (start, code) = if let Some(command) = &settings.compiler {
            let slot = self.shared.slots.take(self.threads.tenant(), limits.concurrent_compiles);
            let slot = self.while_wanted(slot).await?;
            (
                Instant::now(),
                self.while_wanted(command.compile(engine, &self.module, limits, slot)).await?,
            )
        } else {
            let compile = |this: &Self| {
                compiler::compile(&this.source.engine.wasmtime, &this.module.wasm).map(Bytes::from)
            };
            (Instant::now(), self.blocking(compile).await)
        };
        let took = start.elapsed();
        self.shared.count(|stats| match code {
            Ok(_) => {
                (stats.compiles, stats.compile_time) =
                    (stats.compiles + 1, stats.compile_time + took)
            }
            Err(_) => stats.compile_failures += 1,
        });
        self.blocking(move |this| {
            let Source { engine, tenant, .. } = &*this.source;
            Ok(Entry::compiled(&this.module, tenant, &engine.build, code?, took))
        })
        .await
    }

    /// It is stored before anyone is told, since the process may end right after.
    fn keep(&self, entry: &Entry) -> Result<Arc<Linked>> {
        let Source { engine, settings, limits, .. } = &*self.source;
        let linked = engine.link(&self.module, entry)?;
        if let Some((folder, name)) = self.folder().filter(|_| limits.cache_disk > 0) {
            match folder.store(name, entry, limits.cache_disk) {
                Ok(files) => self.shared.count_files(&files),
                Err(error) => settings.warn(&error),
            }
        }
        Ok(linked)
    }

    async fn blocking<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let this = self.clone();
        let done = tokio::task::spawn_blocking(move || work(&this)).await;
        done.map_err(|error| Error::internal(format!("a compile was lost: {error}")))?
    }

    /// Drops `work` when the last waiter has gone. Whoever comes later starts a new search.
    async fn while_wanted<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        let abandoned = async {
            loop {
                self.report.closed().await;
                let until = {
                    // Waiters join under this lock.
                    let mut state = self.shared.state.lock();
                    match state.prolonged.get(&self.key) {
                        Some(&until) if until > Instant::now() => until,
                        _ if self.report.is_closed() => return self.withdraw(&mut state),
                        _ => continue,
                    }
                };
                tokio::time::sleep_until(until.into()).await;
            }
        };
        tokio::select! {
            biased;
            () = abandoned => Err(Error::new(ErrorKind::Cancelled, "no call waits for the code")),
            done = work => Ok(done),
        }
    }

    fn withdraw(&self, state: &mut State) {
        if state.flights.get(&self.key).is_some_and(|report| report.same_channel(&self.report)) {
            state.flights.remove(&self.key);
            state.prolonged.remove(&self.key);
        }
    }
}

/// Even an authentic entry is a miss if wasmtime will not load it.
fn loadable(linked: Result<Arc<Linked>>) -> Result<Option<Arc<Linked>>> {
    match linked {
        Err(error) if error.kind() == ErrorKind::Io => Ok(None),
        linked => linked.map(Some),
    }
}

impl Drop for Flight {
    /// If it panicked or its runtime stopped, this is what tells the waiters.
    fn drop(&mut self) {
        self.withdraw(&mut self.shared.state.lock());
    }
}
