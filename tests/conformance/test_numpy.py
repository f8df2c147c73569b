"""The reference and the kernels against NumPy, and quantized forms against ONNX's reference."""

import itertools
import math

import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator

SIDES = pytest.mark.parametrize("side", [["--reference"], []], ids=["reference", "kernel"])
ORDERS = ["GNSC_GKFC_GNSK", "NSGC_GKFC_NSGK", "NGCS_GKFC_NGKS", "NGCS_GKCF_NGKS"]
RANDOM = np.random.default_rng


def noise(seed, *shape):
    return RANDOM(seed).uniform(-1, 1, shape).astype(np.float32)


def assert_close(actual, expected):
    assert actual.shape == expected.shape
    assert np.linalg.norm(actual - expected) <= 1e-5 * np.linalg.norm(expected)


def by(sizes):
    return "x".join(map(str, sizes))


def selectors(sizes, taps, strides, dilations, lefts, rights):
    """For each axis, a 0/1 array [input, tap, output] of which input each tap reads."""
    for size, count, stride, gap, left, right in zip(
        sizes, taps, strides, dilations, lefts, rights, strict=True
    ):
        outputs = (size + left + right - gap * (count - 1) - 1) // stride + 1
        i, tap, o = np.ogrid[:size, :count, :outputs]
        yield (i == o * stride + tap * gap - left).astype(float)


@SIDES
@pytest.mark.parametrize("output", [2, 0, 1], ids=["fwd", "bwd_data", "bwd_weight"])
@pytest.mark.parametrize(("rank", "order"), list(itertools.product([1, 2, 3], ORDERS)))
def test_convolution(kernmill, side, output, rank, order):
    window = [[5, 9, 11], [2, 3, 4], [1, 3, 2], [2, 1, 2], [1, 4, 2], [0, 1, -1]]
    window = [values[-rank:] for values in window]
    image, taps, result = "DHW"[-rank:], "ZYX"[-rank:], "dhw"[-rank:]
    layout = order.replace("S", image).replace("F", taps)
    axes = layout.split("_")
    axes[2] = axes[2].replace(image, result)
    links = dict(
        zip(map("".join, zip(image, taps, result, strict=True)), selectors(*window), strict=True)
    )
    extent = {"N": 2, "G": 3, "C": 4, "K": 5}
    for letters, link in links.items():
        extent |= dict(zip(letters, link.shape, strict=True))
    op, names = {
        2: ("conv_fwd", ["x", "w", "y"]),
        0: ("conv_bwd_data", ["dx", "w", "dy"]),
        1: ("conv_bwd_weight", ["x", "dw", "dy"]),
    }[output]
    given = [i for i in range(3) if i != output]
    inputs = {names[i]: noise(i, *(extent[axis] for axis in axes[i])) for i in given}
    formula = ",".join([*(axes[i] for i in given), *links]) + "->" + axes[output]
    operands = [*(array.astype(float) for array in inputs.values()), *links.values()]
    expected = np.einsum(formula, *operands, optimize=("greedy", 1e7))
    problem = "n=2 g=3 c=4 k=5 in={} filter={} stride={} dilation={} pad={}:{}".format(
        *map(by, window)
    )
    query = f"{op}/{layout}/FP32/c"
    assert_close(kernmill.compute(query, problem, names[output], *side, **inputs), expected)


@SIDES
@pytest.mark.parametrize("layout", ["NN", "NT", "TN", "TT"])
def test_gemm(kernmill, side, layout):
    a, b, c, bias = noise(0, 3, 5, 7), noise(1, 3, 7, 4), noise(2, 3, 5, 4), noise(3, 4)
    expected = 0.5 * a.astype(float) @ b - 2 * c + bias
    a, b = (m.swapaxes(1, 2) if form == "T" else m for m, form in zip((a, b), layout, strict=True))
    problem = "batch=3 m=5 n=4 k=7 alpha=0.5 beta=-2 post=bias"
    d = kernmill.compute(f"gemm/{layout}/FP32/c", problem, "d", *side, a=a, b=b, c=c, bias=bias)
    assert_close(d, expected)


