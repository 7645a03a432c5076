"""A network to its model's weights file, and back."""

import logging
import math
import warnings
from pathlib import Path

import numpy as np
import onnx
import onnx_ir
import onnxscript.optimizer
import onnxscript.rewriter
import safetensors.torch
import torch
from onnx_ir.passes.common import ClearMetadataAndDocStringPass
from onnxscript.rewriter.rules.common import remove_optional_bias_from_conv_rule
from torch import nn

from linework.detection.card import Card
from linework.detection.torch_runtime import assemble, borrowed
from linework.errors import explained
from linework.files.disk import write_whole
from linework.networks import build

OPSET = 18
# Beside each int8 kernel: what one level is worth in each of its output channels.
_STEP = ".step"


def export(
    network: nn.Module, card: Card, folder: Path, storage: str = "float16", origin: bytes = b""
) -> None:
    """`origin` is the file that the network started from. Tracing is slow, so its graph serves again."""
    if card.borrowed_sha256:
        content = _own_tensors(network)
    elif origin and storage == "float16" and not _has_steps(model := onnx.load_model_from_string(origin)):
        content = _refilled(model, network)
    else:
        content = _to_onnx(network, card, storage)
    write_whole(folder / card.weights_file, content)


def _has_steps(model: onnx.ModelProto) -> bool:
    return any(tensor.name.endswith(_STEP) for tensor in model.graph.initializer)


def _refilled(model: onnx.ModelProto, network: nn.Module) -> bytes:
    state = network.state_dict()
    for tensor in model.graph.initializer:
        if tensor.name in state:
            values = state[tensor.name].cpu().numpy().astype(onnx.numpy_helper.to_array(tensor).dtype)
            tensor.CopyFrom(onnx.numpy_helper.from_array(values, tensor.name))
    return bytes(model.SerializeToString())


def _own_tensors(network: nn.Module) -> bytes:
    theirs = borrowed(network)
    own = {name: tensor.cpu() for name, tensor in network.state_dict().items() if name not in theirs}
    compact = {name: tensor.half() for name, tensor in own.items() if tensor.ndim > 1 and len(tensor) > 1}
    return safetensors.torch.save({name: tensor.contiguous() for name, tensor in (own | compact).items()})


def _to_onnx(network: nn.Module, card: Card, storage: str) -> bytes:
    """An unfolded graph from "pictures" to "edges", whose initialisers keep their `state_dict` names."""
    # A copy on the CPU, free of the training loop's wrappers.
    plain = build(card.architecture, pretrained=False).eval()
    plain.load_state_dict(network.state_dict())
    plain.register_forward_hook(lambda _network, _pictures, logits: logits.sigmoid())
    model = _traced(plain, card.preprocessing.multiple)
    _tidy(model)
    _compact(model.graph, storage)
    ClearMetadataAndDocStringPass()(model)  # It holds stack traces, with the trainer's own paths.
    return bytes(onnx_ir.to_proto(model).SerializeToString())


def load_network(folder: Path, card: Card) -> nn.Module:
    if card.borrowed_sha256:
        return assemble(folder, card)
    network = build(card.architecture, pretrained=False)
    with explained(f"cannot start from {folder / card.weights_file}", Exception):
        graph = onnx.load_model_from_string((folder / card.weights_file).read_bytes()).graph
        # The exporter's own constants have no dot in their names.
        stored = {
            tensor.name: torch.tensor(onnx.numpy_helper.to_array(tensor))
            for tensor in graph.initializer
            if "." in tensor.name
        }
        # Parts that only training uses are not in the graph, and stay as they were built.
        state = {
            name: stored.pop(name) * stored.pop(name + _STEP, 1) if name in stored else built
            for name, built in network.state_dict().items()
        }
        if stored:
            raise ValueError(f"the card's architecture has no place for {next(iter(stored))}")
        network.load_state_dict(state)
    return network


def _traced(network: nn.Module, multiple: int) -> onnx_ir.Model:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    unit = math.lcm(multiple, 32)  # The exporter would fix any side that the network reduces to 1.
    any_size = {2: torch.export.Dim.DYNAMIC, 3: torch.export.Dim.DYNAMIC}
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            network,
            (torch.zeros(1, 3, 4 * unit, 6 * unit),),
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


def _compact(graph: onnx_ir.Graph, storage: str) -> None:
    """Store the kernels in fewer bits. The runtime turns them back into floats once, at load."""
    for kernel in list(graph.initializers.values()):
        assert kernel.const_value is not None
        if kernel.dtype != onnx_ir.DataType.FLOAT or len(kernel.const_value.shape) < 2:
            continue
        values, users = kernel.const_value.numpy(), list(kernel.uses())
        nodes = [onnx_ir.node("Cast", [kernel], {"to": onnx_ir.DataType.FLOAT}, name=f"{kernel.name}.cast")]
        if storage == "int8":
            largest = np.abs(values).max(axis=tuple(range(1, values.ndim)), keepdims=True)
            step = np.maximum(largest / 127, np.finfo(np.float32).tiny)
            values = np.rint(values / step)
            name = f"{kernel.name}{_STEP}"
            graph.register_initializer(onnx_ir.val(name, const_value=onnx_ir.tensor(step, name=name)))
            factors = [nodes[0].outputs[0], graph.initializers[name]]
            nodes.append(onnx_ir.node("Mul", factors, name=f"{kernel.name}.scaled"))
        for node in nodes:
            node.outputs[0].name = f"{node.name}.float"
        for user, place in users:
            user.replace_input_with(place, nodes[-1].outputs[0])
        graph.insert_before(graph[0], nodes)
        kernel.const_value = onnx_ir.tensor(values.astype(storage), name=kernel.name)
        kernel.dtype = kernel.const_value.dtype
