//! The workers of a context, which join and leave.

use std::{
    collections::HashSet,
    sync::{Arc, Weak},
    time::Duration,
};

use bytes::Bytes;
use futures_util::future::join_all;
use parking_lot::Mutex;
use tensorpen_proto::{self as pb, cluster::Task};

use super::{TransferHook, device::RemoteDevice, link::Link, variable::Away};
use crate::{
    Context, ContextBuilder, DeviceName, Error, ErrorKind, Result, Variable,
    remote::{
        dial::{self, Dialer},
        names::Names,
        settings::Settings,
        wire,
    },
    runtime::Home,
    sandbox::{Allowance, Control, Scope, block_on},
    system,
    tensor::{Account, Charged, Footprint},
    text::listed,
};

/// What a worker spends on each device of its peers, for as long as the context lasts.
const DEVICE_OVERHEAD: u64 = 1024;
/// A worker takes in a cluster on its network thread, which these keep brief.
const MAX_TASKS: u64 = 1024;
const MAX_DEVICES: u64 = 1 << 16;

/// What all the links of one context share.
pub struct Membership {
    pub secret: Bytes,
    pub is_deterministic: bool,
    pub lease: Duration,
    pub reconnect: Duration,
    pub dialer: Dialer,
    pub account: Account,
    pub scope: Arc<Scope>,
    pub on_transfer: Option<TransferHook>,
    pub cluster: Mutex<pb::Cluster>,
    /// Absent on the client.
    pub own: Option<OwnWorker>,
    allowance: Allowance,
}

/// The worker that a context is on, through which its peers reach its variables.
pub struct OwnWorker {
    pub holder: pb::Holder,
    pub names: Weak<Mutex<Names>>,
}

pub struct Roster {
    membership: Arc<Membership>,
    members: Mutex<Vec<Member>>,
    /// Held through a change, which may wait for workers.
    changing: Mutex<Vec<Footprint>>,
}

struct Member {
    task: Task,
    link: Arc<Link>,
    /// The number of its `CPU:0`.
    device: usize,
}

impl Membership {
    /// For work that no call's deadline may cut short.
    pub fn control(&self) -> Control {
        Control::new(&self.scope, self.allowance)
    }
}

impl Roster {
    pub fn new(
        context: &Context,
        settings: &ContextBuilder,
        secret: Bytes,
        own: Option<OwnWorker>,
    ) -> Self {
        let (core, limits) = (&context.core, context.limits());
        let Settings { dialer, on_transfer, .. } = Settings::of(settings);
        let membership = Membership {
            secret,
            is_deterministic: core.is_deterministic,
            lease: limits.lease,
            reconnect: limits.reconnect,
            dialer,
            account: core.account.clone(),
            scope: core.scope.clone(),
            on_transfer,
            cluster: Mutex::default(),
            own,
            allowance: context.control().allowance,
        };
        Self {
            membership: membership.into(),
            members: Mutex::default(),
            changing: Mutex::default(),
        }
    }

    /// On the client: makes the context on each of the workers, or on none.
    pub fn join(&self, context: &Context, workers: &[(DeviceName, String)]) -> Result<()> {
        let _changing = self.changing.lock();
        // Before any is dialed. Their devices are known only once they have answered.
        check_tasks(self.members.lock().len() + workers.len())?;
        let mut joining = Vec::new();
        for (name, address) in workers {
            if context.core.devices.iter().any(|(_, device)| name.matches(&device.name)) {
                return Err(Error::invalid(format!("{name} is in the context already")));
            }
            let task = Task {
                name: name.to_string(),
                address: dial::authority(address)?,
                cpu_devices: 0,
                context_id: u64::from_le_bytes(system::random()?).max(1),
            };
            joining.push((name, Link::new(&self.membership, &task), task));
        }
        let opening = join_all(joining.iter().map(|(_, link, _)| link.session()));
        let admit = || {
            let opened = async { opening.await.into_iter().collect::<Result<Vec<_>>>() };
            let sessions = block_on(context.control().guard(opened))?;
            for ((name, link, task), session) in joining.iter().zip(sessions) {
                let task = Task { cpu_devices: session.cpu_devices, ..task.clone() };
                self.add(context, name, link.clone(), task)?;
            }
            check_devices(self.members.lock().iter().map(|member| &member.task))?;
            context.core.check_open()
        };
        if let Err(error) = admit() {
            joining.iter().for_each(|(.., task)| drop(self.remove(context, &task.name)));
            block_on(join_all(joining.iter().map(|(_, link, _)| link.close(error.clone()))));
            return Err(error);
        }
        self.announce(context);
        Ok(())
    }

    /// On the client.
    pub fn leave(&self, context: &Context, name: &DeviceName) -> Result<()> {
        let (_changing, name) = (self.changing.lock(), name.to_string());
        let link = self.remove(context, &name).ok_or_else(|| self.unknown(&name))?;
        self.announce(context);
        block_on(link.close(has_left(&name)));
        Ok(())
    }