@SIDES
def test_gemm_views(kernmill, side):
    a, b, c = noise(0, 2, 6, 7), noise(1, 1, 7, 4), noise(2, 1, 1, 4)
    problem = "batch=2 m=6 n=4 k=7 beta=1 a.strides=70x9x1 b.strides=0x5x1 c.strides=0x0x1"
    d = kernmill.compute("gemm/NN/FP32/c", problem, "d", *side, a=a, b=b, c=c)
    assert_close(d, a.astype(float) @ b + c)


REDUCTIONS = {
    "sum": np.sum,
    "mean": np.mean,
    "max": np.max,
    "min": np.min,
    "mul": np.prod,
    "norm_lp_max": lambda x, **axes: np.maximum(np.sum(abs(x) ** 3, **axes), 2) ** (1 / 3),
    "norm_lp_sum": lambda x, **axes: (np.sum(abs(x) ** 3, **axes) + 2) ** (1 / 3),
    "norm_lp_power_p_max": lambda x, **axes: np.maximum(np.sum(abs(x) ** 3, **axes), 2),
    "norm_lp_power_p_sum": lambda x, **axes: np.sum(abs(x) ** 3, **axes) + 2,
}


@SIDES
@pytest.mark.parametrize("function", REDUCTIONS)
@pytest.mark.parametrize("axes", [(0, 2), (1, 3)], ids=str)
def test_reduce(kernmill, side, function, axes):
    x = noise(0, 2, 3, 4, 3)
    problem = f"shape={by(x.shape)} axes={axes[0]},{axes[1]} fn={function} p=3 eps=2"
    expected = REDUCTIONS[function](x.astype(float), axis=axes, keepdims=True)
    assert_close(kernmill.compute("reduce/ROW/FP32/c", problem, "y", *side, x=x), expected)


UNARY = {
    "scale:1.5": lambda v: 1.5 * v,
    "linear:2:-3": lambda v: 2 * v - 3,
    "clamp:-1:2.5": lambda v: v.clip(-1, 2.5),
    "relu": lambda v: v.clip(0),
    "lrelu:0.25": lambda v: np.where(v > 0, v, v / 4),
    "elu:0.5": lambda v: np.where(v > 0, v, np.expm1(v) / 2),
    "softrelu": lambda v: np.logaddexp(0, v),
    "sigmoid": lambda v: 1 / (1 + np.exp(-v)),
    "silu": lambda v: v / (1 + np.exp(-v)),
    "tanh": np.tanh,
    "gelu": lambda v: v / 2 * np.vectorize(math.erfc)(-v / math.sqrt(2)),
    "hardswish": lambda v: v * (v + 3).clip(0, 6) / 6,
    "abs": abs,
    "square": np.square,
    "abs,sqrt": lambda v: abs(v) ** 0.5,
}
BINARY = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "max": np.maximum,
    "min": np.minimum,
    "prelu": lambda v, p: np.where(v > 0, v, v * p),
}


def apply_post(kernmill, side, post, x, **operands):
    """A depthwise layer of unit weights hands x to the post steps."""
    problem = f"g={x.shape[2]} c=1 k=1 in={x.shape[1]} filter=1 post={post}"
    w = np.ones((x.shape[2], 1, 1))
    return kernmill.compute("conv_fwd/NWC/FP32/c", problem, "y", *side, x=x, w=w, **operands)[
        ..., 0
    ]


@SIDES
@pytest.mark.parametrize("step", UNARY)
def test_unary_step(kernmill, side, step):
    small = np.geomspace(1e-6, 80, 200)
    x = np.concatenate([small, -small]).astype(np.float32).reshape(1, 20, 20)
    y = apply_post(kernmill, side, step, x)
    np.testing.assert_allclose(y, UNARY[step](x.astype(float)), rtol=1e-5, atol=1e-7)


@SIDES
@pytest.mark.parametrize("step", ["sigmoid", "silu"])
def test_tiny_results_are_not_lost(kernmill, side, step):
    x = np.linspace(-108, -80, 400, dtype=np.float32).reshape(1, 20, 20)
    y = apply_post(kernmill, side, step, x)
    np.testing.assert_allclose(y, UNARY[step](x.astype(float)), rtol=1e-5, atol=2**-149)


