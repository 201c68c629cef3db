"""Loading, files, transfers and closing let other threads run, and Ctrl-C stops a load."""

import numpy as np
import pytest
from onnx import numpy_helper
from onnx_models import parse
from support import run

WEIGHTS = 1 << 20


@pytest.mark.parametrize("source", ["path", "open(path, 'rb').read()"])
def test_ctrl_c_cancels_the_loading_of_a_model(source, tmp_path):
    """Another thread sends the signal, so the load must have let go of the lock too."""
    proto = parse("(int64 i) => (float y) { y = Gather(w, i) }")
    proto.graph.initializer.append(numpy_helper.from_array(np.arange(WEIGHTS, dtype="f"), "w"))
    (tmp_path / "m.onnx").write_bytes(proto.SerializeToString())
    printed = run(f"""
        import signal, threading
        signal.signal(signal.SIGINT, signal.default_int_handler)
        os.chdir({str(tmp_path)!r})
        path, records = "m.onnx", []
        limits = {{"concurrent_calls": 1}}
        ctx = tp.Context(limits=limits, writable_dirs=os.getcwd(), on_record=records.append)

        def until(condition):
            while not condition():
                time.sleep(0.005)

        def interrupt():
            until(lambda: ctx.memory_used >= idle + {4 * WEIGHTS})
            os.kill(os.getpid(), signal.SIGINT)

        # With the only sandbox taken, the loader waits for as long as it is let.
        ctx.builtin("onnx")
        holder = ctx.register(PROBE)["step"].start(0, script=f"gate {{os.getcwd()}}/go")
        until(lambda: os.path.exists("go.reached"))
        idle = ctx.memory_used
        threading.Thread(target=interrupt).start()
        try:
            ctx.load({source})
        except KeyboardInterrupt:
            print("interrupted")
        until(lambda: ctx.memory_used < idle + {WEIGHTS})
        open("go", "w").close()
        holder.result()
        print(ctx.load({source})(5).item())
        print([record.error for record in records if record.function == "load"].count(None))
    """)
    assert printed == "interrupted\n5.0\n1\n"


def test_another_thread_feeds_the_tensor_file_that_is_being_read(tmp_path):
    np.save(tmp_path / "x.npy", np.arange(1 << 16))
    run(f"""
        import threading
        os.chdir({str(tmp_path)!r})
        os.mkfifo("pipe")

        def feed():
            with open("pipe", "wb") as pipe:
                pipe.write(open("x.npy", "rb").read())

        threading.Thread(target=feed).start()
        [x] = tp.read_tensors("pipe").values()
        assert (x == np.arange(1 << 16)).all()
    """)


def test_another_thread_sees_the_tensor_file_that_is_being_written(tmp_path):
    """Until it is whole, it has another name."""
    run(f"""
        import threading
        os.chdir({str(tmp_path)!r})
        seen = threading.Event()

        def watch():
            while not set(os.listdir()) - {{"x.npy"}}:
                time.sleep(0.001)
            seen.set()

        # No thread is then made to give way, so the watcher runs only where the lock is let go.
        sys.setswitchinterval(1000)
        threading.Thread(target=watch, daemon=True).start()
        for _ in range(20):
            if not seen.is_set():
                tp.write_tensors("x.npy", {{"x": np.zeros(16 << 20, np.float32)}})
        assert seen.is_set()
    """)


def test_another_thread_counts_during_an_upload_a_download_and_a_close():
    """The worker is frozen until the count is full, so a wait that held the lock would stop it."""
    run("""
        import psutil, threading

        def while_frozen(work):
            has_begun, ticks = threading.Event(), []

            def count():
                has_begun.wait()
                for tick in range(20):
                    time.sleep(0.001)
                    ticks.append(tick)
                worker.resume()

            counter = threading.Thread(target=count)
            counter.start()
            worker.suspend()
            while any(
                open(f"/proc/{thread.id}/stat").read().rpartition(") ")[2][0] != "T"
                for thread in worker.threads()
            ):
                time.sleep(0.001)
            has_begun.set()
            outcome = work()
            assert len(ticks) == 20
            counter.join()
            return outcome

        # No thread is then made to give way, so the count runs only where the lock is let go.
        sys.setswitchinterval(1000)
        with tp.local_cluster(1, limits={"reconnect": "60s"}) as ctx:
            [worker] = psutil.Process().children()
            x = np.arange(1 << 20)
            handle = while_frozen(lambda: ctx.tensor(x, device="/job:worker"))
            assert (while_frozen(handle.numpy) == x).all()
            while_frozen(ctx.close)
    """)
