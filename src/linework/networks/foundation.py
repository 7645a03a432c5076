"""Top-down refinement on two frozen foundation encoders: SAM 2.1 for shapes, DINOv2 for meaning."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from linework.networks.published import from_hub
from linework.networks.top_down import Refinement, contour_head, convolution

_SAM_MULTIPLE = 32
_DINO_LAYERS = 4
# The publisher's names for SAM's tensors, and timm's.
_SAM_PREFIX = "vision_encoder.backbone."
_SAM_NAMES = {"layer_norm": "norm", "proj_in": "fc1", "proj_out": "fc2", "projection": "proj"}


class Encoders(nn.Module):
    def __init__(self, sam: str, dino: str, zooms: Sequence[float], pretrained: bool | Path) -> None:
        super().__init__()
        self.sam_zoom, self.dino_zoom = zooms
        self.sam = _untrained(f"sam2_hiera_{sam.replace('-', '_')}")
        self.sam.head = nn.Identity()
        self.dino = _untrained(dino, dynamic_img_size=True)
        depth = len(self.dino.blocks)
        self.layers = sorted({(part * depth - 1) // _DINO_LAYERS for part in range(1, _DINO_LAYERS + 1)})
        self.channels = [stage["num_chs"] for stage in self.sam.feature_info]
        self.channels.append(len(self.layers) * self.dino.embed_dim)
        if pretrained:
            _load(self.sam, _renamed(from_hub(f"facebook/sam2.1-hiera-{sam}", pretrained)))
            _load(self.dino, from_hub(f"timm/{dino}", pretrained))
        self.requires_grad_(False)

    def forward(self, pictures: Tensor) -> list[Tensor]:
        """SAM's features at strides 4 to 32, then DINOv2's, each of the picture at its own zoom."""
        shapes = self.sam.forward_intermediates(
            _zoomed(pictures, self.sam_zoom, _SAM_MULTIPLE), intermediates_only=True
        )
        patches = _zoomed(pictures, self.dino_zoom, self.dino.patch_embed.patch_size[0])
        meaning = self.dino.forward_intermediates(patches, self.layers, norm=True, intermediates_only=True)
        return [*shapes, torch.cat(meaning, dim=1)]


class Decoder(nn.Module):
    """`widths` are those of the pixels' own branch, then of SAM's strides 4, 8 and 16."""

    def __init__(self, channels: Sequence[int], widths: Sequence[int], dropout: float) -> None:
        super().__init__()
        # A few channels of each transformer are far larger than all the rest.
        self.levellers = nn.ModuleList(
            nn.Sequential(nn.BatchNorm2d(stage, affine=False), nn.Dropout2d(dropout)) for stage in channels
        )
        *finer, deepest, meaning = channels
        top, *inner = widths
        self.meaning = nn.Sequential(*_layer(meaning, inner[-1], 1), *_layer(inner[-1], inner[-1], 3))
        finer[-1] += inner[-1]
        stages = zip([*inner[1:], deepest], finer, inner, strict=True)
        self.refinements = nn.ModuleList(Refinement(*stage) for stage in stages)
        self.narrow = convolution(inner[0], top, 1)
        self.pixels = convolution(3, top, 3)
        self.blend = nn.Sequential(nn.ReLU(), *_layer(top, top, 3))
        self.head = contour_head(top, 1)

    def forward(self, pictures: Tensor, encoded: Sequence[Tensor]) -> Tensor:
        stages = zip(self.levellers, encoded, strict=True)
        *finer, features, meaning = (level(stage) for level, stage in stages)
        finer[-1] = torch.cat([finer[-1], _resized_like(self.meaning(meaning), finer[-1])], dim=1)
        for refine, fine in zip(reversed(self.refinements), reversed(finer), strict=True):
            features = refine(features, fine)
        features = self.blend(_resized_like(self.narrow(features), pictures) + self.pixels(pictures))
        # In bfloat16 the crest of a ridge would be flat, and NMS would keep two pixels of it.
        with torch.autocast(pictures.device.type, enabled=False):
            logits: Tensor = self.head(features.float())
        return logits


class Foundation(nn.Module):
    """`zooms` are SAM's and DINOv2's. Several `decoders` err differently, and cost little beside those."""

    def __init__(
        self,
        sam: str,
        dino: str,
        zooms: Sequence[float],
        widths: Sequence[int],
        dropout: float,
        decoders: int,
        *,
        pretrained: bool | Path,
    ) -> None:
        super().__init__()
        self.encoder = Encoders(sam, dino, zooms, pretrained)
        self.decoders = nn.ModuleList(
            Decoder(self.encoder.channels, widths, dropout) for _ in range(decoders)
        )

    def forward(self, pictures: Tensor, *encoded: Tensor) -> Tensor:
        """(N, 3, H, W) of any size to logits (N, 1, H, W); in training, to each decoder's own.

        `encoded` spares the encoder its work.
        """
        features = encoded or self.encoder(pictures)
        logits = torch.cat([decoder(pictures, features) for decoder in self.decoders], dim=1)
        return logits if self.training else logits.mean(dim=1, keepdim=True)


def _untrained(name: str, **options: Any) -> Any:
    return timm.create_model(name, num_classes=0, **options)


def _layer(inputs: int, outputs: int, kernel: int) -> tuple[nn.Module, nn.Module]:
    return convolution(inputs, outputs, kernel), nn.ReLU()


def _zoomed(pictures: Tensor, zoom: float, multiple: int) -> Tensor:
    size = [multiple * max(1, round(zoom * side / multiple)) for side in pictures.shape[2:]]
    zoomed: Tensor = functional.interpolate(pictures, size, mode="bicubic")
    return zoomed


def _resized_like(features: Tensor, other: Tensor) -> Tensor:
    resized: Tensor = functional.interpolate(features, other.shape[2:], mode="bilinear")
    return resized


def _renamed(tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    def timms(name: str) -> str:
        for theirs, ours in _SAM_NAMES.items():
            name = name.replace(theirs, ours)
        return name.removeprefix(_SAM_PREFIX)

    return {timms(name): tensor for name, tensor in tensors.items()}


def _load(encoder: nn.Module, tensors: dict[str, Tensor]) -> None:
    if missing := encoder.load_state_dict(tensors, strict=False).missing_keys:
        raise ValueError(f"the pretrained weights lack {missing[0]}")
