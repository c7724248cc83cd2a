import numpy as np
import onnx
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn

from upright import UprightError
from upright.export.native import CompiledNetwork
from upright.export.onnx_reader import load_onnx, network_of
from upright.export.sources import export

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


class Normalise(nn.Module):
    def forward(self, x):
        return 2 - (x - 0.3) / 1.7 * 0.6


class Skip(nn.Module):
    def forward(self, x):
        return x + x.tanh()


STEPS = [nn.Tanh(), nn.ReLU(), nn.Sigmoid(), nn.Hardtanh(-0.5, 2), nn.Identity(), Normalise()]


def read_network(path):
    return network_of(load_onnx(path), path)


def save(module, path, shape=(1, 6), **options):
    torch.onnx.export(module, (torch.zeros(shape),), path, dynamo=False, **options)
    return path


@settings(max_examples=12)
@given(
    st.lists(
        st.tuples(st.integers(1, 9), st.booleans(), st.sampled_from(STEPS)), min_size=1, max_size=4
    ),
    st.sampled_from([(6,), (1, 6), (3, 6)]),
    st.sampled_from([9, 17]),
)
def test_any_mlp_becomes_c_that_computes_what_torch_does(tmp_path_factory, layers, shape, opset):
    torch.manual_seed(0)
    module, width, folder = nn.Sequential(), 6, tmp_path_factory.mktemp("mlp")
    for outputs, bias, step in layers:
        module.extend([nn.Linear(width, outputs, bias), step])
        width = outputs
    (header,), _ = export(save(module, folder / "actor.onnx", shape, opset_version=opset), folder)
    inputs = torch.randn(50, 6) * torch.logspace(-2, 2, 50)[:, None]
    compiled = CompiledNetwork.of_actor(header.read_text(), width)
    np.testing.assert_allclose(
        compiled(inputs.numpy()), module(inputs).detach(), atol=1e-4, rtol=1e-4
    )


def test_weights_may_be_in_any_order_and_in_a_second_file(tmp_path):
    module = nn.Sequential(nn.Linear(6, 6), nn.ReLU(), nn.Linear(6, 6))
    model = onnx.load(save(module, tmp_path / "plain.onnx"))
    model.graph.initializer.reverse()
    onnx.save(model, tmp_path / "actor.onnx", save_as_external_data=True, size_threshold=0)
    inputs = torch.randn(5, 6)
    network = read_network(tmp_path / "actor.onnx")
    np.testing.assert_allclose(network(inputs.numpy()), module(inputs).detach(), atol=1e-6)


def test_our_own_onnx_converts_back(trained_run, tmp_path):
    _, proof = export(trained_run.path / "policy.onnx", tmp_path)
    assert proof.differences["ONNX Runtime and C"] < 1e-5


def poisoned(value):
    layer = nn.Linear(6, 2)
    layer.weight.data[0, 0] = value
    return layer


@pytest.mark.parametrize(
    ("module", "message"),
    [
        (nn.Sequential(nn.Linear(6, 2), nn.ELU()), "unsupported operator Elu"),
        (nn.Sequential(nn.Linear(6, 2), nn.Softmax(1)), "unsupported operator Softmax"),
        (nn.Sequential(nn.Linear(6, 2), Skip()), "not on a single chain"),
        (nn.Sequential(nn.Linear(6, 2048), *[nn.Tanh()] * 9), "too many wide layers"),
        (poisoned(np.nan), "not finite"),
        (poisoned(np.inf), "not finite"),
        (nn.Linear(6, 3000), "from 1 to 2048"),
    ],
)
def test_what_is_not_a_finite_mlp_is_refused_by_name(tmp_path, module, message):
    with pytest.raises(UprightError, match=message):
        export(save(module, tmp_path / "actor.onnx"), tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("keep", [0, 0.1, 0.9])
def test_a_truncated_file_is_refused(tmp_path, keep):
    path = save(nn.Linear(6, 20), tmp_path / "actor.onnx")
    path.write_bytes(path.read_bytes()[: int(keep * path.stat().st_size)])
    with pytest.raises(UprightError, match="not a valid ONNX model"):
        read_network(path)


def test_weights_are_never_read_from_outside_the_models_folder(tmp_path):
    inner = tmp_path / "inner"
    inner.mkdir()
    model = onnx.load(save(nn.Linear(6, 2, bias=False), inner / "actor.onnx"))
    (tmp_path / "secret").write_bytes(bytes(48))
    onnx.external_data_helper.set_external_data(model.graph.initializer[0], "../secret")
    model.graph.initializer[0].ClearField("raw_data")
    (inner / "actor.onnx").write_bytes(model.SerializeToString())
    with pytest.raises(UprightError, match="not a valid ONNX model"):
        read_network(inner / "actor.onnx")
