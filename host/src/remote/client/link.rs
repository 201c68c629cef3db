//! The way to one worker: it connects, resumes after a break, and starts anew after a restart.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use tensorpen_proto::{self as pb, MAX_MESSAGE, worker_client::WorkerClient};
use tokio::{
    sync::{Notify, watch},
    time::timeout,
};

use super::{
    Client, Spawned,
    roster::Membership,
    session::{Attachment, Session},
};
use crate::{
    Error, ErrorKind, Result,
    remote::{
        FEATURES,
        dial::{self, Lane},
        wire,
    },
};

/// How long one attempt may take: the very first, and each later one.
const FIRST_ATTEMPT: Duration = Duration::from_secs(10);
const ATTEMPT: Duration = Duration::from_secs(3);
/// A client tries a worker that has never answered only this long, as its address may be wrong.
const FIRST_PATIENCE: Duration = Duration::from_millis(300);
const MIN_PAUSE: Duration = Duration::from_millis(5);
const MAX_PAUSE: Duration = Duration::from_millis(250);
/// Between attempts, once the calls have failed and nothing new is asked of the worker.
const IDLE_PAUSE: Duration = Duration::from_secs(1);
/// If the worker does not hear that a context is closed, its lease frees it.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(1);

pub struct Link {
    pub membership: Arc<Membership>,
    pub task: String,
    pub address: String,
    context_id: u64,
    status: watch::Sender<Status>,
    wanted: Notify,
    state: Mutex<State>,
}

#[derive(Clone)]
enum Status {
    Connecting,
    Up(Arc<Session>),
    /// The number tells one failed attempt from the next.
    Down(Error, u64),
    Closed(Error),
}

#[derive(Default)]
struct State {
    /// Started at the first use, so that workers connect only to the peers that they need.
    driver: Option<Spawned<()>>,
    session: Option<Arc<Session>>,
    client: Option<Client>,
    /// The origin of the last connected session that has ended, which the worker may still hold.
    given_up: Option<u64>,
    is_closed: bool,
}

impl Link {
    pub fn new(membership: &Arc<Membership>, task: &pb::cluster::Task) -> Arc<Self> {
        Arc::new(Self {
            membership: membership.clone(),
            task: task.name.clone(),
            address: task.address.clone(),
            context_id: task.context_id,
            status: watch::Sender::new(Status::Connecting),
            wanted: Notify::new(),
            state: Mutex::default(),
        })
    }

    pub fn up(&self) -> Option<Arc<Session>> {
        if let Status::Up(session) = &*self.status.borrow() { Some(session.clone()) } else { None }
    }

    /// The session, whether or not it is connected now.
    pub fn current(&self) -> Option<Arc<Session>> {
        self.state.lock().session.clone()
    }

    pub fn given_up(&self) -> Option<u64> {
        self.state.lock().given_up
    }

    /// Waits for a connection. A worker that is known to be down is tried once more.
    pub async fn session(self: &Arc<Self>) -> Result<Arc<Session>> {
        match self.up() {
            Some(session) => Ok(session),
            None => Box::pin(self.reconnected()).await,
        }
    }

    async fn reconnected(self: &Arc<Self>) -> Result<Arc<Session>> {
        let mut status = self.status.subscribe();
        let stale =
            if let Status::Down(_, number) = *status.borrow() { Some(number) } else { None };
        self.start();
        if stale.is_some() {
            self.wanted.notify_one();
        }
        loop {
            match &*status.borrow_and_update() {
                Status::Up(session) => return Ok(session.clone()),
                Status::Down(error, number) if Some(*number) != stale => return Err(error.clone()),
                Status::Closed(error) => return Err(error.clone()),
                _ => {}
            }
            let _ = status.changed().await;
        }
    }

    /// As `session`, for what was made on the worker while it had this incarnation.
    pub async fn session_of(self: &Arc<Self>, incarnation: u64) -> Result<Arc<Session>> {
        let session = self.session().await?;
        if session.context.incarnation != incarnation {
            return Err(wire::restarted().about(&self.address));
        }
        Ok(session)
    }

    /// Waits until the worker is given up on.
    pub async fn outage(&self) -> Error {
        let mut status = self.status.subscribe();
        loop {
            if let Status::Down(error, _) | Status::Closed(error) = &*status.borrow_and_update() {
                return error.clone();
            }
            let _ = status.changed().await;
        }
    }

    pub fn failed(&self, status: &tonic::Status) -> Error {
        let broken = || dial::failure(status, &self.address);
        let error = wire::malformed(status).map_or_else(broken, wire::bad_reply);
        match error.kind() {
            ErrorKind::WorkerRestarted | ErrorKind::ContextExpired | ErrorKind::Unsupported => {
                error.about(&self.address)
            }
            _ => error,
        }
    }

    pub fn connect(&self, lane: Lane) -> Result<Client> {
        let Membership { dialer, scope, .. } = &*self.membership;
        let transport = dialer.connect(&self.address, lane, &scope.threads)?;
        Ok(WorkerClient::new(transport).max_decoding_message_size(MAX_MESSAGE))
    }

