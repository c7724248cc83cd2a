import contextlib

import numpy as np
import onnx
import onnx.parser
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from stable_baselines3 import PPO, SAC
from torch import nn

from upright import UprightError
from upright.export.native import CompiledNetwork
from upright.export.onnx_reader import read_onnx
from upright.export.sources import export

pytestmark = pytest.mark.filterwarnings(
    "ignore::DeprecationWarning", "ignore::torch.jit.TracerWarning"
)


class Normalise(nn.Module):
    def forward(self, x):
        return 2 - (x - 0.3) / 1.7 * 0.6


class Skip(nn.Module):
    def forward(self, x):
        return x + x.tanh()


class Bounds(nn.Module):
    def forward(self, x):
        return x.clamp(torch.tensor([-1, 0.0]), torch.tensor([0.5, 3]))


class Deterministic(nn.Module):
    """What SB3's manual has users export."""

    def __init__(self, policy):
        super().__init__()
        self.policy = policy

    def forward(self, observation):
        return self.policy(observation, deterministic=True)


STEPS = [nn.Tanh(), nn.ReLU(), nn.Sigmoid(), nn.Hardtanh(-0.5, 2), nn.Identity(), Normalise()]
WEIGHTS = """<float[2,2] w = {1, 2, 3, -4}, float[2] b = {5, 6}, float[2,1] column = {1, 2},
    float zero = {0}, float half = {0.5}, bool yes = {1}, int64[2] tall = {2, 1},
    int64[2] vast = {100000, 100000}>"""


def written(path, body, port="float[N,2]", opset=17):
    """A model from `x` to `y`, in ONNX's own text form."""
    head = f'<ir_version: 8, opset_import: ["": {opset}, "custom": 1]>'
    text = f"{head} graph ({port} x) => (float[] y) {WEIGHTS} {{ {body} }}"
    onnx.save(onnx.parser.parse_model(text), path)
    return path


def converted(path, outputs):
    (header,), _ = export(path, path.parent)
    return CompiledNetwork.of_actor(header.read_text(), outputs)


def read_network(path):
    return read_onnx(path).network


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
    compiled = converted(save(module, folder / "actor.onnx", shape, opset_version=opset), width)
    inputs = torch.randn(50, 6) * torch.logspace(-2, 2, 50)[:, None]
    np.testing.assert_allclose(
        compiled(inputs.numpy()), module(inputs).detach(), atol=1e-4, rtol=1e-4
    )


