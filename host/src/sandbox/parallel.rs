//! Parallel sections. Tasks run in helper instances: further instances of the guest's module on
//! the same memory, each with its own store and stack, and with no host calls but `panic`
//! and `native_matmul`.

use std::{
    sync::{
        Arc,
        atomic::{
            AtomicBool, AtomicU64,
            Ordering::{AcqRel, Acquire, Relaxed, Release},
        },
    },
    time::Duration,
};

use parking_lot::Mutex;
use tensorpen_abi::TASK_EXPORT;
use wasmtime::{
    Caller, Global, InstancePre, Linker, Memory, Module, ResourceLimiter, Store, TypedFunc,
    UpdateDeadline, Val,
};

use super::{
    Control, Policy, Signal,
    calls::{self, Guest},
    engine::refused,
    failure,
    instance::on_tick,
    memory::{Reservation, WASM_PAGE},
    native_matmul::{Arguments, native_matmul},
    state::{INSTANCE_OVERHEAD, State, TABLE_ELEMENT},
};
use crate::{
    Error, ErrorKind, Result,
    tensor::{Charge, charge_mappings},
};

const STACK_POINTER: &str = "__stack_pointer";
const HELPER_STACK: usize = 1 << 20;
/// Its fiber's stack, and the guard of that.
const MAPPINGS_PER_HELPER: u64 = 2;
/// Code that calls nothing may keep data this far below the stack pointer.
const RED_ZONE: i32 = 128;
/// Sections come in bursts, so a helper waits this long for the next before it gives up its
/// thread. The caller waits as long for the last tasks.
const LINGER: Duration = Duration::from_micros(300);

/// A sandbox's helpers, made at its first section. Helper 0 runs on the caller's thread and stack.
#[derive(Default)]
pub struct Team {
    own: Option<Helper>,
    seats: Vec<Arc<Seat>>,
}

/// Where a helper that runs on the pool gets its work.
struct Seat {
    desk: Mutex<Desk>,
    has_work: AtomicBool,
}

struct Desk {
    section: Option<Arc<Section>>,
    /// Absent while a task of the pool has it.
    helper: Option<Helper>,
}

struct Section {
    context: u32,
    tasks: u64,
    memory_size: usize,
    control: Arc<Control>,
    claimed: AtomicU64,
    finished: AtomicU64,
    /// The helpers that are at work.
    working: AtomicU64,
    failure: Mutex<Option<Error>>,
    /// Raised when all tasks have finished, one has failed, or the caller has gone.
    ended: Signal,
}

struct Helper {
    store: Store<HelperState>,
    thread: u32,
    task: TypedFunc<(u32, u32, u32), ()>,
    memory: Memory,
    stack_pointer: Option<Global>,
    _mappings: Charge,
}

pub struct HelperState {
    policy: Arc<Policy>,
    reservation: Arc<Reservation>,
    section: Option<Arc<Section>>,
    /// The ticks that a task may still run after another has trapped.
    grace: u32,
}

pub async fn parallel_for(caller: &mut Caller<'_, State>, context: u32, tasks: u32) -> Result<()> {
    let control = caller.data().control()?.clone();
    let stack_pointer = stack_pointer(caller);
    let threads = thread_count(caller)?.min(tasks as usize).max(1);
    Box::pin(recruit(caller, threads)).await?;
    let section = Arc::new(Section {
        context,
        tasks: tasks.into(),
        memory_size: calls::memory(caller)?.data_size(&*caller),
        control,
        claimed: 0.into(),
        finished: 0.into(),
        working: 0.into(),
        failure: Mutex::new(None),
        ended: Signal::default(),
    });
    let _end_with_caller = EndOnDrop(&section);
    let Team { own, seats } = &mut caller.data_mut().team;
    seats[..threads - 1].iter().for_each(|seat| seat.post(&section));
    let own = own.as_mut().ok_or_else(|| Error::internal("a section has no helper"))?;
    own.set_stack(stack_pointer.map(|top| top.wrapping_sub(RED_ZONE)))?;
    own.work(&section).await;
    if tasks > 0 && !section.control.scope.threads.spin_until(LINGER, || section.ended.is_raised())
    {
        section.ended.wait().await;
    }
    if section.has_bare_trap() {
        section.ended.wait_for(|| (section.working.load(Acquire) == 0).then_some(())).await;
    }
    section.failure.lock().take().map_or(Ok(()), Err)
}

impl Section {
    /// When two tasks panic at once, Rust's runtime lets one report and makes the other trap. So
    /// after a trap the other tasks get a moment, and a panic among them replaces it.
    fn has_bare_trap(&self) -> bool {
        self.failure.lock().as_ref().is_some_and(|error| error.kind() == ErrorKind::Trap)
    }

