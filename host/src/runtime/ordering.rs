//! The order in which the calls of one stream get at a variable. The user's calls are one stream,
//! and the nested calls of each running guest are another.
//!
//! Consecutive calls that only read form a group and overlap, and so do those that only
//! accumulate. A `mut` call is a group of its own. A group starts when the one before has ended.

use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::{Core, arguments::Input};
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
    next: Mutex<Option<Arc<Group>>>,
}

/// A call's membership of a group. Dropping it ends the call's turn.
pub(super) struct Ticket(Arc<Group>);

impl Ticket {
    pub async fn turn(&self) {
        self.0.may_start.wait().await;
    }
}

impl Order {
    fn join(&self, access: Access) -> Ticket {
        let mut last = self.0.lock();
        let previous = last.upgrade();
        if let Some(group) =
            previous.clone().filter(|group| group.access == access && access != Access::Mut)
        {
            return Ticket(group);
        }
        let group =
            Arc::new(Group { access, may_start: Signal::default(), next: Mutex::new(None) });
        match previous {
            Some(previous) => *previous.next.lock() = Some(group.clone()),
            None => group.may_start.raise(),
        }
        *last = Arc::downgrade(&group);
        Ticket(group)
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        // A loop, since a long run of groups whose calls were all cancelled ends here at once.
        let mut next = self.next.get_mut().take();
        while let Some(group) = next {
            group.may_start.raise();
            next = Arc::into_inner(group).and_then(|mut ended| ended.next.get_mut().take());
        }
    }
}

/// Takes a call's place at each of its variables.
pub(super) fn tickets(
    core: &Core,
    signature: &Signature,
    inputs: &[(usize, Input)],
) -> Vec<Ticket> {
    let mut wanted: Vec<(&Arc<Order>, Access)> = Vec::new();
    for (index, input) in inputs {
        let Some(order) = input.variable().map(super::Variable::order) else { continue };
        let access = match signature.params[*index].kind {
            // Floats that are added in another order give other bits.
            ParamKind::Variable(Access::Accumulate) if core.is_deterministic => Access::Mut,
            ParamKind::Variable(access) => access,
            _ => Access::Read,
        };
        // A call that took two places at one variable would wait for itself.
        match wanted.iter_mut().find(|(known, _)| Arc::ptr_eq(known, order)) {
            Some((_, earlier)) if *earlier != access => *earlier = Access::Mut,
            Some(_) => {}
            None => wanted.push((order, access)),
        }
    }
    let _all_at_once = (!wanted.is_empty()).then(|| core.executor.ordering.lock());
    wanted.into_iter().map(|(order, access)| order.join(access)).collect()
}
