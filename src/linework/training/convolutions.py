"""Quicker ways through the convolutions that a CPU is slow to train."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import torch
from torch import Tensor, nn

from linework.detection.torch_runtime import has_bfloat16
from linework.training import winograd

# Winograd's transforms take one thread, and only pay beside large matrix products.
_MOST_THREADS = 4
_FEWEST_CHANNELS = 64


@contextmanager
def quick_on_cpu(network: nn.Module, device: torch.device) -> Iterator[None]:
    """For training only: these paths cannot be exported."""
    layers = [layer for layer in network.modules() if type(layer) is nn.Conv2d and device.type == "cpu"]
    bfloat16 = has_bfloat16(device)
    paths = {layer: path for layer in layers if (path := _quicker_path(layer, bfloat16=bfloat16))}
    for layer, path in paths.items():
        vars(layer)["forward"] = partial(path, layer)
    try:
        yield
    finally:
        for layer in paths:
            del vars(layer)["forward"]


def _quicker_path(layer: nn.Conv2d, *, bfloat16: bool) -> Callable[[nn.Conv2d, Tensor], Tensor] | None:
    plain = (layer.kernel_size, layer.stride) == ((3, 3), (1, 1))
    if bfloat16:
        # Other depthwise gradients take 3 to 20 times as long as in float32: most of a light network's step.
        return _in_float32 if layer.groups > 1 and not plain else None
    dense = (layer.groups, layer.dilation, layer.padding, layer.padding_mode) == (1, (1, 1), (1, 1), "zeros")
    wide = min(layer.in_channels, layer.out_channels) >= _FEWEST_CHANNELS
    return (
        winograd.convolve if plain and dense and wide and torch.get_num_threads() <= _MOST_THREADS else None
    )


def _in_float32(layer: nn.Conv2d, features: Tensor) -> Tensor:
    with torch.autocast("cpu", enabled=False):
        return nn.Conv2d.forward(layer, features.float()).to(features.dtype)