    fn start(self: &Arc<Self>) {
        let mut state = self.state.lock();
        if state.driver.is_none() && !state.is_closed {
            state.driver =
                Some(Spawned(self.membership.scope.threads.io.spawn(self.clone().drive())));
        }
    }

    fn set(&self, new: Status) {
        self.status.send_if_modified(|status| {
            !matches!(status, Status::Closed(_)) && {
                *status = new;
                true
            }
        });
    }

    async fn drive(self: Arc<Self>) {
        let Membership { reconnect, own, .. } = &*self.membership;
        let first = if own.is_some() { *reconnect } else { FIRST_PATIENCE.min(*reconnect) };
        let (mut give_up, mut limit) = (Instant::now() + first, FIRST_ATTEMPT);
        let (mut pause, mut failures) = (MIN_PAUSE, 0);
        loop {
            let had_session = self.current().is_some();
            let timed_out = |_| Err(dial::unreachable(&self.address, "it timed out"));
            let (error, was_up) =
                match timeout(limit, self.attach()).await.unwrap_or_else(timed_out) {
                    Ok((session, attachment)) => {
                        self.set(Status::Up(session.clone()));
                        // The cluster may have changed while the worker was out of reach.
                        session.announce().into_iter().for_each(|told| told.forget());
                        let error = session.pump(attachment).await;
                        self.set(Status::Connecting);
                        (give_up, limit, pause) = (Instant::now() + *reconnect, ATTEMPT, MIN_PAUSE);
                        (error, true)
                    }
                    Err(error) => (error, false),
                };
            let is_down = match error.kind() {
                ErrorKind::Unreachable => Instant::now() >= give_up,
                // What the worker held may still be there once the operator has put this right.
                ErrorKind::Unauthenticated | ErrorKind::PermissionDenied | ErrorKind::Busy
                    if !was_up =>
                {
                    true
                }
                _ => {
                    let mut state = self.state.lock();
                    let ended = state.session.take();
                    let known = ended.as_ref().filter(|session| session.was_connected());
                    state.given_up = known.map(|session| session.origin).or(state.given_up);
                    drop(state);
                    ended.inspect(|session| session.end(&error));
                    !(had_session || was_up)
                }
            };
            // A peer that made the context again unasked would keep it for a client that is gone.
            let is_unwanted = own.is_some()
                && error.kind() == ErrorKind::ContextExpired
                && self.status.receiver_count() == 0;
            if is_unwanted {
                failures += 1;
                self.set(Status::Down(error, failures));
                self.wanted.notified().await;
                give_up = Instant::now() + *reconnect;
            } else if is_down {
                failures += 1;
                self.set(Status::Down(error.clone(), failures));
                self.current().inspect(|session| session.fail_waiters(&error));
                tokio::time::sleep(MIN_PAUSE).await;
                drop(timeout(IDLE_PAUSE, self.wanted.notified()).await);
            } else {
                tokio::time::sleep(pause).await;
                pause = MAX_PAUSE.min(2 * pause);
            }
        }
    }

    /// Each attempt has a new connection, since the last may have stalled.
    async fn attach(self: &Arc<Self>) -> Result<(Arc<Session>, Attachment)> {
        let mut client = self.connect(Lane::Control)?;
        self.state.lock().client = Some(client.clone());
        let session = match self.current() {
            Some(session) => session,
            None => self.create(&mut client).await?,
        };
        let attachment = session.attach(client).await?;
        Ok((session, attachment))
    }

    async fn create(self: &Arc<Self>, client: &mut Client) -> Result<Arc<Session>> {
        let membership = &self.membership;
        let cluster = membership.cluster.lock().clone();
        let view = cluster.view;
        let request = pb::CreateContextRequest {
            id: self.context_id,
            task: self.task.clone(),
            deterministic: membership.is_deterministic,
            lease_ms: membership.lease.as_millis() as u64,
            required_features: FEATURES.map(str::to_owned).into(),
            secret: membership.secret.clone(),
            cluster: Some(cluster),
        };
        let created =
            client.create_context(request).await.map_err(|status| self.failed(&status))?;
        let session = Session::new(self, self.context_id, created.into_inner(), view)?;
        let mut state = self.state.lock();
        if !state.is_closed {
            state.session = Some(session.clone());
        }
        Ok(session)
    }

    /// Fails all that uses the worker, now or later. Gives the way to close the context there.
    pub fn shut(&self, error: Error) -> Option<(Client, pb::ContextRef)> {
        self.set(Status::Closed(error.clone()));
        let closed = State { is_closed: true, ..State::default() };
        let State { session, client, .. } = std::mem::replace(&mut *self.state.lock(), closed);
        let session = session?;
        session.end(&error);
        Some((client?, session.context.clone()))
    }

    pub async fn close(&self, error: Error) {
        // Only the client closes the context on a worker.
        let (Some((mut client, context)), None) = (self.shut(error), &self.membership.own) else {
            return;
        };
        let closing =
            async move { drop(timeout(CLOSE_TIMEOUT, client.close_context(context)).await) };
        let _ = self.membership.scope.threads.io.spawn(closing).await;
    }
}