@SIDES
@pytest.mark.parametrize("step", BINARY)
def test_binary_step_in_each_form(kernmill, side, step):
    x, operands = noise(0, 1, 6, 5), [noise(1, 1, 6, 5), noise(2, 5), noise(3, 1)]
    expected = x.astype(float)
    for operand in operands:
        expected = BINARY[step](expected, operand)
    files = {f"p{i}": operand for i, operand in enumerate(operands)}
    y = apply_post(kernmill, side, f"{step},{step}@channel,{step}@scalar", x, **files)
    assert_close(y, expected)


def evaluate(op, arrays, **attributes):
    names = [f"input{i}" for i in range(len(arrays))]
    node = onnx.helper.make_node(op, names, ["y"], **attributes)
    return ReferenceEvaluator(node).run(None, dict(zip(names, arrays, strict=True)))[0]


class Quantized:
    problem = "n=2 g=2 c=8 k=6 in=9x8 filter=3 stride=2x1 pad=1x0:1x2"
    attributes = {"group": 2, "strides": [2, 1], "pads": [1, 0, 1, 2]}  # noqa: RUF012

    def __init__(self, dtype):
        random, limits = RANDOM(7), np.iinfo(dtype)
        self.x = random.integers(limits.min, limits.max + 1, (2, 16, 9, 8), dtype)
        self.w = random.integers(-127, 128, (12, 8, 3, 3), np.int8)
        self.bias = random.integers(-20000, 20000, 12, np.int32)
        self.scales = random.uniform(5e-4, 2e-3, 12).astype(np.float32)

    def compute(self, kernmill, side, keys):
        query = f"conv_fwd/NCHW/{'U8' if self.x.dtype == np.uint8 else 'I8'}/c"
        files = {"x": self.x, "w": self.w}
        files |= {"bias": self.bias} if "bias" in keys else {}
        files |= {"p0": self.scales} if "@channel" in keys else {}
        y = kernmill.compute(query, f"{self.problem} {keys}", "y", *side, **files)
        return y.reshape(2, 12, 5, 8)


def assert_within_a_code(actual, expected):
    assert actual.dtype == expected.dtype
    assert abs(actual.astype(int) - expected).max() <= 1
    assert (actual != expected).mean() < 0.01
    assert len(np.unique(expected)) > 50


FORMS = {
    "scale:0.001": lambda s, bias, scales: s * 0.001,
    "mul@channel": lambda s, bias, scales: s * scales,
    "bias,relu,scale:0.001": lambda s, bias, scales: (s + bias).clip(0) * 0.001,
    "bias,relu,mul@channel": lambda s, bias, scales: (s + bias).clip(0) * scales,
    "bias,scale:1e-5,tanh,scale:127": lambda s, bias, scales: np.tanh((s + bias) * 1e-5) * 127,
    "bias,mul@channel,tanh,scale:127": lambda s, bias, scales: np.tanh((s + bias) * scales) * 127,
}


@SIDES
@pytest.mark.parametrize("post", FORMS)
def test_composable_kernel_form(kernmill, side, post):
    layer = Quantized(np.int8)
    layer.scales /= 100 if "tanh" in post else 1
    sums = evaluate("ConvInteger", [layer.x, layer.w], **layer.attributes).astype(float)
    values = FORMS[post](sums, layer.bias[:, None, None], layer.scales[:, None, None])
    expected = np.trunc(values).clip(-128, 127).astype(np.int8)
    assert_within_a_code(layer.compute(kernmill, side, f"post={post} round=trunc"), expected)


@SIDES
@pytest.mark.parametrize(("dtype", "zero", "out_zero"), [(np.uint8, 131, 118), (np.int8, -5, 10)])
def test_qlinearconv(kernmill, side, dtype, zero, out_zero):
    layer, one = Quantized(dtype), np.array(1, np.float32)
    x = layer.x, one, np.array(zero, dtype)
    w = layer.w, layer.scales, np.zeros(12, np.int8)
    arrays = [*x, *w, one, np.array(out_zero, dtype), layer.bias]
    expected = evaluate("QLinearConv", arrays, **layer.attributes)
    keys = f"post=bias,mul@channel zero={zero} out_zero={out_zero}"
    assert_within_a_code(layer.compute(kernmill, side, keys), expected)
