//! The right to run a compiler. Tenants take turns, and none holds more than half of the slots, so
//! that one whose compiles run away leaves room for the others.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::sandbox::Signal;

#[derive(Default)]
pub struct Slots(Mutex<Line>);

#[derive(Default)]
struct Line {
    running: Vec<Arc<Ticket>>,
    waiting: Vec<Arc<Ticket>>,
}

struct Ticket {
    tenant: u64,
    /// How many may run when this one does.
    limit: usize,
    granted: Signal,
}

/// A place in the line, and then a slot. It is given up on drop.
pub struct Slot(Arc<Slots>, Arc<Ticket>);

impl Slots {
    pub async fn take(self: &Arc<Self>, tenant: u64, limit: usize) -> Slot {
        let slot = self.line_up(tenant, limit);
        slot.1.granted.wait().await;
        slot
    }

    fn line_up(self: &Arc<Self>, tenant: u64, limit: usize) -> Slot {
        let ticket = Arc::new(Ticket { tenant, limit, granted: Signal::default() });
        let mut line = self.0.lock();
        line.waiting.push(ticket.clone());
        line.advance();
        Slot(self.clone(), ticket)
    }

    /// Those that run and those that wait.
    pub fn counts(&self) -> (u64, u64) {
        let line = self.0.lock();
        (line.running.len() as u64, line.waiting.len() as u64)
    }
}

impl Line {
    fn advance(&mut self) {
        loop {
            let held = |tenant| self.running.iter().filter(|other| other.tenant == tenant).count();
            let may_run = |ticket: &Ticket| {
                self.running.len() < ticket.limit && held(ticket.tenant) < (ticket.limit / 2).max(1)
            };
            let ready = self.waiting.iter().enumerate().filter(|(_, ticket)| may_run(ticket));
            let Some((next, _)) = ready.min_by_key(|(_, ticket)| held(ticket.tenant)) else {
                return;
            };
            let ticket = self.waiting.remove(next);
            ticket.granted.raise();
            self.running.push(ticket);
        }
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        let Self(slots, ticket) = self;
        let mut line = slots.0.lock();
        line.running.retain(|other| !Arc::ptr_eq(other, ticket));
        line.waiting.retain(|other| !Arc::ptr_eq(other, ticket));
        if ticket.granted.is_raised() {
            // The tenant has had its turn, so its other requests go to the back.
            line.waiting.sort_by_key(|other| other.tenant == ticket.tenant);
        }
        line.advance();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn granted(slots: &[Slot]) -> Vec<u64> {
        slots.iter().filter(|slot| slot.1.granted.is_raised()).map(|slot| slot.1.tenant).collect()
    }

    #[test]
    fn a_tenant_leaves_half_of_the_slots_to_others() {
        let slots = Arc::<Slots>::default();
        let mut line = Vec::from([1, 1, 1, 1, 2, 2, 2, 3].map(|tenant| slots.line_up(tenant, 4)));
        assert_eq!(granted(&line), [1, 1, 2, 2]);
        line.remove(0);
        assert_eq!(granted(&line), [1, 2, 2, 3]);
        line.clear();
        assert_eq!(slots.counts(), (0, 0));
    }

    #[test]
    fn tenants_take_turns_at_one_slot() {
        let slots = Arc::<Slots>::default();
        let mut line = Vec::from([1, 1, 1, 2, 2, 3].map(|tenant| slots.line_up(tenant, 1)));
        let mut order = Vec::new();
        while !line.is_empty() {
            order.extend(granted(&line));
            drop(line.extract_if(.., |slot| slot.1.granted.is_raised()).next());
        }
        assert_eq!(order, [1, 2, 3, 1, 2, 1]);
    }
}
