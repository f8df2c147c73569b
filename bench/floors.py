"""The least time that a case could take, from what its device is seen to do."""

import json
import math
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from cases import Case, Yardstick
from ours import Kernmill
from peers import attempt

# The type whose peak rate stands for one that the peer's hardware or library lacks.
STAND_INS = {
    "c": {"FP16": "FP32", "FP8": "BF16", "FP8_FNUZ": "BF16", "I8": "U8"},
    "hip": {"FP8_FNUZ": "FP16", "U8": "I8"},
    "opencl": {"FP8": "FP16", "FP8_FNUZ": "FP16", "U8": "I8"},
}
PEAK_SIZES = {"c": 1024, "hip": 8192, "opencl": 4096}


class Figures(dict[str, float]):
    """Measurements by name, which are kept in `file` if there is one."""

    def __init__(self, file: Path | None) -> None:
        super().__init__(json.loads(file.read_text()) if file and file.exists() else {})
        self.file = file

    def keep(self, figures: dict[str, float]) -> None:
        self.update(figures)
        if self.file:
            self.file.write_text(json.dumps(self, indent=1, sort_keys=True))

    def find(self, name: str, measure: Callable[[], float]) -> float:
        if name not in self:
            self.keep({name: measure()})
        return self[name]


class Floors:
    """Each rate is measured when it is first needed."""

    def __init__(self, yardstick: Callable[[], Yardstick], ours: Kernmill, rates: Figures) -> None:
        self.yardstick, self.ours, self.rates = yardstick, ours, rates

    def operations_per_microsecond(self, case: Case) -> float:
        """The rate of a large product in the same type. A GPU's peer may lack the type, or leave
        the matrix units idle, so there kernmill's own product counts too."""
        type_name = STAND_INS[case.target].get(case.type, case.type)
        math_key = " math=tf32" * ("math" in case.keys)

        def measure() -> float:
            size = PEAK_SIZES[case.target]
            out = {"I8": " out=I32", "FP8": " out=BF16"}.get(type_name, "")
            problem = f"m={size} n={size} k={size}{out}{math_key}"
            product = Case("", "", "gemm", "MK_NK_MN", type_name, case.target, problem, 0, 1e9)
            with ExitStack() as cleanup:
                timer = attempt(self.yardstick(), product, cleanup)
                times = [timer(), timer()]
            if case.target != "c":
                rows = self.ours.bench(product.name, problem, "--specialize", "shape", "--ms", "20")
                times += [float(row["us"]) for row in rows]
            return 2 * size**3 / min((t for t in times if not math.isnan(t)), default=math.nan)

        return self.rates.find(f"operations/us {type_name}{math_key}", measure)

    def bytes_per_microsecond(self, case: Case) -> float:
        """A CPU's caches serve small problems, so its speed is measured for each size."""
        power = round(math.log2(max(case.bytes, 1 << 20))) if case.target == "c" else 26
        name = f"bytes/us 2^{power}"
        return self.rates.find(name, lambda: self.yardstick().bytes_per_microsecond(2**power))

    def microseconds(self, case: Case) -> float:
        moving = case.bytes / self.bytes_per_microsecond(case)
        computing = case.operations / self.operations_per_microsecond(case)
        call = self.rates.find("us/call", lambda: self.yardstick().call_microseconds)
        return max(moving, computing) + call
