"""Native onnxruntime, as `runtimes.rs` asks for it.

Usage: python isolation.py python onnxruntime_peer.py THREADS
"""

import json
import sys
import time
from collections.abc import Callable
from typing import Any

import isolation
from operator_model import values


def open_work(work: dict[str, Any]) -> Callable[[], Any]:
    isolation.require()
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = int(sys.argv[1])
    session = onnxruntime.InferenceSession(work["model"], options, ["CPUExecutionProvider"])
    feeds = {spec["name"]: values(spec) for spec in work["inputs"]}
    return lambda: session.run(None, feeds)[0]


def main() -> None:
    for line in sys.stdin:
        request, start, checksum = json.loads(line), time.perf_counter(), 0.0
        if isinstance(request, dict):
            run = open_work(request)
            checksum = float((run().astype("f8") ** 2).sum())
        else:
            for _ in range(request):
                run()
        print(json.dumps([time.perf_counter() - start, checksum]), flush=True)


if __name__ == "__main__":
    main()
