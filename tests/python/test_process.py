"""Living in an interpreter: its lock, signals, forks and exit."""

import os
import signal
import subprocess
import threading
import time

import psutil
import pytest
import tensorpen as tp
from support import command_for, guest, has_ended, run, until, workers_under

PLACES = ["tp.Context(%s)", "tp.local_cluster(1, %s)"]


def test_importing_starts_no_thread_and_needs_no_extra():
    run("""
        import pathlib
        names = [name.read_text() for name in pathlib.Path("/proc/self/task").glob("*/comm")]
        assert not any("tensorpen" in name for name in names)
        assert not {"ray", "dask", "ml_dtypes", "asyncio"} & set(sys.modules)
    """)


def test_another_thread_runs_during_a_load_and_a_call(tmp_path):
    """Each can end only through the other thread, so holding the lock would hang."""
    run(f"""
        import threading
        os.chdir({str(tmp_path)!r})
        os.mkfifo("module")

        def help():
            with open("module", "wb") as pipe:
                pipe.write(open(PROBE, "rb").read())
            while not os.path.exists("go.reached"):
                time.sleep(0.001)
            open("go", "w").close()

        threading.Thread(target=help).start()
        ctx = tp.Context(writable_dirs=os.getcwd())
        ctx.register("module")["step"](0, script=f"gate {{os.getcwd()}}/go")
    """)


def test_another_thread_counts_while_a_module_compiles():
    ticks, done = [], threading.Event()

    def count():
        while not done.wait(0.001):
            ticks.append(time.monotonic())

    threading.Thread(target=count, daemon=True).start()
    with tp.Context(cache_dir=False) as ctx:
        step = ctx.register(guest("probe").read_bytes() + b"\0\4\3gil")["step"]
        start = time.monotonic()
        step(0)
        end = time.monotonic()
    done.set()
    assert sum(start < tick < end for tick in ticks) > 10


@pytest.mark.parametrize("place", PLACES)
def test_ctrl_c_cancels_the_guest_and_the_next_call_works(place, tmp_path):
    settings = f"writable_dirs={str(tmp_path)!r}, on_record=records.append"
    code = f"""
        import signal
        signal.signal(signal.SIGINT, signal.default_int_handler)
        records = []
        with {place % settings} as ctx:
            step = ctx.register(PROBE)["step"]
            try:
                step(0, script="gate {tmp_path}/go; spin")
            except KeyboardInterrupt:
                print("interrupted", flush=True)
            ctx.sync()
            print(int(step(1, plus=1)), records[0].error)
    """
    (tmp_path / "go").touch()
    with subprocess.Popen(command_for(code), stdout=-1, text=True, process_group=0) as child:
        until((tmp_path / "go.reached").exists)
        start = time.monotonic()
        # As a terminal does, to the whole group.
        os.killpg(child.pid, signal.SIGINT)
        assert child.stdout.readline() == "interrupted\n"
        assert time.monotonic() - start < 1
        assert child.stdout.read() == "2 Cancelled\n"


def test_every_wait_can_be_interrupted(tmp_path):
    printed = run(f"""
        import signal
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        os.mkfifo({str(tmp_path / "never")!r})
        ctx, lazy = tp.Context(), tp.Context(asynchronous=True)
        probe, variable = ctx.register(PROBE), ctx.variable(0)
        probe["append"].start(variable, digit=1, script="sleep")
        pending = lazy.register(PROBE)["step"](0, script="sleep")
        waits = [
            pending.numpy,
            lambda: pending.shape,
            lazy.sync,
            variable.read,
            lambda: variable.assign(1),
            lambda: lazy.ops.Neg.bind(X=pending),
            lambda: ctx.save_variables({str(tmp_path / "saved.npz")!r}, {{"v": variable}}),
            lambda: ctx.register({str(tmp_path / "never")!r}),
            probe["look_up"].bind(rows=[1], on_load="sleep").prepare,
            probe["step"].start(0, script="sleep").result,
        ]
        for wait in waits:
            try:
                signal.setitimer(signal.ITIMER_REAL, 0.03)
                wait()
            except KeyboardInterrupt:
                print(end=".")
    """)
    assert printed == "." * 10


@pytest.mark.parametrize("place", PLACES)
def test_a_forked_child_cannot_use_what_it_inherits_but_can_start_anew(place):
    printed = run(f"""
        import gc, pickle, warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        with {place % ""} as ctx:
            step = ctx.register(PROBE)["step"]
            handle, busy, pickled = step([1, 2]), step.start(0, script="spin"), pickle.dumps(step)
            view = handle.numpy()
            pickle.loads(pickled)(0)
            for _ in range(5):
                if (child := os.fork()) == 0:
                    for use in (handle.numpy, lambda: step(0), ctx.sync, busy.cancel):
                        try:
                            use()
                            print("it worked")
                        except tp.ClosedError as error:
                            assert "forked" in str(error)
                    del handle, step, busy, use
                    gc.collect()
                    anew = tp.Context().register(PROBE)["step"]
                    assert anew(view).tolist() == pickle.loads(pickled)(view).tolist() == [1, 2]
                    try:
                        anew.options(timeout=0.02)(0, script="spin")
                    except tp.DeadlineExceededError:
                        # This leaves the `with`, and runs the exit handlers.
                        sys.exit(7)
                assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 7
            print(step(handle, plus=1).tolist())
    """)
    assert printed == "[2, 3]\n"


def test_the_interpreter_exits_cleanly_with_work_in_flight():
    printed = run("""
        import contextlib, threading

        def fallback(call):
            while True:
                pass

        def work(call):
            while True:
                with contextlib.suppress(tp.Error):
                    call()

        ctx = tp.Context(asynchronous=True, fallback=fallback)
        step, sync = ctx.register(PROBE)["step"], tp.Context().register(PROBE)["step"]
        sync(0)
        pending = [step(0, script=script) + 1 for script in ("spin", "sleep")]
        ctx.ops.Endless.start()
        for call in (pending[0].numpy, lambda: sync(0, script="spin"), lambda: sync(0).numpy()):
            threading.Thread(target=work, args=[call], daemon=True).start()
        uncompiled = open(PROBE, "rb").read() + bytes([0, 17, 16]) + os.urandom(8).hex().encode()
        ctx.register(uncompiled)["step"](0)
        time.sleep(0.05)
        print("done")
    """)
    assert printed == "done\n"


def test_the_last_context_takes_its_threads_along():
    run("""
        import gc, psutil
        before = psutil.Process().num_threads()
        with tp.Context() as closed:
            kept = closed.ops.Neg(1)
        tp.Context().ops.Neg(1)
        gc.collect()
        while psutil.Process().num_threads() > before:
            time.sleep(0.01)
    """)


def test_a_guests_trap_is_no_crash_whenever_a_crash_reporter_comes_or_goes():
    printed = run("""
        import faulthandler
        faulthandler.enable()
        step = tp.Context().register(PROBE)["step"]
        on, off = faulthandler.enable, faulthandler.disable
        for changes in ([off], [on], [off, on], [off], [on, off]):
            [change() for change in changes]
            try:
                step(0, script="panic")
            except tp.PanicError:
                print(end=".")
    """)
    assert printed == "....."


def test_workers_end_with_a_program_that_is_killed():
    code = """
        with tp.local_cluster(2):
            print(flush=True)
            time.sleep(600)
    """
    with subprocess.Popen(command_for(code), stdout=subprocess.PIPE) as child:
        child.stdout.readline()
        workers = workers_under(psutil.Process(child.pid))
        child.kill()
    assert len(workers) == 2
    until(lambda: all(map(has_ended, workers)))
