"""A network to its ONNX graph, and the graph's tensors back into a network."""

import logging
import warnings
from pathlib import Path

import numpy as np
import onnx
import onnx_ir
import onnxscript.optimizer
import onnxscript.rewriter
import torch
from onnx_ir.passes.common import ClearMetadataAndDocStringPass
from onnxscript.rewriter.rules.common import remove_optional_bias_from_conv_rule
from torch import nn

from linework.detection.card import WEIGHTS_FILE, Card, read_card
from linework.errors import explained
from linework.networks import build

OPSET = 18


def to_onnx(network: nn.Module, card: Card) -> bytes:
    """An unfolded graph from "pictures" to "edges", whose initialisers keep their `state_dict` names."""
    # A copy on the CPU, free of the training loop's wrappers.
    plain = build(card.architecture, pretrained=False).eval()
    plain.load_state_dict(network.state_dict())
    plain.register_forward_hook(lambda _network, _pictures, logits: logits.sigmoid())
    model = _traced(plain, card.preprocessing.multiple)
    _tidy(model)
    _store_kernels_as_halves(model.graph)
    ClearMetadataAndDocStringPass()(model)  # It holds stack traces, with the trainer's own paths.
    return bytes(onnx_ir.to_proto(model).SerializeToString())


def load_network(model: Path) -> nn.Module:
    network = build(read_card(model).architecture, pretrained=False)
    with explained(f"cannot start from {model / WEIGHTS_FILE}", Exception):
        graph = onnx.load_model_from_string((model / WEIGHTS_FILE).read_bytes()).graph
        # The exporter's own constants have no dot in their names.
        stored = {tensor.name: tensor for tensor in graph.initializer if "." in tensor.name}
        # Parts that only training uses are not in the graph, and stay as they were built.
        state = {
            name: torch.tensor(onnx.numpy_helper.to_array(stored.pop(name))) if name in stored else built
            for name, built in network.state_dict().items()
        }
        if stored:
            raise ValueError(f"the card's architecture has no place for {next(iter(stored))}")
        network.load_state_dict(state)
    return network


def _traced(network: nn.Module, multiple: int) -> onnx_ir.Model:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    any_size = {2: torch.export.Dim.DYNAMIC, 3: torch.export.Dim.DYNAMIC}
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            network,
            (torch.zeros(1, 3, 4 * multiple, 6 * multiple),),
            input_names=["pictures"],
            output_names=["edges"],
            dynamic_shapes=(any_size,),
            opset_version=OPSET,
            optimize=False,  # It would fold batch normalisation into the kernels.
            verbose=False,
        )
    assert program is not None
    return program.model


def _tidy(model: onnx_ir.Model) -> None:
    """Clear away the exporter's scaffolding, which keeps the runtime from fusing and doubles its time."""
    weights = set(model.graph.initializers.values())
    onnxscript.optimizer.fold_constants(
        model,
        onnx_shape_inference=True,
        should_fold=lambda node: None if weights.isdisjoint(node.inputs) else False,
    )
    onnxscript.rewriter.rewrite(model, [remove_optional_bias_from_conv_rule])


def _store_kernels_as_halves(graph: onnx_ir.Graph) -> None:
    """Half the size on disk. The runtime casts them back once, at load."""
    for kernel in graph.initializers.values():
        assert kernel.const_value is not None
        if kernel.dtype == onnx_ir.DataType.FLOAT and len(kernel.const_value.shape) > 1:
            cast = onnx_ir.node("Cast", [kernel], {"to": onnx_ir.DataType.FLOAT}, name=f"{kernel.name}.cast")
            cast.outputs[0].name = f"{kernel.name}.float"
            for user, place in kernel.uses():
                if user is not cast:
                    user.replace_input_with(place, cast.outputs[0])
            graph.insert_before(graph[0], cast)
            kernel.const_value = onnx_ir.tensor(
                kernel.const_value.numpy().astype(np.float16), name=kernel.name
            )
            kernel.dtype = onnx_ir.DataType.FLOAT16
