import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from linework.training import convolutions, winograd

sides = st.integers(1, 13)


@given(st.integers(1, 3), sides, sides, sides, sides, st.booleans())
def test_the_result_and_its_gradients_are_those_of_a_convolution(count, inputs, outputs, height, width, bias):
    torch.manual_seed(0)
    layer = nn.Conv2d(inputs, outputs, 3, padding=1, bias=bias)
    features = torch.randn(count, inputs, height, width, requires_grad=True)
    upstream = torch.randn(count, outputs, height, width)
    ours, theirs = (
        (result, torch.autograd.grad(result, [features, *layer.parameters()], upstream))
        for result in (winograd.convolve(layer, features), layer(features))
    )
    torch.testing.assert_close(ours, theirs, rtol=1e-4, atol=1e-3)


def test_only_plain_wide_layers_take_it_and_only_for_a_while(monkeypatch):
    monkeypatch.setattr(convolutions, "has_bfloat16", lambda device: False)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 2)
    kinds = [{}, {"stride": 2}, {"groups": 2}, {"dilation": 2}, {"padding_mode": "reflect"}]
    network = nn.Sequential(*(nn.Conv2d(64, 64, 3, padding=1, **kind) for kind in kinds))
    with convolutions.quick_on_cpu(network, torch.device("cpu")):
        assert ["forward" in vars(layer) for layer in network] == [True, False, False, False, False]
    assert "forward" not in vars(network[0])
