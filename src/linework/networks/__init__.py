"""PyTorch modules that only compute.

Each takes normalised pictures (N, 3, H, W) and gives contour logits (N, 1, H, W). Its pretrained part
is its attribute `encoder`.
"""

import logging
from typing import Any

from torch import nn

from linework.errors import UsageError, explained
from linework.networks.top_down import TopDown

ARCHITECTURES = {"top-down": TopDown}


def build(architecture: dict[str, Any], *, pretrained: bool) -> nn.Module:
    """The network that a recipe or a card describes: its `name`, and the options of that class."""
    options = dict(architecture)
    if (name := options.pop("name", None)) not in ARCHITECTURES:
        raise UsageError(f"no architecture named {name}: give one of {', '.join(ARCHITECTURES)}")
    logging.getLogger("timm").setLevel(logging.ERROR)  # It warns that the classifier goes unused.
    # Wrong options and failed downloads come from timm and its hub client as errors of many kinds.
    with explained(f"cannot build the {name} network", Exception):
        return ARCHITECTURES[name](**options, pretrained=pretrained)
