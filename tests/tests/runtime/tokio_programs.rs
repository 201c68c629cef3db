use std::sync::Arc;

use tensorpen::ErrorKind::*;
use tensorpen_tests::{Place, at_places};
use tokio::{runtime::Builder, task, time};

use crate::support::*;

at_places!([Local, Worker, Cluster]:
    blocking_calls_are_safe_in_a_task,
    awaiting_a_call_leaves_the_thread_free,
    many_tasks_can_share_a_context,
    dropping_the_future_cancels_the_call,
);

/// Runs `program` as a task of each sort of runtime, with a sync and with an async context that is
/// made and dropped in that task.
fn in_each_runtime<F>(place: Place, program: fn(Arc<Probe>) -> F)
where
    F: Future<Output = ()> + Send + 'static,
{
    for make in [Probe::new, Probe::asynchronous] {
        let mut threads = Builder::new_multi_thread();
        for builder in [&mut Builder::new_current_thread(), threads.worker_threads(2)] {
            let runtime = builder.enable_time().build().unwrap();
            let task = runtime.spawn(async move { program(Arc::new(make(place.setup()))).await });
            runtime.block_on(task).unwrap();
        }
    }
}

fn blocking_calls_are_safe_in_a_task(place: Place) {
    in_each_runtime(place, |probe| async move {
        // More calls than a task's budget of polls, which nothing refills while it blocks.
        for n in 0..300 {
            assert_eq!(probe.step(probe.tensor(int(n)), "").int(), n);
        }
        let gate = probe.gates.add();
        gate.open();
        assert_eq!(probe.step(int(1), &gate.script()).int(), 1);
        probe.step(int(1), "sleep").timeout(BRIEF / 5).fails(DeadlineExceeded, &[]);
        probe.context.sync().unwrap();
    });
}

fn awaiting_a_call_leaves_the_thread_free(place: Place) {
    in_each_runtime(place, |probe| async move {
        let gate = probe.gates.add();
        let call = async {
            let outputs = probe.step(int(4), &gate.script()).run_async().await.unwrap();
            probe.context.sync_async().await.unwrap();
            outputs.wait_async().await.unwrap();
            outputs.one().fetch_async().await.unwrap()
        };
        let open = async {
            reach(&gate).await;
            gate.open();
        };
        assert_eq!(tokio::join!(call, open).0, int(4));
    });
}

async fn reach(gate: &Gate) {
    let reached = async {
        while !gate.is_reached() {
            time::sleep(BRIEF / 50).await;
        }
    };
    time::timeout(PATIENCE, reached).await.unwrap();
}

fn many_tasks_can_share_a_context(place: Place) {
    in_each_runtime(place, |probe| async move {
        let count_up = async |probe: Arc<Probe>, start: i64| {
            let mut x = probe.tensor(int(start));
            for _ in 0..10 {
                x = probe.step(x, "").attr("plus", 1).run_async().await.unwrap().one();
            }
            assert_eq!(x.fetch_async().await.unwrap(), int(start + 10));
        };
        let tasks: task::JoinSet<()> = (0..16).map(|n| count_up(probe.clone(), n)).collect();
        tasks.join_all().await;
    });
}

fn dropping_the_future_cancels_the_call(place: Place) {
    let probe = Probe::new(place.setup());
    let gate = probe.gates.add();
    Builder::new_current_thread().enable_time().build().unwrap().block_on(async {
        tokio::select! {
            outcome = probe.step(int(1), &gate.script()).run_async() => panic!("{outcome:?}"),
            () = reach(&gate) => {}
        }
        probe.context.sync_async().await.unwrap();
    });
    assert_eq!(probe.records()[0].error, Some(Cancelled));
}
