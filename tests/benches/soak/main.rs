//! Keeps three workers busy with good and hostile tenants while connections are cut and workers
//! are killed. It fails on a wrong answer, a hang, or growth. Its argument is the seconds to run.

mod fleet;
mod footprint;
mod jobs;

use std::{
    collections::BTreeMap,
    process, thread,
    time::{Duration, Instant},
};

use fastrand::Rng;
use fleet::{Fleet, TENANTS};
use footprint::Footprint;
use jobs::Tenant;

/// The first warms the caches and pools, and the others must end where it did.
const ROUNDS: u64 = 4;
/// No call may take this long, whatever has failed.
const HANG: Duration = Duration::from_secs(120);

type Tally = BTreeMap<String, u64>;

fn work(name: &str, addresses: &[String], mut random: Rng, end: Instant) -> Tally {
    let mut tally = Tally::new();
    while Instant::now() < end {
        let mut count = |outcome: tensorpen::Result<()>| {
            let kind = outcome.map_or_else(|error| jobs::excuse(&error), |()| "right");
            *tally.entry(kind.to_owned()).or_default() += 1;
        };
        match Tenant::connect(name, addresses) {
            Ok(mut tenant) => {
                let jobs = (0..random.u32(1..300)).take_while(|_| Instant::now() < end);
                jobs.for_each(|_| count(tenant.any_job(&mut random)));
            }
            Err(error) => count(Err(error)),
        }
    }
    tally
}

fn round(fleet: &mut Fleet, random: &mut Rng, length: Duration) -> Tally {
    let (end, addresses) = (Instant::now() + length, &fleet.addresses());
    thread::scope(|scope| {
        let tenants = TENANTS.map(|name| {
            let random = random.fork();
            scope.spawn(move || work(name, addresses, random, end))
        });
        while !tenants.iter().all(|tenant| tenant.is_finished()) {
            thread::sleep(Duration::from_millis(random.u64(..1000)));
            if Instant::now() < end {
                fleet.do_harm(random);
            } else if end.elapsed() > HANG {
                eprintln!("error: a tenant hangs");
                fleet.kill_all();
                process::exit(1);
            }
        }
        let mut all = Tally::new();
        for (kind, count) in tenants.into_iter().flat_map(|t| t.join().expect("all were right")) {
            *all.entry(kind).or_default() += count;
        }
        all
    })
}

fn main() {
    let seconds = std::env::args().skip(1).find(|arg| arg != "--bench");
    let seconds: u64 = seconds.map_or(60, |text| text.parse().expect("it takes the seconds"));
    let (mut fleet, mut random) = (Fleet::start(), Rng::with_seed(1));
    let mut warm = None;
    for number in 1..=ROUNDS {
        let tally = round(&mut fleet, &mut random, Duration::from_secs(seconds) / ROUNDS as u32);
        fleet.wait_until_empty();
        let now = [process::id(), fleet.survivor()].map(Footprint::of);
        println!("round {number}: {tally:?}\n  client: {:?}\n  worker: {:?}", now[0], now[1]);
        let right = tally.get("right").copied().unwrap_or(0);
        assert!(2 * right > tally.values().sum(), "most jobs failed");
        for (now, warm) in now.iter().zip(warm.get_or_insert(now)) {
            assert!(!now.has_outgrown(warm), "{warm:?} has grown to {now:?}");
        }
    }
}
