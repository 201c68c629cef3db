//! Whose turn it is in the pool: the tenant's that has had the least time, then its context's that
//! has, and then the task's that has waited longest.

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    time::Duration,
};

use super::ticker::TIME_SLICE;

/// Nanoseconds, summed over all threads.
type Time = i128;

/// What a running turn is taken to cost until it ends, so that the threads that become free at
/// one tick do not all go to the same member.
const TURN: Time = TIME_SLICE.as_nanos() as Time;
/// The most that a member saves up by being idle. It is enough to go before the busy ones.
const HEAD_START: Time = 4 * TURN;

/// Whose work a task is.
#[derive(Clone, Copy, Default, Debug, PartialEq, Eq)]
pub struct Lane {
    pub tenant: u64,
    pub context: u64,
}

pub struct FairQueue<T> {
    tenants: Turns<Turns<VecDeque<T>>>,
    len: usize,
}

impl<T> Default for FairQueue<T> {
    fn default() -> Self {
        Self { tenants: Turns::default(), len: 0 }
    }
}

impl<T> FairQueue<T> {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn push(&mut self, lane: Lane, task: T) {
        self.tenants.ready(lane.tenant).ready(lane.context).push_back(task);
        self.len += 1;
    }

    /// Begins a turn, which `finish` must end.
    pub fn pop(&mut self) -> Option<(Lane, T)> {
        let (tenant, (context, task)) = self.tenants.begin(|contexts| {
            let next = contexts.begin(|tasks| Some((tasks.pop_front()?, !tasks.is_empty())))?;
            Some((next, !contexts.line.is_empty()))
        })?;
        self.len -= 1;
        Some((Lane { tenant, context }, task))
    }

    pub fn finish(&mut self, lane: Lane, took: Duration) {
        let took = took.as_nanos() as Time;
        if let Some(contexts) = self.tenants.finish(lane.tenant, took) {
            contexts.finish(lane.context, took);
        }
    }

    /// Frees the records of those who neither wait nor run.
    pub fn forget_idle(&mut self) {
        self.tenants.forget_idle();
        self.tenants.members.values_mut().for_each(|tenant| tenant.work.forget_idle());
    }
}

/// A member's rank, the order of its arrival, and its id.
type Place = (Time, u64, u64);

/// Shares time equally between the members that have work.
struct Turns<W> {
    members: BTreeMap<u64, Member<W>>,
    line: BTreeSet<Place>,
    /// What a member that had always been busy would have had by now. It advances with every turn,
    /// so that a stream of newcomers cannot keep the others waiting for ever.
    clock: Time,
    /// The members that wait or run.
    busy: u32,
    arrivals: u64,
}

struct Member<W> {
    work: W,
    had: Time,
    running: u32,
    place: Option<Place>,
}

impl<W> Default for Turns<W> {
    fn default() -> Self {
        Self { members: BTreeMap::new(), line: BTreeSet::new(), clock: 0, busy: 0, arrivals: 0 }
    }
}

impl<W> Member<W> {
    fn is_busy(&self) -> bool {
        self.running > 0 || self.place.is_some()
    }

    fn line_up(&mut self, id: u64, line: &mut BTreeSet<Place>, arrivals: &mut u64) {
        *arrivals += 1;
        let rank = self.had + Time::from(self.running) * TURN;
        line.insert(*self.place.insert((rank, *arrivals, id)));
    }
}

impl<W: Default> Turns<W> {
    /// Puts the member in the line, and gives its work, to which the caller must add.
    fn ready(&mut self, id: u64) -> &mut W {
        let new = || Member { work: W::default(), had: Time::MIN, running: 0, place: None };
        let member = self.members.entry(id).or_insert_with(new);
        if member.place.is_none() {
            self.busy += u32::from(!member.is_busy());
            member.had = member.had.max(self.clock - HEAD_START);
            member.line_up(id, &mut self.line, &mut self.arrivals);
        }
        &mut member.work
    }

