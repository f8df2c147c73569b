import importlib.util
import itertools
import multiprocessing
import os
import re
import subprocess
import threading
import tracemalloc
from pathlib import Path

import kernmill
import numpy as np
import pytest

rng = np.random.default_rng(1)


def normal(*shape):
    return rng.standard_normal(shape, np.float32)


def channels_last(array):
    return np.moveaxis(np.ascontiguousarray(np.moveaxis(array, 1, -1)), -1, 1)


def reference_conv(x, w, stride, pad, groups):
    rank = x.ndim - 2
    padded = np.pad(x.astype(float), [(0, 0)] * 2 + [(pad, pad)] * rank)
    windows = np.lib.stride_tricks.sliding_window_view(padded, w.shape[2:], range(2, x.ndim))
    windows = windows[(slice(None),) * 2 + (slice(None, None, stride),) * rank]
    size = windows.shape[2 : 2 + rank]
    windows = windows.reshape(len(x), groups, w.shape[1], np.prod(size), -1)
    weights = w.reshape(groups, len(w) // groups, w.shape[1], -1)
    return np.einsum("ngcot,gkct->ngko", windows, weights).reshape(len(x), len(w), *size)


def assert_close(got, expected):
    assert got.shape == expected.shape
    assert np.linalg.norm(got - expected) <= 1e-5 * np.linalg.norm(expected)


ARRANGEMENTS = {
    "first": lambda a: a,
    "last": channels_last,
    "cropped": lambda a: np.pad(a, 1)[(slice(1, -1),) * a.ndim],
    "sliced": lambda a: channels_last(np.concatenate([a, a], 1))[:, a.shape[1] :],
    "reversed": lambda a: a[..., ::-1].copy()[..., ::-1],
    "fortran": np.asfortranarray,
}


@pytest.mark.parametrize("rank", [1, 2, 3])
@pytest.mark.parametrize("c", [1, 3])
def test_every_direction_takes_any_strides(rank, c):
    x, w = normal(2, 2 * c, *[7] * rank), normal(8, c, *[3] * rank)
    geometry = {"stride": 2, "padding": 1, "groups": 2}
    y = reference_conv(x, w, 2, 1, 2)
    dy = normal(*y.shape)
    for first, second in itertools.product(ARRANGEMENTS.values(), repeat=2):
        assert_close(kernmill.conv(first(x), second(w), **geometry), y)
        dx = kernmill.conv_backward_data(first(dy), second(w), x.shape[2:], **geometry)
        dw = kernmill.conv_backward_weight(first(x), second(dy), 3, **geometry)
        assert [np.sum(dx * x), np.sum(dw * w)] == pytest.approx([np.sum(y * dy)] * 2, abs=1e-3)


@pytest.mark.parametrize("name", ["first", "last", "cropped", "sliced"])
def test_nothing_is_copied_and_the_result_is_laid_out_as_the_input(name):
    x, w = ARRANGEMENTS[name](normal(1, 16, 128, 128)), normal(2, 16, 1, 1)
    tracemalloc.start()
    y = kernmill.conv(x, w)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes / 2
    assert (y.strides[1] == 4) == (x.strides[1] == 4)


@pytest.mark.parametrize("name", ARRANGEMENTS)
def test_post_steps_and_out(name):
    x, w, bias, scales = normal(2, 3, 5, 5), normal(4, 3, 3, 3), normal(4), normal(4)
    skip, out = normal(4, 1, 1), ARRANGEMENTS[name](normal(2, 4, 3, 3))
    post = {"post": "mul@channel,add,sub@scalar,relu", "operands": [scales, skip, np.ones((), "f")]}
    assert kernmill.conv(x, w, bias=bias, out=out, **post) is out
    y = (reference_conv(x, w, 1, 0, 1) + bias[:, None, None]) * scales[:, None, None]
    assert_close(out, np.maximum(y + skip - 1, 0))


def test_gemm():
    a, b, c = normal(3, 5, 7), normal(7, 4), normal(5, 4)
    for left, right in itertools.product([a, a.mT.copy().mT, a[0]], [b, b.T.copy().T, b[None]]):
        assert_close(kernmill.gemm(left, right), left @ right)
        assert_close(kernmill.gemm(left, right, c, alpha=2, beta=-1), 2 * left @ right - c)
    assert_close(kernmill.gemm(a, b, beta=np.inf), a @ b)
    assert kernmill.gemm(a, b, out_type=np.float16).dtype == np.float16
    assert not kernmill.gemm(normal(2, 0), normal(0, 3)).any()
    a, b = np.full((1, 2), 255, np.uint8), np.full((2, 1), 127, np.int8)
    assert kernmill.gemm(a, b, out_type="I32") == 64770
    assert kernmill.gemm(a, b, out=np.empty((1, 1), np.int32), keys="zero=254") == 254


@pytest.mark.parametrize("name", ARRANGEMENTS)
@pytest.mark.parametrize("axes", [None, 1, (0, -1), (2, 1)])
def test_reduce(name, axes):
    x = ARRANGEMENTS[name](normal(3, 4, 5, 6) + 1)
    assert_close(kernmill.reduce(x, axes), x.sum(axes))
    total = np.asarray(x.sum(axes))
    assert_close(kernmill.reduce(x, axes, post="add", operands=[total]), 2 * total)
    assert_close(kernmill.reduce(x, axes, "max", keepdims=True), x.max(axes, keepdims=True))
    assert_close(kernmill.reduce(x, axes, "norm_lp_sum"), np.sqrt((x * x).sum(axes)))


def test_an_array_that_overlaps_itself():
    windows, b = np.lib.stride_tricks.sliding_window_view(normal(20), 5), normal(5, 3)
    assert_close(kernmill.gemm(windows, b), windows @ b)


def test_copies_where_dlpack_gives_read_only_arrays(monkeypatch):
    """As it does before NumPy 2.2.5."""
    monkeypatch.setattr(np, "from_dlpack", lambda array: np.broadcast_to(array, array.shape))
    x, out = normal(4, 5)[:, ::-1], normal(5)[::-1]
    assert_close(kernmill.reduce(x, 0, out=out), x.sum(0))


def test_arrays_that_dlpack_cannot_describe():
    x = normal(4, 5)
    records = np.zeros(x.shape, [("value", "f4"), ("flag", "u1")])
    unaligned = np.frombuffer(bytearray(1 + x.nbytes), "f", offset=1).reshape(x.shape)
    for odd in x.astype(">f4"), records["value"], unaligned:
        odd[...] = x
        assert_close(kernmill.reduce(odd, 0), x.sum(0))
        assert kernmill.reduce(2 * x, (), out=odd) is odd
        assert np.array_equal(odd, 2 * x)


def test_a_plan_packs_its_weights():
    plan = kernmill.Plan("conv_fwd/NCHW/FP32", "c=64 k=64 in=8x8 filter=3", will_pack=True)
    x, y = normal(1, 64, 8, 8), normal(1, 64, 6, 6)
    for w in normal(2, 64, 64, 3, 3):
        plan.pack(w)
        plan.run(x, np.zeros_like(w), y)
        assert_close(y, reference_conv(x, w, 1, 0, 1))
    with pytest.raises(ValueError, match="w must have axes"):
        plan.pack(x)


def test_a_stale_tuning_entry_gives_a_warning(tmp_path):
    plan = kernmill.Plan("gemm/NN/FP32", "m=2 n=2 k=2")
    table = tmp_path / "tuning.txt"
    kernmill_program = Path(os.environ.get("KERNMILL_BUILD", "build")) / "bin/kernmill"
    subprocess.run([kernmill_program, "tune", plan.name, plan.problem, "-o", table], check=True)
    table.write_text(table.read_text().replace(plan.name.rsplit("/", 1)[1], "gone"))
    with pytest.warns(UserWarning, match="skipped the tuned choice of gone"):
        kernmill.Plan("gemm/NN/FP32", plan.problem, tuning=table)


def test_a_masked_array_is_refused():
    x = normal(4, 5)
    with pytest.raises(TypeError, match="masked"):
        kernmill.reduce(np.ma.masked_less(x, 0))
    with pytest.raises(TypeError, match="masked"):
        kernmill.gemm(x.T[::-1], np.ma.masked_less(x, 0))


def test_a_numpy_scalar_is_an_operand():
    x = normal(4, 5)
    half = kernmill.reduce(x, fn="max") / 2
    assert_close(kernmill.reduce(x, 0, post="mul@scalar", operands=[half]), x.sum(0) * half)


def test_any_dlpack_tensor_read_only_or_old():
    class Old:
        def __dlpack__(self):
            return x.__dlpack__()

    x = normal(4, 5)
    assert_close(kernmill.reduce(Old(), 0), x.sum(0))
    assert_close(kernmill.reduce(np.broadcast_to(x, (3, 4, 5)), 0), 3 * x)


def test_a_plan_runs_from_many_threads():
    plan = kernmill.Plan("conv_fwd/NHWGC/FP32", "g=2 c=3 k=4 in=9x9 filter=3")
    assert plan.name in kernmill.names("conv_fwd/NHWGC/FP32/c")
    assert plan.tensors[2] == ("y", "output", "FP32", "NHWGK", (1, 7, 7, 2, 4), (392, 56, 8, 4, 1))
    x, w, outputs = normal(1, 9, 9, 6), normal(8, 3, 3, 3), normal(4, 1, 7, 7, 8)
    threads = [threading.Thread(target=plan.run, args=(x, w, y)) for y in outputs]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    expected = reference_conv(np.moveaxis(x, 3, 1), np.moveaxis(w, 3, 1), 1, 0, 2)
    for y in outputs:
        assert_close(np.moveaxis(y, 3, 1), expected)
    with pytest.raises(ValueError, match="x must have axes NHWGC"):
        plan.run(normal(1, 6, 9, 9), w, outputs[0])


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
def test_a_forked_child_runs_plans():
    plan = kernmill.Plan("gemm/NN/FP32", "m=256 n=256 k=256", threads=2)
    a, d = normal(256, 256), normal(256, 256)

    def multiply():
        plan.run(a, a, d)
        assert_close(d[:1], a[:1] @ a)

    multiply()
    d[:] = 0
    child = multiprocessing.get_context("fork").Process(target=multiply, daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0


X, W = normal(1, 4, 5, 5), normal(2, 4, 3, 3)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: kernmill.conv(X[:, :1], W), ValueError, r"x must have shape \(1, 4, 5, 5\)"),
        (lambda: kernmill.conv(X, W, groups=3), ValueError, "must divide"),
        (lambda: kernmill.conv(X, W, padding="same"), TypeError, "whole number.*not 'same'"),
        (lambda: kernmill.conv_backward_data(X, W, X.shape), ValueError, "spatial extents alone"),
        (lambda: kernmill.conv(X, W, dilation=3), ValueError, "more than the padded input"),
        (lambda: kernmill.conv(X.astype(float), W), TypeError, "one of float32"),
        (lambda: kernmill.conv(X, W.astype("e")), TypeError, "w must be float32, not float16"),
        (lambda: kernmill.conv(X, [1]), TypeError, "not <class 'list'>"),
        (lambda: kernmill.conv(X, W, post="add"), TypeError, r"\(x, w, y, p0\)"),
        (lambda: kernmill.conv(X, W, post="rellu"), ValueError, "valid steps"),
        (lambda: kernmill.conv(X, W, post=["relu"]), TypeError, "one string"),
        (lambda: kernmill.conv(X, W, post="add", operands=X), TypeError, "a list of arrays"),
        (lambda: kernmill.gemm(X[0], X[0], keys="plane=1:99"), ValueError, "cannot hold plane="),
        (lambda: kernmill.reduce(X, fn="sum y.strides=1"), ValueError, "cannot hold y.strides="),
        (lambda: kernmill.conv(X, W, pad=1), TypeError, "unexpected keyword 'pad'"),
        (lambda: kernmill.conv(X, normal(4, 4, 1, 1), out=X), ValueError, "overlaps x"),
        (
            lambda: kernmill.reduce(X, out=np.broadcast_to(X[0, 0, 0, 0], ())),
            ValueError,
            "read-only",
        ),
        (lambda: kernmill.reduce(X, 4), ValueError, "out of range"),
        (lambda: kernmill.gemm(normal(2, 3), normal(1, 2)), ValueError, "b must have shape"),
        (lambda: kernmill.names("conv_fwd/NHCW"), ValueError, "valid layouts"),
    ],
)
def test_bad_input_names_its_cause(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_the_manuals_code_runs():
    page = (Path(__file__).parents[2] / "docs/python.md").read_text()
    blocks = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    assert blocks
    for block in blocks:
        if "torch" not in block or importlib.util.find_spec("torch"):
            exec(block, {})
