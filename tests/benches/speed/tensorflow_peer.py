"""Times TensorFlow's eager add: one round, in seconds per op, for each line on stdin.

Usage: python isolation.py python tensorflow_peer.py {local,remote}
"""

import os
import subprocess
import sys
import time
from contextlib import ExitStack

import isolation

OPS = 2000
CLUSTER = {"worker": ["127.0.0.1:7001"]}


def main():
    isolation.require()
    import tensorflow as tf

    with ExitStack() as stack:
        if sys.argv[1] == "remote":
            code = f"import tensorflow as tf; tf.distribute.Server({CLUSTER}).join()"
            server = subprocess.Popen([sys.executable, "-c", code], stdout=sys.stderr)
            stack.callback(server.kill)
            tf.config.experimental_connect_to_cluster(tf.train.ClusterSpec(CLUSTER))
            tf.config.experimental.set_synchronous_execution(False)
            stack.enter_context(tf.device("/job:worker/replica:0/task:0/device:CPU:0"))
        one = tf.identity(tf.constant(1.0))
        for _ in sys.stdin:
            start, total = time.perf_counter(), one
            for _ in range(OPS):
                total = tf.add(total, one)
            assert total.numpy() == OPS + 1
            print((time.perf_counter() - start) / OPS, flush=True)
    # Leaving normally would wait for the server that was just killed.
    os._exit(0)


if __name__ == "__main__":
    main()