    /// `take` gives some of the first member's work, and tells whether it has more.
    fn begin<R>(&mut self, take: impl FnOnce(&mut W) -> Option<(R, bool)>) -> Option<(u64, R)> {
        let (_, _, id) = self.line.pop_first()?;
        let member = self.members.get_mut(&id)?;
        let (taken, has_more) = take(&mut member.work)?;
        (member.place, member.running) = (None, member.running + 1);
        self.clock = self.clock.max(member.had);
        if has_more {
            member.line_up(id, &mut self.line, &mut self.arrivals);
        }
        Some((id, taken))
    }

    fn finish(&mut self, id: u64, took: Time) -> Option<&mut W> {
        let member = self.members.get_mut(&id)?;
        self.clock += took / Time::from(self.busy);
        (member.had, member.running) = (member.had + took, member.running - 1);
        // One that spins gives up its head start, or it would stay ahead of later newcomers.
        if took > TURN / 2 {
            member.had = member.had.max(self.clock - TURN);
        }
        if let Some(place) = member.place {
            self.line.remove(&place);
            member.line_up(id, &mut self.line, &mut self.arrivals);
        }
        self.busy -= u32::from(!member.is_busy());
        Some(&mut member.work)
    }

    fn forget_idle(&mut self) {
        self.members.retain(|_, member| member.is_busy());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A pool in which every task spins: at each tick, each thread gives way and takes the next.
    struct Spinning {
        queue: FairQueue<()>,
        threads: Vec<Option<Lane>>,
        turns: BTreeMap<(u64, u64), u32>,
    }

    impl Spinning {
        /// Each context is a tenant, its own id, and its number of tasks.
        fn new(threads: usize, contexts: &[(u64, u64, usize)]) -> Self {
            let mut queue = FairQueue::default();
            for &(tenant, context, tasks) in contexts {
                (0..tasks).for_each(|_| queue.push(Lane { tenant, context }, ()));
            }
            Self { queue, threads: vec![None; threads], turns: BTreeMap::new() }
        }

        fn tick(&mut self) {
            for thread in &mut self.threads {
                if let Some(lane) = *thread {
                    self.queue.push(lane, ());
                    self.queue.finish(lane, TIME_SLICE);
                    *self.turns.entry((lane.tenant, lane.context)).or_default() += 1;
                }
                *thread = self.queue.pop().map(|(lane, ())| lane);
            }
            self.queue.forget_idle();
        }
    }

    #[test]
    fn tenants_get_equal_time_and_so_do_their_contexts() {
        let mut pool = Spinning::new(4, &[(1, 1, 64), (1, 2, 4), (2, 3, 4)]);
        (0..=1000).for_each(|_| pool.tick());
        let expected = [((1, 1), 1000), ((1, 2), 1000), ((2, 3), 2000)];
        for (lane, turns) in expected {
            assert!(pool.turns[&lane].abs_diff(turns) <= 8, "{:?}", pool.turns);
        }
    }

    #[test]
    fn a_light_tenant_always_goes_first() {
        let mut random = fastrand::Rng::with_seed(1);
        let light = Lane { tenant: 0, context: 0 };
        for _ in 0..50 {
            let threads = random.usize(1..=16);
            let busy = |id| (1 + id % random.u64(1..40), id, random.usize(threads..64));
            let contexts: Vec<_> = (1..=40).map(busy).collect();
            let mut pool = Spinning::new(threads, &contexts);
            // They too were new at the start.
            (0..200).for_each(|_| pool.tick());
            for _ in 0..100 {
                pool.queue.push(light, ());
                assert_eq!(pool.queue.pop(), Some((light, ())));
                pool.queue.finish(light, Duration::from_micros(20));
                pool.tick();
            }
        }
    }

    #[test]
    fn a_stream_of_newcomers_does_not_starve_a_busy_tenant() {
        let (mut queue, busy) = (FairQueue::default(), Lane { tenant: 0, context: 0 });
        queue.push(busy, ());
        let (mut turns, mut newest) = (0, 1);
        queue.push(Lane { tenant: newest, context: newest }, ());
        for _ in 0..1000 {
            let (lane, ()) = queue.pop().unwrap();
            queue.finish(lane, TIME_SLICE);
            turns += u32::from(lane == busy);
            newest += 1;
            queue.push(
                if lane == busy { busy } else { Lane { tenant: newest, context: newest } },
                (),
            );
        }
        assert!(turns >= 100, "{turns}");
    }
}
