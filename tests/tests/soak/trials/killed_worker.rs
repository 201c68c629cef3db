//! A worker is killed while a variable is written or saved. A write lands whole or not at all, the
//! file is a whole checkpoint, and the same context goes on from it.

use std::{fs, path::PathBuf, sync::Mutex, thread, time::Duration};

use fastrand::Rng;
use tensorpen::{Context, Function, Result, Tensor, Variable, read_tensors};
use tensorpen_tests::{Proxy, Way, WorkerProcess, guest, scratch};

use super::Size;
use crate::{
    expect::{Yields, eventually},
    faults::kill,
    jobs::{excuse, ramp},
    stage::{FIRST as SURVIVOR, Settings, Stage, client},
    watchdog::watched,
};

const TENANT: &str = "trainer";
const VICTIM: &str = "/job:worker/task:1";
const LEN: usize = 1 << 18;
const BYTES: u64 = 8 * LEN as u64;
const NAMES: [&str; 2] = ["a", "b"];

/// The value of a variable after so many steps.
fn after(steps: i64) -> Tensor {
    ramp(LEN, 1, steps).unwrap()
}

/// How many steps a value has had. It must be whole.
#[track_caller]
fn steps(value: &Tensor) -> i64 {
    let steps = value.as_slice::<i64>().unwrap()[0];
    assert!(*value == after(steps), "a value is torn");
    steps
}

struct Training<'a> {
    settings: &'a Settings,
    context: Context,
    bump: Function,
    victim: Mutex<WorkerProcess>,
    /// Before the survivor and the victim.
    proxies: [Proxy; 2],
    file: PathBuf,
}

pub fn run(size: Size) {
    let (settings, folder) = (Settings::new(&[(TENANT, "")]), scratch());
    let stage = Stage::start(&mut settings.worker());
    let victim = WorkerProcess::of(&mut settings.worker());
    let proxies = [&stage.worker, &victim].map(|worker| Proxy::to(&worker.address));
    let context = client(TENANT).workers(proxies.iter().map(|p| &p.address)).build().unwrap();
    let bump = context.register_file(guest("guest-probe")).unwrap().function("bump").unwrap();
    let file = folder.path().join("checkpoint.safetensors");
    let training =
        Training { settings: &settings, context, bump, victim: victim.into(), proxies, file };
    let first = NAMES.map(|_| training.context.variable_on(after(0), VICTIM).unwrap());
    training.save(&first).unwrap();

    let (mut random, rounds) = (Rng::with_seed(1), size.pick(1, 15));
    for _ in 0..rounds {
        watched("killing the holder", || training.kill_the_holder_in_a_write(&mut random));
        watched("killing the writer", || training.kill_the_writer(&mut random));
        watched("killing in a save", || training.kill_in_a_save(&mut random));
        watched("killing at any time", || training.kill_at_any_time(&mut random));
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1, "a part of a file was left");
        stage.bystander.goes_on();
    }
    println!("{} kills, and a checkpoint of {} steps", 4 * rounds, training.saved());
}

