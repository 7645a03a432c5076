"""A second graph for an exported model, which a CPU runs in 8-bit integers."""

import tempfile
from collections.abc import Iterable
from pathlib import Path

import onnx
from onnxruntime import quantization
from torch import Tensor

from linework.detection.card import QUANTISED_FILE, WEIGHTS_FILE
from linework.files.disk import write_whole

# These narrow layers cause most of the error, and run little faster as integers.
_FIRST_IN_FLOAT = 7


class _Calibration(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, pictures: Iterable[Tensor]) -> None:
        self._inputs = ({"pictures": picture[None].contiguous().cpu().numpy()} for picture in pictures)

    def get_next(self) -> object:
        return next(self._inputs, None)


def quantise(folder: Path, pictures: Iterable[Tensor]) -> None:
    """The normalised `pictures` show what range each layer's values have."""
    with tempfile.TemporaryDirectory() as scratch:
        folded, quantised = Path(scratch, "folded.onnx"), Path(scratch, "quantised.onnx")
        quantization.quant_pre_process(folder / WEIGHTS_FILE, folded, skip_symbolic_shape=True)
        nodes = onnx.load(folded).graph.node
        convolutions = [place for place, node in enumerate(nodes) if node.op_type == "Conv"]
        # From the last convolution on it is float too, so that the map has no steps.
        in_float = nodes[: convolutions[:_FIRST_IN_FLOAT][-1] + 1] + nodes[convolutions[-1] :]
        quantization.quantize_static(
            folded,
            quantised,
            _Calibration(pictures),
            op_types_to_quantize=["Conv", "Add", "Resize", "Relu", "Clip"],
            activation_type=quantization.QuantType.QUInt8,
            per_channel=True,
            reduce_range=True,  # Without VNNI, an x86 processor's sums overflow on full 8-bit kernels.
            nodes_to_exclude=[node.name for node in in_float],
        )
        write_whole(folder / QUANTISED_FILE, quantised.read_bytes())
