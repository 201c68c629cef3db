//! Calls and transfers to worker processes on loopback.

pub mod baselines;

use std::{
    fs,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    thread,
    time::{Duration, Instant},
};

use baselines::Baselines;
use tensorpen::{Function, Tensor, TensorHandle};
use tensorpen_tests::{Place, Site};

use crate::{
    Result,
    peer::TensorFlow,
    report::{Target, best_of, each, memory_mib, row},
    tensors::ramp,
};

const BULK: usize = 64 << 20;
const HUGE: usize = 3 << 30;
const CHAIN: usize = 2_000;

/// `Add` on the first worker, with an operand that lives there.
struct Adder {
    add: Function,
    one: TensorHandle,
    device: String,
}

impl Adder {
    fn on(site: &Site) -> Result<Self> {
        let one = site.tensor(Tensor::scalar(1.0f32)?);
        let adder = Self { add: site.context.op("Add")?, one, device: site.device(0) };
        adder.count_to(2).map(|()| adder)
    }

    /// Adds in a chain, and fetches the last sum.
    fn count_to(&self, total: usize) -> Result {
        let mut sum = self.one.clone();
        for _ in 1..total {
            sum = self.add.call().device(&self.device).arg(sum).arg(&self.one).run()?.into_one()?;
        }
        assert_eq!(sum.fetch()?.as_slice::<f32>()?, [total as f32]);
        Ok(())
    }
}

pub fn scalar_call() -> Result {
    let (site, baselines) = (Place::Worker.site(), Baselines::start()?);
    let (adder, mut stream, mut tcp) = (Adder::on(&site)?, baselines.stream()?, baselines.tcp()?);
    let [ours, bare, raw] = best_of(
        30,
        [&mut || each(300, || adder.count_to(2)), &mut || each(300, || stream.echo()), &mut || {
            each(300, || tcp.exchange(0, 4))
        }],
    )?
    .map(|seconds| seconds * 1e6);
    let name = "Remote scalar Add, with its result fetched";
    row(name, "µs", ours, ("bare tonic stream", bare), Target::AtMost(2.0));
    row("The same", "µs", ours, ("raw TCP", raw), Target::None);

    let site = Place::Worker.setup().proxied().start();
    let (adder, proxy) = (Adder::on(&site)?, &site.proxies[0]);
    proxy.delay(Duration::from_millis(50));
    let mut count = || {
        proxy.take_traffic();
        adder.count_to(2).map(|()| proxy.traffic().round_trips as f64)
    };
    let [trips] = best_of(3, [&mut count])?;
    row(
        "The same, through a slow proxy",
        "round trips",
        trips,
        ("the least", 1.0),
        Target::AtMost(1.0),
    );
    Ok(())
}

pub fn chain() -> Result {
    let site = Place::Worker.setup().client(|builder| builder.asynchronous(true)).start();
    let (adder, mut tensorflow) = (Adder::on(&site)?, TensorFlow::start("remote")?);
    let mut ours = || Ok(each(1, || adder.count_to(CHAIN + 1))? / CHAIN as f64);
    let [ours, theirs] = best_of(12, [&mut ours, &mut || tensorflow.seconds_per_op()])?;
    let (name, baseline) = ("2,000 dependent remote Adds and one fetch", "async TensorFlow");
    row(name, "ops/s", 1.0 / ours, (baseline, 1.0 / theirs), Target::AtLeast(15.0));
    Ok(())
}

/// The seconds that `work` takes, without those of dropping what it gives.
fn timed<T>(work: impl FnOnce() -> tensorpen::Result<T>) -> Result<(f64, T)> {
    let start = Instant::now();
    let made = work()?;
    Ok((start.elapsed().as_secs_f64(), made))
}

/// Waits until the tensor is whole on its worker.
fn arrived(site: &Site, handle: TensorHandle) -> tensorpen::Result<TensorHandle> {
    handle.shape()?;
    site.context.sync().map(|()| handle)
}

