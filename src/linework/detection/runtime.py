"""An exported network, run by ONNX Runtime."""

import os
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from linework.errors import explained

# ONNX Runtime reports usage to its maker unless this is set before it is first imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

onnxruntime.disable_telemetry_events()  # For a program that had imported it already.


class OnnxNetwork:
    def __init__(self, weights: Path, threads: int) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 4
        # ONNX Runtime's errors share no narrower base class.
        with explained(f"cannot load {weights}", Exception):
            self._session = onnxruntime.InferenceSession(
                weights.read_bytes(), options, providers=["CPUExecutionProvider"]
            )

    def __call__(self, pictures: NDArray[np.float32]) -> NDArray[np.float32]:
        edges: NDArray[np.float32] = self._session.run(["edges"], {"pictures": pictures})[0]
        return edges