impl Training<'_> {
    fn save(&self, [a, b]: &[Variable; 2]) -> Result<()> {
        self.context.save_variables(&self.file, &[(NAMES[0], a), (NAMES[1], b)])
    }

    /// The steps in the file.
    fn saved(&self) -> i64 {
        let found: Vec<_> =
            read_tensors(&self.file).unwrap().iter().map(|(_, t)| steps(t)).collect();
        assert_eq!(found, [found[0]; 2], "the file mixes two checkpoints");
        found[0]
    }

    /// New variables on the victim, with the values of the file.
    fn restored(&self) -> [Variable; 2] {
        let [a, b] = NAMES.map(|_| self.context.variable_on(after(-1), VICTIM).unwrap());
        self.context.restore_variables(&self.file, &[(NAMES[0], &a), (NAMES[1], &b)]).unwrap();
        assert_eq!(steps(&(&b).outcome().unwrap()), self.saved());
        [a, b]
    }

    /// A call on `device` that adds 1 to each element. Its argument is there already.
    fn step(
        &self,
        variable: &Variable,
        device: &str,
    ) -> Result<impl FnOnce() -> Result<()> + use<>> {
        let ones = self.context.tensor_on(ramp(LEN, 0, 1)?, device)?;
        let call = self.bump.call().device(device).arg(variable).arg(ones);
        Ok(move || call.run().map(drop))
    }

    fn step_both(&self, variables: &[Variable; 2]) -> Result<()> {
        self.step(&variables[0], SURVIVOR)?()?;
        self.step(&variables[1], VICTIM)?()
    }

    fn replace_the_victim(&self) {
        let mut victim = self.victim.lock().unwrap();
        kill(&mut victim);
        *victim = WorkerProcess::of(&mut self.settings.worker());
        self.proxies[1].retarget(&victim.address);
        // What it had sent before it died must not arrive after all.
        self.proxies[1].cut();
        self.proxies.iter().for_each(Proxy::heal);
    }

    fn wait_for_the_new_victim(&self) {
        eventually("the context reaches the new worker", || {
            self.context
                .variable_on(after(0), VICTIM)
                .inspect_err(|error| _ = excuse(error))
                .is_ok()
        });
    }

    /// Kills the victim when `work` has moved so many bytes through a proxy. It must then fail.
    fn kill_during(
        &self,
        (proxy, way, bytes): (usize, Way, u64),
        work: impl FnOnce() -> Result<()> + Send,
    ) {
        self.proxies[proxy].stall_after(way, bytes);
        thread::scope(|scope| {
            let working = scope.spawn(work);
            eventually("the bytes are under way", || self.proxies[proxy].is_stalled(way));
            self.replace_the_victim();
            excuse(&working.join().unwrap().expect_err("its worker was killed"));
        });
        self.wait_for_the_new_victim();
    }

    fn kill_the_holder_in_a_write(&self, random: &mut Rng) {
        let ([a, _], before) = (self.restored(), self.saved());
        let step = self.step(&a, SURVIVOR).unwrap();
        self.kill_during((1, Way::Up, random.u64(BYTES / 4..BYTES * 3 / 4)), step);
        excuse(&(&a).outcome().expect_err("its worker was killed"));
        assert_eq!(self.saved(), before);
    }

    fn kill_the_writer(&self, random: &mut Rng) {
        let variable = self.context.variable_on(after(0), SURVIVOR).unwrap();
        self.step(&variable, VICTIM).unwrap()().unwrap();
        let step = self.step(&variable, VICTIM).unwrap();
        self.kill_during((0, Way::Up, random.u64(BYTES / 4..BYTES * 3 / 4)), step);
        let survived = steps(&(&variable).outcome().unwrap());
        assert!((1..=2).contains(&survived));
        self.step(&variable, VICTIM).unwrap()().unwrap();
        assert!((survived + 1..=3).contains(&steps(&(&variable).outcome().unwrap())));
    }

    /// The first variable has arrived by then, and the second has not.
    fn kill_in_a_save(&self, random: &mut Rng) {
        let (variables, before) = (self.restored(), self.saved());
        self.step_both(&variables).unwrap();
        let bytes = random.u64(BYTES * 5 / 4..BYTES * 3 / 2);
        self.kill_during((1, Way::Down, bytes), || self.save(&variables));
        assert_eq!(self.saved(), before);
    }

    fn kill_at_any_time(&self, random: &mut Rng) {
        let (variables, before) = (self.restored(), self.saved());
        let train = || self.step_both(&variables).and_then(|()| self.save(&variables));
        train().unwrap();
        let saves = thread::scope(|scope| {
            let saving = scope.spawn(|| {
                (0..).take_while(|_| train().inspect_err(|error| _ = excuse(error)).is_ok()).count()
            });
            thread::sleep(Duration::from_millis(random.u64(..300)));
            self.replace_the_victim();
            saving.join().unwrap()
        });
        self.wait_for_the_new_victim();
        assert_eq!(self.saved(), before + 1 + saves as i64);
    }
}
