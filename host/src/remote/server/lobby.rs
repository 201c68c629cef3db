//! The connections that have not yet shown who they are.

use std::{collections::BTreeMap, sync::Arc};

use parking_lot::Mutex;

use crate::sandbox::Signal;

/// When it is full the oldest must go, so that stalled connections cannot keep a new one out.
#[derive(Default)]
pub struct Lobby(Mutex<Seats>);

#[derive(Default)]
struct Seats {
    by_arrival: BTreeMap<u64, Arc<Signal>>,
    arrivals: u64,
}

pub struct Seat {
    lobby: Arc<Lobby>,
    number: u64,
}

impl Lobby {
    /// `evicted` is raised if the seat is needed for another.
    pub fn enter(self: &Arc<Self>, evicted: Arc<Signal>, capacity: usize) -> Seat {
        let mut seats = self.0.lock();
        while seats.by_arrival.len() >= capacity
            && let Some((_, oldest)) = seats.by_arrival.pop_first()
        {
            oldest.raise();
        }
        seats.arrivals += 1;
        let number = seats.arrivals;
        seats.by_arrival.insert(number, evicted);
        Seat { lobby: self.clone(), number }
    }

    pub fn waiting(&self) -> u64 {
        self.0.lock().by_arrival.len() as u64
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        self.lobby.0.lock().by_arrival.remove(&self.number);
    }
}
