"""pip builds the package from the checkout, and it works somewhere else."""

import subprocess
import sys
from pathlib import Path

import pytest

pytest.importorskip("scikit_build_core")
PROGRAM = """
import kernmill, numpy
print(kernmill.__file__, kernmill.gemm(numpy.ones((1, 3), "f"), numpy.ones((3, 1), "f")))
"""


def test_a_wheel_installs_and_runs(tmp_path):
    def python(*arguments, **options):
        return subprocess.check_output(
            [sys.executable, *arguments], cwd=tmp_path, text=True, **options
        )

    narrow = "--config-settings=cmake.define.KERNMILL_KERNELS=gemm/NN/FP32/c"
    python(
        "-m", "pip", "wheel", "--no-deps", "--no-build-isolation", narrow, Path(__file__).parents[2]
    )
    [wheel] = tmp_path.glob("kernmill-*-abi3-*.whl")
    python("-m", "pip", "install", "--no-deps", "--target", "site", wheel)
    output = python("-c", PROGRAM, env={"PYTHONPATH": "site"})
    assert output.split() == [str(tmp_path / "site/kernmill/__init__.py"), "[[3.]]"]
    assert {"py.typed", "_core.pyi"} <= {path.name for path in tmp_path.glob("site/kernmill/*")}