    fn fail(&self, error: Error) {
        let mut failure = self.failure.lock();
        let explains =
            |first: &Error| (first.kind(), error.kind()) == (ErrorKind::Trap, ErrorKind::Panic);
        if failure.as_ref().is_none_or(explains) {
            *failure = Some(error);
        }
    }
}

/// Without a stack pointer to set, threads would share one stack.
pub fn thread_count(caller: &mut Caller<'_, State>) -> Result<usize> {
    let allowance = caller.data().control()?.allowance;
    // Stacks take at most an eighth of the memory, so that a limit that suits a small machine suits a large one.
    let affordable = allowance.memory / (8 * HELPER_STACK as u64);
    let allowed = allowance.threads.unwrap_or_else(crate::system::cores).min(affordable as usize);
    Ok(if allowed > 1 && stack_pointer(caller).is_some() { allowed } else { 1 })
}

fn stack_pointer(caller: &mut Caller<'_, State>) -> Option<i32> {
    let global = caller.get_export(STACK_POINTER)?.into_global()?;
    global.ty(&*caller).mutability().is_var().then(|| global.get(caller).i32())?
}

/// Makes helpers until there are `threads`. None of them is running a task meanwhile.
async fn recruit(caller: &mut Caller<'_, State>, threads: usize) -> Result<()> {
    let team = &caller.data().team;
    let missing = usize::from(team.own.is_some()) + team.seats.len()..threads;
    if missing.is_empty() {
        return Ok(());
    }
    // Instantiation writes the data segments again, over what the guest has made of them.
    let data = caller.data().code.structure.data.clone();
    let _charge =
        caller.data().policy.account.budget.charge(data.len() as u64, "starting threads")?;
    let saved = Guest::new(caller)?.bytes(data.start, data.len())?.to_vec();
    for thread in missing {
        let state = caller.data_mut();
        let tables = state.code.structure.table_elements * TABLE_ELEMENT;
        state.footprint.grow(INSTANCE_OVERHEAD + tables, "a guest's thread")?;
        let mut helper = Helper::new(state, thread as u32).await?;
        if thread == 0 {
            caller.data_mut().team.own = Some(helper);
            continue;
        }
        let top = calls::memory(caller)?.data_size(&*caller) + HELPER_STACK;
        calls::grow_to(caller, top)?;
        helper.set_stack(Some((top - 16) as i32))?;
        let desk = Mutex::new(Desk { section: None, helper: Some(helper) });
        caller.data_mut().team.seats.push(Arc::new(Seat { desk, has_work: false.into() }));
    }
    Guest::new(caller)?.write(data.start, &saved)
}

struct EndOnDrop<'a>(&'a Section);

impl Drop for EndOnDrop<'_> {
    fn drop(&mut self) {
        self.0.ended.raise();
    }
}

impl Seat {
    fn post(self: &Arc<Self>, section: &Arc<Section>) {
        let mut desk = self.desk.lock();
        desk.section = Some(section.clone());
        self.has_work.store(true, Release);
        if let Some(helper) = desk.helper.take() {
            drop(desk);
            section.control.scope.threads.spawn(self.clone().serve(helper));
        }
    }

    async fn serve(self: Arc<Self>, mut helper: Helper) {
        loop {
            let section = {
                let mut desk = self.desk.lock();
                self.has_work.store(false, Relaxed);
                let Some(section) = desk.section.take() else {
                    desk.helper = Some(helper);
                    return;
                };
                section
            };
            let threads = &section.control.scope.threads;
            // The ticks must go on even if the caller has left, or a task could spin for ever.
            let _ticking = threads.ticker.begin();
            section.control.metered(helper.work(&section)).await;
            threads.spin_until(LINGER, || self.has_work.load(Acquire));
        }
    }
}

impl Helper {
    async fn new(main: &mut State, thread: u32) -> Result<Self> {
        let (policy, compiled) = (main.policy.clone(), main.compiled.clone());
        let _mappings = charge_mappings(MAPPINGS_PER_HELPER)?;
        let link = || link(compiled.main.module()).map_err(refused);
        let linked = compiled.helper.get_or_init(link).as_ref().map_err(Error::clone)?;
        let reservation = main.regions.reservation().clone();
        let state = HelperState {
            policy: policy.clone(),
            reservation: reservation.clone(),
            section: None,
            grace: 2,
        };
        let mut store = Store::new(&policy.engine.wasmtime, state);
        store.limiter(|state| state);
        store.epoch_deadline_callback(|mut store| {
            let HelperState { section, grace, .. } = store.data_mut();
            let Some(section) = section else { return Ok(UpdateDeadline::Continue(1)) };
            if section.ended.is_raised() {
                if *grace == 0 || !section.has_bare_trap() {
                    return Ok(UpdateDeadline::Interrupt);
                }
                *grace -= 1;
            }
            Ok(on_tick(&section.control)?)
        });
        let instance =
            reservation.provide(linked.instantiate_async(&mut store)).await.map_err(refused)?;
        Ok(Self {
            task: instance.get_typed_func(&mut store, TASK_EXPORT).map_err(refused)?,
            memory: instance
                .get_memory(&mut store, "memory")
                .ok_or_else(|| Error::internal("no memory"))?,
            stack_pointer: instance.get_global(&mut store, STACK_POINTER),
            thread,
            store,
            _mappings,
        })
    }