pub fn bulk() -> Result {
    let (site, baselines) = (Place::Cluster.setup().devices(2).start(), Baselines::start()?);
    let (x, [first, second]) = (ramp(&[BULK / 4])?, [0, 1].map(|index| site.device(index)));
    let (mut tcp_up, mut tcp_down) = (baselines.tcp()?, baselines.tcp()?);
    let upload = || timed(|| arrived(&site, site.context.tensor_on(x.clone(), &first)?));
    // A result, of which no other process can have a copy.
    let same = site.context.op("Identity")?;
    let fresh = || -> Result<TensorHandle> {
        Ok(same.call().device(&first).arg(upload()?.1).run()?.into_one()?)
    };
    let checked = |seconds, arrived: Tensor| {
        if arrived == x { Ok(seconds) } else { Err("the tensor changed on its way".into()) }
    };
    let [up, down, across, raw_up, raw_down] = best_of(
        10,
        [
            &mut || Ok(upload()?.0),
            &mut || {
                let source = fresh()?;
                timed(|| source.fetch()).and_then(|(seconds, fetched)| checked(seconds, fetched))
            },
            &mut || {
                let source = fresh()?;
                let (seconds, copy) = timed(|| arrived(&site, source.copy_to(&second)?))?;
                checked(seconds, copy.fetch()?)
            },
            &mut || each(1, || tcp_up.exchange(BULK, 1)),
            &mut || each(1, || tcp_down.exchange(0, BULK)),
        ],
    )?
    .map(|seconds| BULK as f64 / seconds / 1e9);
    // The wire is the same both ways, so the better of the two is what it can do.
    let raw = raw_up.max(raw_down);
    for (way, ours) in [("to a worker", up), ("from a worker", down), ("between workers", across)] {
        row(&format!("64 MiB {way}"), "GB/s", ours, ("raw TCP", raw), Target::AtLeast(0.6));
    }
    Ok(())
}

/// The peak resident memory of processes, in GiB, from now on.
fn peaks<const N: usize>(ids: [u32; N]) -> Result<impl Fn(usize) -> Result<f64>> {
    ids.iter().try_for_each(|id| fs::write(format!("/proc/{id}/clear_refs"), "5"))?;
    Ok(move |index: usize| {
        Ok(memory_mib(&format!("/proc/{}/status", ids[index]), "VmHWM")? / 1024.0)
    })
}

pub fn huge() -> Result {
    let site = Place::Cluster.setup().devices(2).limit("memory_budget", "8GiB").start();
    let peak = peaks([std::process::id(), site.workers[0].child.id(), site.workers[1].child.id()])?;
    let first = arrived(&site, site.tensor(ramp(&[HUGE / 4])?))?;
    let second = arrived(&site, first.copy_to(&site.device(1))?)?;
    drop(first);
    let fetched = second.fetch()?;
    let values = fetched.as_slice::<f32>()?;
    assert!(values.len() == HUGE / 4 && (0..).zip(values).all(|(at, &x)| x == (at % 1000) as f32));
    let sides = ["client, up and down", "worker that passes it on", "worker that fetches it"];
    for (index, side) in sides.into_iter().enumerate() {
        let (name, size) =
            (format!("Peak memory for 3 GiB: {side}"), HUGE as f64 / f64::from(1 << 30));
        row(&name, "GiB", peak(index)?, ("the tensor", size), Target::AtMost(1.2));
    }
    Ok(())
}

fn median_call(adder: &Adder) -> Result<f64> {
    let (start, mut times) = (Instant::now(), Vec::new());
    while start.elapsed() < Duration::from_millis(400) {
        times.push(each(1, || adder.count_to(2))?);
    }
    times.sort_by(f64::total_cmp);
    Ok(times[times.len() / 2])
}

pub fn call_during_bulk() -> Result {
    let site = Place::Worker.site();
    let (adder, x) = (Adder::on(&site)?, ramp(&[BULK])?);
    let large = site.call(&site.context.op("Identity")?).arg(x.clone()).run()?.into_one()?;
    let during = |transfer: &(dyn Fn() -> tensorpen::Result<()> + Sync)| {
        let is_done = AtomicBool::new(false);
        thread::scope(|scope| {
            let transfers = scope.spawn(|| {
                while !is_done.load(Relaxed) {
                    transfer()?;
                }
                Ok::<_, tensorpen::Error>(())
            });
            let median = median_call(&adder);
            is_done.store(true, Relaxed);
            transfers.join().expect("the transfers do not panic")?;
            median
        })
    };
    let context = &site.context;
    let [idle, up, down] = best_of(
        5,
        [
            &mut || median_call(&adder),
            &mut || during(&|| context.tensor_on(x.clone(), &adder.device).map(drop)),
            &mut || during(&|| large.fetch().map(drop)),
        ],
    )?;
    for (way, busy) in [("uploads", up), ("downloads", down)] {
        let name = format!("Median scalar call during {way} of 256 MiB");
        row(&name, "µs", busy * 1e6, ("idle", idle * 1e6), Target::AtMost(10.0));
    }
    Ok(())
}
