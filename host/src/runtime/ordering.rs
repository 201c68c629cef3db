//! The order in which the calls of one stream get at a variable. The user's calls are one stream,
//! and the nested calls of each running guest are another.
//!
//! Consecutive calls that only read form a group and overlap, and so do those that only
//! accumulate. A `mut` call is a group of its own. A group starts when the one before has ended.
//!
//! A worker keeps the order of the calls that it is sent. So a call for the variable's own worker
//! need wait only until all of the group before have been sent there.

use std::{
    collections::BTreeMap,
    sync::{
        Arc, Weak,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
};

use parking_lot::Mutex;

use super::{Core, Variable, arguments::Input};
use crate::{
    sandbox::Signal,
    signature::{Access, ParamKind, Signature},
};

/// One stream's last group at one variable.
#[derive(Default)]
pub(super) struct Order(Mutex<Weak<Group>>);

/// Lives for as long as one of its calls, or an earlier group, does.
struct Group {
    access: Access,
    may_start: Signal,
    may_send: AtomicBool,
    progress: Mutex<Progress>,
}

struct Progress {
    /// The calls that have not been sent to the variable's worker, and perhaps never will be.
    unsent: usize,
    next: Option<Arc<Group>>,
}

/// A call's membership of a group. Dropping it ends the call's turn.
pub(super) struct Ticket {
    group: Arc<Group>,
    is_pipelined: bool,
}

impl Ticket {
    pub async fn turn(&self) {
        let Group { may_start, may_send, .. } = &*self.group;
        let has_come = || may_start.is_raised() || (self.is_pipelined && may_send.load(SeqCst));
        may_start.wait_for(|| has_come().then_some(())).await;
    }

    pub fn mark_sent(&self) {
        if self.is_pipelined {
            let mut progress = self.group.progress.lock();
            progress.unsent -= 1;
            progress.pass_on();
        }
    }
}

impl Progress {
    fn pass_on(&self) {
        if let (0, Some(next)) = (self.unsent, &self.next) {
            next.may_send.store(true, SeqCst);
            next.may_start.nudge();
        }
    }
}

impl Order {
    fn join(&self, access: Access) -> Arc<Group> {
        let mut last = self.0.lock();
        let previous = last.upgrade();
        if let Some(group) =
            previous.clone().filter(|group| group.access == access && access != Access::Mut)
        {
            group.progress.lock().unsent += 1;
            return group;
        }
        let group = Arc::new(Group {
            access,
            may_start: Signal::default(),
            may_send: false.into(),
            progress: Mutex::new(Progress { unsent: 1, next: None }),
        });
        match previous {
            Some(previous) => {
                let mut progress = previous.progress.lock();
                progress.next = Some(group.clone());
                progress.pass_on();
            }
            None => group.may_start.raise(),
        }
        *last = Arc::downgrade(&group);
        group
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        // A loop, since a long run of groups whose calls were all cancelled ends here at once.
        let mut next = self.progress.get_mut().next.take();
        while let Some(group) = next {
            group.may_start.raise();
            next =
                Arc::into_inner(group).and_then(|mut ended| ended.progress.get_mut().next.take());
        }
    }
}

/// Takes a call's place at each of its variables. `worker` is the task that will keep its order.
pub(super) fn tickets(
    core: &Core,
    signature: &Signature,
    inputs: &[(usize, Input)],
    worker: Option<usize>,
) -> Vec<Ticket> {
    let mut wanted: BTreeMap<*const Order, (&Variable, Access)> = BTreeMap::new();
    for (index, input) in inputs {
        let Some(variable) = input.variable() else { continue };
        let access = match signature.params[*index].kind {
            // Floats that are added in another order give other bits.
            ParamKind::Variable(Access::Accumulate) if core.is_deterministic => Access::Mut,
            ParamKind::Variable(access) => access,
            _ => Access::Read,
        };
        // A call that took two places at one variable would wait for itself.
        let (_, earlier) =
            wanted.entry(Arc::as_ptr(variable.order())).or_insert((variable, access));
        if *earlier != access {
            *earlier = Access::Mut;
        }
    }
    let _all_at_once = (!wanted.is_empty()).then(|| core.executor.ordering.lock());
    let ticket = |(variable, access): (&Variable, Access)| Ticket {
        group: variable.order().join(access),
        is_pipelined: worker == Some(core.devices[variable.device_index()].task),
    };
    wanted.into_values().map(ticket).collect()
}