    fn set_stack(&mut self, top: Option<i32>) -> Result<()> {
        let (Some(global), Some(top)) = (self.stack_pointer, top) else { return Ok(()) };
        global.set(&mut self.store, Val::I32(top)).map_err(refused)
    }

    /// Runs tasks until none is left to claim.
    async fn work(&mut self, section: &Arc<Section>) {
        section.working.fetch_add(1, AcqRel);
        let outcome = self.run_tasks(section).await;
        let state = self.store.data_mut();
        if let Err(stop) = &outcome {
            section.fail(failure::explain(stop, None, &state.policy.limits));
        }
        state.section = None;
        section.working.fetch_sub(1, AcqRel);
        if outcome.is_err() || section.ended.is_raised() {
            section.ended.raise();
        }
    }

    async fn run_tasks(&mut self, section: &Arc<Section>) -> wasmtime::Result<()> {
        let pages =
            (section.memory_size.saturating_sub(self.memory.data_size(&self.store))) / WASM_PAGE;
        self.memory.grow(&mut self.store, pages as u64)?;
        self.store.data_mut().section = Some(section.clone());
        self.store.set_epoch_deadline(1);
        while !section.ended.is_raised() {
            let task = section.claimed.fetch_add(1, Relaxed);
            if task >= section.tasks {
                break;
            }
            self.task
                .call_async(&mut self.store, (section.context, task as u32, self.thread))
                .await?;
            if section.finished.fetch_add(1, AcqRel) + 1 == section.tasks {
                section.ended.raise();
            }
        }
        Ok(())
    }
}

fn link(module: &Module) -> wasmtime::Result<InstancePre<HelperState>> {
    let mut linker = Linker::new(module.engine());
    linker.allow_shadowing(true);
    for import in module.imports() {
        let (wasmtime::ExternType::Func(ty), name) = (import.ty(), import.name().to_owned()) else {
            continue;
        };
        let refuse = move |_: Caller<HelperState>, _: &[Val], _: &mut [Val]| {
            Err(forbidden(&format!("call `{name}`")))
        };
        linker.func_new(import.module(), import.name(), ty, refuse)?;
    }
    let panic = |caller: Caller<HelperState>, text: u32, len: u32, at: u32, at_len: u32| {
        let reservation = &caller.data().reservation;
        let read =
            |ptr: u32, len: u32| reservation.copy_while_shared(ptr as usize, calls::text_len(len));
        wasmtime::Result::<()>::Err(calls::panicked(&read(text, len), &read(at, at_len)).into())
    };
    linker.func_wrap(tensorpen_abi::IMPORT_MODULE, "panic", panic)?;
    linker.func_wrap_async(
        tensorpen_abi::IMPORT_MODULE,
        "native_matmul",
        |mut caller, arguments| {
            Box::new(async move { caller.data_mut().multiply(arguments).await })
        },
    )?;
    linker.instantiate_pre(module)
}

impl HelperState {
    async fn multiply(&mut self, arguments: Arguments) -> wasmtime::Result<()> {
        // A task that has no loop would not learn from a tick that its section has ended.
        let section = self.section.as_ref().filter(|section| !section.ended.is_raised());
        let control = &section.ok_or(wasmtime::Trap::Interrupt)?.control;
        let outcome = native_matmul(&self.policy, control, &self.reservation, arguments).await;
        outcome.map_err(|error| calls::stop("native_matmul", error))
    }
}

fn forbidden(action: &str) -> wasmtime::Error {
    Error::misuse(format!("a task of a parallel section cannot {action}")).into()
}

/// Outside a section only the host grows a helper's view, to what the main instance was allowed.
impl ResourceLimiter for HelperState {
    fn memory_growing(&mut self, _: usize, _: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        if self.section.is_some() { Err(forbidden("grow the memory")) } else { Ok(true) }
    }

    fn table_growing(&mut self, _: usize, _: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        if self.section.is_some() { Err(forbidden("grow a table")) } else { Ok(true) }
    }
}
