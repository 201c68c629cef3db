//! Lets the thread that has something to send drive the connection itself. Waking the network's
//! thread for that would take as long as the whole trip to a worker nearby.

use std::cell::RefCell;

use async_task::Runnable;
use tokio::runtime::Handle;

/// A message takes two steps: one to frame it, and one to write it.
const MAX_STEPS: usize = 8;

// The tasks that were woken while this thread is helping.
thread_local!(static WOKEN: RefCell<Option<Vec<Runnable>>> = const { RefCell::new(None) });

/// Runs a connection's tasks on a runtime, or on a thread that wakes them within [`help`].
#[derive(Clone)]
pub struct Helped(pub Handle);

impl<F: Future<Output: Send> + Send + 'static> hyper::rt::Executor<F> for Helped {
    fn execute(&self, work: F) {
        let runtime = self.0.clone();
        let schedule = move |task: Runnable| {
            let mut task = Some(task);
            let _ = WOKEN.try_with(|woken| {
                woken.borrow_mut().iter_mut().for_each(|woken| woken.extend(task.take()));
            });
            task.map(|task| runtime.spawn(async { task.run() }));
        };
        let (runnable, task) = async_task::spawn(async { drop(work.await) }, schedule);
        task.detach();
        runnable.schedule();
    }
}

/// Calls `wake`, and runs here the tasks of `runtime` that it wakes.
pub fn help(runtime: &Handle, wake: impl FnOnce()) {
    struct Helping;
    impl Drop for Helping {
        fn drop(&mut self) {
            WOKEN.take().into_iter().flatten().for_each(Runnable::schedule);
        }
    }
    let (_runtime, _helping) = (runtime.enter(), Helping);
    WOKEN.set(Some(Vec::new()));
    wake();
    let next = || WOKEN.with_borrow_mut(|woken| woken.as_mut()?.pop());
    for task in std::iter::from_fn(next).take(MAX_STEPS) {
        task.run();
    }
}