@pytest.mark.parametrize("axes", [None, {"x": {0: "batch"}}])
@pytest.mark.parametrize("algorithm", [PPO, SAC])
def test_sb3s_own_recipe_gives_the_actions(tmp_path, algorithm, axes):
    policy = algorithm("MlpPolicy", "Pendulum-v1", policy_kwargs={"net_arch": [8]}, seed=0).policy
    module = Deterministic(policy if algorithm is PPO else policy.actor)
    path = save(module, tmp_path / "actor.onnx", (1, 3), input_names=["x"], dynamic_axes=axes)
    inputs = torch.randn(20, 3)
    expected = policy._predict(inputs, deterministic=True).detach()
    np.testing.assert_allclose(converted(path, 1)(inputs.numpy()), expected, atol=1e-6)
    assert ("first of its 3 outputs" in str(export(path, tmp_path)[1])) == (algorithm is PPO)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_stacked_frames_and_bounds_for_each_action(tmp_path, dtype):
    module = nn.Sequential(nn.Flatten(), nn.Linear(6, 2), nn.Dropout(), Bounds()).to(dtype).eval()
    inputs = 5 * torch.randn(30, 2, 3, dtype=dtype)
    torch.onnx.export(module, (inputs[:4],), tmp_path / "actor.onnx", dynamo=False)
    results = converted(tmp_path / "actor.onnx", 2)(inputs.flatten(1).numpy())
    np.testing.assert_allclose(results, module(inputs).detach(), atol=1e-5)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("y = Gemm<alpha=2.0, beta=0.5>(x, w, b)", [-7.5, 23]),
        ("y = Gemm<transB=1>(x, w, half)", [-2.5, 11.5]),
        ("y = Gemm(x, w)", [-5, 10]),
        ("y = Sub(b, x)", [4, 8]),
        ("y = Clip(x, , half)", [0.5, -2]),
        ("y = Clip(x, half, zero)", [0, 0]),  # crossed bounds give the upper one
        ("y = Dropout(x, half)", [1, -2]),
    ],
)
def test_operators_mean_what_the_specification_says(tmp_path, body, expected):
    compiled = converted(written(tmp_path / "actor.onnx", body), 2)
    assert compiled(np.array([[1, -2]]))[0] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("body", "options", "message"),
    [
        ("y = Gemm<transA=1>(x, w)", {"port": "float[2,2]"}, "unsupported use of the operator"),
        ("y = MatMul(w, x)", {"port": "float[2,2]"}, "unsupported use of the operator MatMul"),
        ("y = Div(b, x)", {}, "unsupported use of the operator Div"),
        ("y = Exp(x)", {}, "unsupported use of the operator Exp"),
        ("y = Clip(half, x)", {"port": "float"}, "unsupported use of the operator Clip"),
        ("y = Dropout(x, half, yes)", {}, "unsupported use of the operator Dropout"),
        ("y = custom.Relu(x)", {}, "unsupported operator Relu"),
        ("y = Add(x, column)", {"port": "float[2,2]"}, "samples of a batch differently"),
        ("t = Reshape(x, tall) y = Add(t, b)", {}, "do not fit an MLP"),
        ("t = Cast<to=7>(x) y = Cast<to=1>(t)", {}, "computes in int64"),
        ("y = Tanh(x)", {"port": "float16[N,2]"}, "computes in float16"),
        ("y = Add(x, b)", {"opset": 6}, "opset 6 is too old"),
        ("y = Expand(x, vast)", {"port": "float[N,1]"}, "more than the limit"),
        ("y = Relu(x)", {"port": "float[1000000000,2]"}, "more than the limit"),
        ("y = Relu(b)", {}, "needs one input"),
    ],
)
def test_what_only_looks_like_an_mlp_is_refused_without_being_run(tmp_path, body, options, message):
    with pytest.raises(UprightError, match=message):
        read_onnx(written(tmp_path / "actor.onnx", body, **options))


@settings(max_examples=300)
@given(st.data())
def test_a_damaged_file_is_read_or_refused(tmp_path_factory, data):
    path = tmp_path_factory.getbasetemp() / "damaged.onnx"
    content = bytearray(written(path, "t = Gemm<transB=1>(x, w, b) y = Clip(t, zero)").read_bytes())
    content[data.draw(st.integers(0, len(content) - 1))] = data.draw(st.integers(0, 255))
    path.write_bytes(content)
    with contextlib.suppress(UprightError):
        assert read_network(path).sizes[-1] in (1, 2)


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


@pytest.mark.parametrize("name", ["../secret.data", "secret", "deep/secret.data", "link.data"])
def test_no_file_is_read_but_the_weights_beside_the_model(tmp_path, name):
    path = tmp_path / "inner" / "actor.onnx"
    (path.parent / "deep").mkdir(parents=True)
    (path.parent / "link.data").symlink_to(tmp_path / "secret.data")
    (path.parent / name).write_bytes(bytes(48))
    model = onnx.load(save(nn.Linear(6, 2, bias=False), path))
    onnx.external_data_helper.set_external_data(model.graph.initializer[0], name)
    model.graph.initializer[0].ClearField("raw_data")
    path.write_bytes(model.SerializeToString())
    with pytest.raises(UprightError, match=r"only from a \.data file beside it"):
        read_network(path)
