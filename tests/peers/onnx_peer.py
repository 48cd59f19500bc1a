"""Times onnxruntime on the CPU, and prints the median frame as a JSON object.

Usage: onnx_peer.py MODEL THREADS FRAMES
"""

import json
import sys
import time

import numpy as np
import onnxruntime

model, threads, frames = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = threads
session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
(picture,) = session.get_inputs()
inputs = {picture.name: np.random.default_rng(0).random(picture.shape, np.float32)}

session.run(None, inputs)
times = []
for _ in range(frames):
    wall, cpu = time.perf_counter(), time.process_time()
    session.run(None, inputs)
    times.append((time.perf_counter() - wall, time.process_time() - cpu))
seconds, cpu_seconds = sorted(times)[frames // 2]
print(json.dumps({"seconds": seconds, "cpu_seconds": cpu_seconds}))
