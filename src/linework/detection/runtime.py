"""An exported network, run by ONNX Runtime."""

from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from linework.cores import Device
from linework.detection.card import QUANTISED_FILE, WEIGHTS_FILE, Card
from linework.errors import LineworkError, explained

onnxruntime.disable_telemetry_events()  # For a program that imported it before linework.

_CPU, _CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"


def _providers(device: Device) -> list[Any]:
    if device == "cpu" or _CUDA not in onnxruntime.get_available_providers():
        return [_CPU]
    onnxruntime.preload_dlls()  # Finds CUDA's libraries where pip put them.
    # By default it would try out every convolution anew for each size of picture.
    return [(_CUDA, {"cudnn_conv_algo_search": "HEURISTIC"}), _CPU]


class OnnxNetwork:
    def __init__(self, folder: Path, card: Card, threads: int, device: Device = "auto") -> None:
        providers = _providers(device)
        weights = folder / (QUANTISED_FILE if card.quantised and providers == [_CPU] else WEIGHTS_FILE)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 4
        # ONNX Runtime's errors share no narrower base class.
        with explained(f"cannot load {weights}", Exception):
            self._session = onnxruntime.InferenceSession(weights.read_bytes(), options, providers)
        # Without a working GPU, the runtime falls back to the CPU in silence.
        if device == "cuda" and _CUDA not in self._session.get_providers():
            raise LineworkError(
                "--device cuda needs an NVIDIA GPU, and the package onnxruntime-gpu in place of onnxruntime"
            )

    def __call__(self, pictures: NDArray[np.float32]) -> NDArray[np.float32]:
        edges: NDArray[np.float32] = self._session.run(["edges"], {"pictures": pictures})[0]
        return edges
