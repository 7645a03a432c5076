"""A model that borrows its pretrained weights, put together and run by PyTorch."""

import hashlib
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from linework.cores import Device
from linework.detection.card import Card
from linework.errors import LineworkError, explained
from linework.networks import build
from linework.networks.published import read_tensors


def borrowed(network: nn.Module) -> dict[str, Tensor]:
    return {name: weights for name, weights in network.named_parameters() if not weights.requires_grad}


def borrowed_sha256(network: nn.Module) -> str | None:
    """At half precision, so that any faithful copy of the weights passes, whatever its file format."""
    if not (tensors := borrowed(network)):
        return None
    digest = hashlib.sha256()
    for name in sorted(tensors):
        digest.update(tensors[name].cpu().half().contiguous().numpy().data)
    return digest.hexdigest()


def assemble(folder: Path, card: Card, weights: Path | None = None) -> nn.Module:
    """The model's own tensors on the published ones, which are downloaded or read from `weights`."""
    network = build(card.architecture, pretrained=weights or True)
    if borrowed_sha256(network) != card.borrowed_sha256:
        source = weights or "the download"
        raise LineworkError(f"{source} does not hold the pretrained weights that {folder} was trained on")
    with explained(f"cannot load {folder / card.weights_file}", RuntimeError):
        network.load_state_dict(borrowed(network) | read_tensors(folder / card.weights_file))
    return network


def torch_device(device: Device = "auto") -> torch.device:
    if device == "cuda" and not torch.cuda.is_available():
        raise LineworkError("--device cuda needs an NVIDIA GPU, and a CUDA build of PyTorch that finds it")
    return torch.device("cuda" if device != "cpu" and torch.cuda.is_available() else "cpu")


def placed(network: nn.Module, device: torch.device) -> nn.Module:
    return network.to(device).to(memory_format=torch.channels_last)


def has_bfloat16(device: torch.device) -> bool:
    """Where the hardware lacks bfloat16, emulating it is far slower than float32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return bool(torch.cpu._is_avx512_bf16_supported())


class TorchNetwork:
    """Runs `network` on the device that it is on, and in the mode that it is in."""

    def __init__(self, network: nn.Module, *, bfloat16: bool = False) -> None:
        self._network, self._bfloat16 = network, bfloat16
        self._device = next(network.parameters()).device

    def __call__(self, pictures: NDArray[np.float32]) -> NDArray[np.float32]:
        planes = torch.from_numpy(pictures).to(self._device, memory_format=torch.channels_last)
        with torch.no_grad(), torch.autocast(self._device.type, torch.bfloat16, self._bfloat16):
            logits: Tensor = self._network(planes)
        return logits.float().sigmoid().cpu().numpy()


def load_borrowing(
    folder: Path, card: Card, weights: Path | None, threads: int | None, device: Device
) -> TorchNetwork:
    place = torch_device(device)
    if threads:
        torch.set_num_threads(threads)
    network = assemble(folder, card, weights).eval().requires_grad_(False)
    # An SVM is fitted to float32 features, and its margin magnifies their rounding.
    bfloat16 = has_bfloat16(place) and card.architecture["name"] != "pixel-svm"
    for layer in network.modules():
        if bfloat16 and isinstance(layer, nn.Linear):  # Once, and not in every call.
            layer.bfloat16()
    return TorchNetwork(placed(network, place), bfloat16=bfloat16)
