"""3x3 convolution and its gradients with a quarter of the multiplications, for CPUs.

This is F(4x4, 3x3) of Lavin and Gray, "Fast Algorithms for Convolutional Neural Networks", 2016.
A tile d and a filter g give A'[(G g G') * (B' d B)]A. Summed over channels, the inner product is
36 matrix products. PyTorch has no such path with gradients.
"""

import math
from typing import Any

import numba
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from linework.contours.compiled import compiled

Floats = NDArray[np.float32]
Matrix = tuple[tuple[float, ...], ...]  # Tuples, since numba unrolls loops of a known length.


def _matrix(*rows: list[float]) -> Matrix:
    return tuple(tuple(map(np.float32, row)) for row in rows)  # type: ignore[arg-type]


_STEP = 4
_POINTS = 6
_INPUT = _matrix(
    [4, 0, -5, 0, 1, 0],
    [0, -4, -4, 1, 1, 0],
    [0, 4, -4, -1, 1, 0],
    [0, -2, -1, 2, 1, 0],
    [0, 2, -1, -2, 1, 0],
    [0, 4, 0, -5, 0, 1],
)
_FILTER = _matrix(
    [1 / 4, 0, 0],
    [-1 / 6, -1 / 6, -1 / 6],
    [-1 / 6, 1 / 6, -1 / 6],
    [1 / 24, 1 / 12, 1 / 6],
    [1 / 24, -1 / 12, 1 / 6],
    [0, 0, 1],
)
_OUTPUT = _matrix([1, 0, 0, 0], [1, 1, 1, 1], [1, -1, 1, -1], [1, 2, 4, 8], [1, -2, 4, -8], [0, 0, 0, 1])


def convolve(layer: nn.Conv2d, features: Tensor) -> Tensor:
    """What `layer` gives, if it is 3x3 with a stride and a padding of 1."""
    result: Tensor = _Convolution.apply(features, layer.weight)
    return result if layer.bias is None else result.add_(layer.bias[:, None, None])


class _Convolution(torch.autograd.Function):
    """Each transform is linear, so its gradient is its transpose: `_spread` and `_gather` swap."""

    @staticmethod
    def forward(context: Any, features: Tensor, weight: Tensor) -> Tensor:
        tiles, filters = _spread(features, _INPUT), _spread(weight, _FILTER)
        context.save_for_backward(tiles, filters)
        context.shapes = features.shape, weight.shape
        return _gather(tiles @ filters.mT, _OUTPUT, (len(features), len(weight), *features.shape[2:]))

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, Tensor]:
        tiles, filters = context.saved_tensors
        products = _spread(gradients[0], _OUTPUT)
        return (
            _gather(products @ filters, _INPUT, context.shapes[0]),
            _gather(products.mT @ tiles, _FILTER, context.shapes[1]),
        )


def _spread(pictures: Tensor, matrix: Matrix) -> Tensor:
    """(N, C, H, W) to (36, tiles, C): `matrix` d `matrix`' for each tile d."""
    count, channels, height, width = pictures.shape
    tiles = torch.empty(_POINTS**2, count * math.ceil(height / _STEP) * math.ceil(width / _STEP), channels)
    _spread_tiles(pictures.detach().permute(0, 2, 3, 1).contiguous().numpy(), matrix, tiles.numpy())
    return tiles


def _gather(tiles: Tensor, matrix: Matrix, shape: tuple[int, ...]) -> Tensor:
    """The transpose of `_spread`. Tiles add up where they overlap."""
    pictures = torch.empty(shape, memory_format=torch.channels_last).zero_()
    _gather_tiles(tiles.numpy(), tuple(zip(*matrix, strict=True)), pictures.permute(0, 2, 3, 1).numpy())
    return pictures


@compiled
def _spread_tiles(pictures: Floats, matrix: Matrix, tiles: Floats) -> None:
    count, height, width, channels = pictures.shape
    side = len(matrix[0])
    margin = int(side > _STEP)  # An input tile reaches a pixel past its output on every side.
    patch = np.empty((side, side, channels), np.float32)
    half = np.empty((side, channels), np.float32)
    tile = 0
    for n in range(count):
        for top in range(-margin, height - margin, _STEP):
            for left in range(-margin, width - margin, _STEP):
                patch[:] = 0
                for i in range(max(0, -top), min(side, height - top)):
                    for j in range(max(0, -left), min(side, width - left)):
                        _add(pictures[n, top + i, left + j], patch[i, j])
                for i in range(_POINTS):
                    _combine(matrix[i], patch.reshape(side, -1), half.reshape(-1))
                    for j in range(_POINTS):
                        _combine(matrix[j], half, tiles[i * _POINTS + j, tile])
                tile += 1


@compiled
def _gather_tiles(tiles: Floats, matrix: Matrix, pictures: Floats) -> None:
    count, height, width, channels = pictures.shape
    side = len(matrix)
    margin = int(side > _STEP)
    patch = np.empty((_POINTS**2, channels), np.float32)
    half = np.empty((_POINTS, channels), np.float32)
    pixel = np.empty(channels, np.float32)
    tile = 0
    for n in range(count):
        for top in range(-margin, height - margin, _STEP):
            for left in range(-margin, width - margin, _STEP):
                patch[:] = 0
                for point in range(_POINTS**2):
                    _add(tiles[point, tile], patch[point])
                for i in range(max(0, -top), min(side, height - top)):
                    _combine(matrix[i], patch.reshape(_POINTS, -1), half.reshape(-1))
                    for j in range(max(0, -left), min(side, width - left)):
                        _combine(matrix[j], half, pixel)
                        _add(pixel, pictures[n, top + i, left + j])
                tile += 1


@numba.njit(inline="always")
def _combine(shares: tuple[float, ...], rows: Floats, result: Floats) -> None:
    for c in range(len(result)):
        total = np.float32(0)
        for k in range(len(shares)):
            total += shares[k] * rows[k, c]
        result[c] = total


@numba.njit(inline="always")
def _add(values: Floats, result: Floats) -> None:
    for c in range(len(result)):  # numba's own += on arrays is not vectorised.
        result[c] += values[c]