    /// Tells the workers of each other. One that is out of reach learns when it is back.
    fn announce(&self, context: &Context) {
        let members = self.members.lock();
        let mut cluster = self.membership.cluster.lock();
        cluster.tasks = members.iter().map(|member| member.task.clone()).collect();
        cluster.view += 1;
        let has_news = cluster.view > 1 || cluster.tasks.len() > 1;
        drop(cluster);
        let sessions = members.iter().filter(|_| has_news).filter_map(|member| member.link.up());
        let told: Vec<_> = sessions.filter_map(|session| session.announce()).collect();
        drop(members);
        let heard = async { Ok(join_all(told.into_iter().map(|told| told.succeeded())).await) };
        drop(block_on(context.control().guard(heard)));
    }

    /// On a worker: follows the client's account of the cluster.
    pub fn update(&self, context: &Context, cluster: pb::Cluster) -> Result<()> {
        let mut charges = self.changing.lock();
        if cluster.view <= self.membership.cluster.lock().view {
            return Ok(());
        }
        check_tasks(cluster.tasks.len())?;
        let own = self.membership.own.as_ref().map(|own| &own.holder.task);
        let (mut peers, mut seen) = (Vec::new(), HashSet::new());
        for task in &cluster.tasks {
            let name = wire::task(&task.name)?;
            let (address, cpu_devices) =
                (dial::authority(&task.address)?, wire::device_count(task.cpu_devices)?);
            let task = Task { name: name.to_string(), address, cpu_devices, ..*task };
            if !seen.insert(task.name.clone()) {
                return Err(Error::invalid(format!("the cluster has {name} twice")));
            }
            peers.extend((Some(&task.name) != own).then_some((name, task)));
        }
        check_devices(&cluster.tasks)?;
        let known: HashSet<Task> = self.members.lock().iter().map(|m| m.task.clone()).collect();
        let new: Vec<_> = peers.iter().filter(|(_, task)| !known.contains(task)).collect();
        let devices: u64 = new.iter().map(|(_, task)| u64::from(task.cpu_devices)).sum();
        if devices > 0 {
            charges
                .push(self.membership.account.footprint(devices * DEVICE_OVERHEAD, "the cluster")?);
        }
        let kept: HashSet<&Task> = peers.iter().map(|(_, task)| task).collect();
        for gone in known.iter().filter(|old| !kept.contains(old)) {
            self.remove(context, &gone.name).inspect(|link| drop(link.shut(has_left(&gone.name))));
        }
        for (name, task) in new {
            self.add(context, name, Link::new(&self.membership, task), task.clone())?;
        }
        *self.membership.cluster.lock() = cluster;
        Ok(())
    }

    fn add(&self, context: &Context, name: &DeviceName, link: Arc<Link>, task: Task) -> Result<()> {
        let backend = Arc::new(RemoteDevice(link.clone()));
        let device = context.core.devices.add(name, task.cpu_devices, backend)?;
        self.members.lock().push(Member { task, link, device });
        Ok(())
    }

    fn remove(&self, context: &Context, name: &str) -> Option<Arc<Link>> {
        let member = self.members.lock().extract_if(.., |m| m.task.name == name).next()?;
        context.core.devices.remove(member.device);
        Some(member.link)
    }

    fn find(&self, name: &str) -> Result<(Arc<Link>, usize)> {
        let members = self.members.lock();
        let found = members.iter().find(|member| member.task.name == name);
        let found = found.map(|member| (member.link.clone(), member.device));
        drop(members);
        found.ok_or_else(|| self.unknown(name))
    }

    fn unknown(&self, name: &str) -> Error {
        let known = listed(self.members.lock().iter().map(|member| &member.task.name));
        Error::invalid(format!("{name:.300} is no worker of the context; there are: {known}"))
    }

    /// On a worker: fetches a tensor from a peer.
    pub fn pull(
        &self,
        pull: pb::Pull,
    ) -> Result<impl Future<Output = Result<Charged>> + Send + use<>> {
        let holder = wire::required(pull.holder, "holder")?;
        let (handle, (link, _)) =
            (wire::required(pull.handle, "handle")?, self.find(&holder.task)?);
        Ok(async move {
            let session = link.session_of(holder.incarnation).await?;
            session.download(handle, pull.after_items, None).await
        })
    }

    /// On a worker: a variable that stays on a peer.
    pub fn variable(
        &self,
        context: &Context,
        holder: &pb::Holder,
        handle: pb::Handle,
        ty: Option<pb::TensorType>,
    ) -> Result<Variable> {
        let ((link, device), (dtype, shape)) = (self.find(&holder.task)?, wire::tensor_type(ty)?);
        let away = Away::of_peer(link, holder.incarnation, handle, (dtype, shape.clone()));
        context.variable_at(device, dtype, &shape, Home::Away(Arc::new(away)))
    }
}

fn check_tasks(count: usize) -> Result<()> {
    check_size(count as u64, MAX_TASKS, "workers")
}

fn check_devices<'a>(tasks: impl IntoIterator<Item = &'a Task>) -> Result<()> {
    let count = tasks.into_iter().map(|task| u64::from(task.cpu_devices)).sum();
    check_size(count, MAX_DEVICES, "devices")
}

fn check_size(count: u64, most: u64, what: &str) -> Result<()> {
    if count <= most {
        return Ok(());
    }
    let message = format!(
        "the cluster has {count} {what}, and a context may have {most}; use several contexts"
    );
    Err(Error::new(ErrorKind::LimitExceeded, message))
}

fn has_left(task: &str) -> Error {
    let message = format!("{task} has left the context, and what it held is gone");
    Error::new(ErrorKind::ContextExpired, message)
}
