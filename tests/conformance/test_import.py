"""kernmill import. The expected lines follow each tool's own account of its format."""

import csv
import os
from pathlib import Path

import pytest

MIOPEN = "MIOpen(HIP): Command [LogCmdConvolution] ./bin/MIOpenDriver"
VERBOSE = "onednn_verbose,v1,primitive,exec,cpu"
LINES = {
    f"{MIOPEN} convfp16 -n 32 -c 64 -H 28 -W 30 -k 128 -y 3 -x 5 -p 1 -q 2 -u 2 -v 1 -l 1 -j 3 "
    "-m conv -g 32 -F 1 -t 1": "conv_fwd line1 n=32 g=32 c=2 k=4 in=28x30 filter=3x5 stride=2x1 "
    "dilation=1x3 pad=1x2",
    "MIOpenDriver conv": "conv line1 n=100 g=1 c=3 k=32 in=32x32 filter=3x3 stride=1x1 "
    "dilation=1x1 pad=0x0",
    "MIOpenDriver conv -n 1 --in_d 9 -@ 2 -# 2 --pad_d 1 \\\n --spatial_dim 3 -I NDHWC -F 4": (
        "conv_bwd_weight line1 n=1 g=1 c=3 k=32 in=9x32x32 filter=2x3x3 stride=2x1x1 "
        "dilation=1x1x1 pad=1x0x0"
    ),
    "MIOpenDriver conv -n 1 -c 8 -k 4 -H 5 -W 5 -u 2 -v 2 -p 1 -q 1 -Y 1 -m trans -F 1": (
        "conv_bwd_data line1 n=1 g=1 c=4 k=8 in=10x9 filter=3x3 stride=2x2 dilation=1x1 pad=1x1"
    ),
    "MIOpenDriver conv -n 1 -H 9 -W 8 -y 5 -x 5 -u 2 -v 2 -z same -F 2": (
        "conv_bwd_data line1 n=1 g=1 c=3 k=32 in=9x8 filter=5x5 stride=2x2 dilation=1x1 pad=2x1"
    ),
    "./bin/ckProfiler grouped_conv_fwd 1 1 0 1 2 0 1 2 32 8 4 2 3 5 28 30 2 1 1 3 1 2 0 2": (
        "conv_fwd line1 n=8 g=32 c=2 k=4 in=28x30 filter=3x5 stride=2x1 dilation=1x3 pad=1x2:0x2"
    ),
    "ckProfiler grouped_conv_fwd 1 1 1 2 0 1 1 2 8 4 6 3 28 1 1 1 1": (
        "conv_fwd line1 n=8 g=2 c=6 k=4 in=28 filter=3 stride=1 dilation=1 pad=1"
    ),
    "ckProfiler grouped_conv_bwd_weight 1 2 1 2 0 1 1 2 8 4 6 3 28 1 1 1 1 -1": (
        "conv_bwd_weight line1 n=8 g=2 c=6 k=4 in=28 filter=3 stride=1 dilation=1 pad=1"
    ),
    'g4mb8ic16ih27oc32oh27kh3dh1ph2n"net:conv 2*3"': (
        "conv_fwd net:conv_2*3 n=8 g=4 c=4 k=8 in=27x27 filter=3x3 stride=1x1 dilation=2x2 pad=2x2"
    ),
    "--dir=BWD_D --mb=5 ic3iw224oc64ow112kw3sw2": (
        "conv_bwd_data line1 n=5 g=1 c=3 k=64 in=224 filter=3 stride=2 dilation=1 pad=0:1"
    ),
    "ic1oc1_id8kd1sd2": (
        "conv_fwd line1 n=2 g=1 c=1 k=1 in=8x8x8 filter=1x1x1 stride=2x2x2 dilation=1x1x1 pad=0x0x0"
    ),
    f"{VERBOSE},convolution,brg_conv_fwd:avx512_core,backward_weights,src:f32::blocked:acdb::f0 "
    "wei:f32::blocked:AcdB16b16a::f0,,alg:convolution_direct,"
    "g2mb1_ic64oc32_ih56oh56kh3sh1dh0ph1_iw50ow25kw1sw2dw0pw0,0.34": (
        "conv_bwd_weight line1 n=1 g=2 c=32 k=16 in=56x50 filter=3x1 stride=1x2 dilation=1x1 "
        "pad=1x0"
    ),
    "dnnl_verbose,exec,cpu,deconvolution,any,forward_training,,,alg:deconvolution_direct,"
    "mb1_ic8oc4_iw5ow10kw4sw2dw0pw1,0.1": (
        "conv_bwd_data line1 n=1 g=1 c=4 k=8 in=10 filter=4 stride=2 dilation=1 pad=1"
    ),
}


def imported(kernmill, text):
    return kernmill("import", "-", input=text).stdout.splitlines()


@pytest.mark.parametrize(("line", "problem"), LINES.items(), ids=range(len(LINES)))
def test_each_format(kernmill, line, problem):
    assert imported(kernmill, line) == [problem]


def test_a_log_gives_each_layer_once(kernmill):
    others = f"Epoch 1\r\n{VERBOSE},inner_product,any,forward_training,,,,mb2ic9oc9,0.1\r\n"
    text = f"\ufeffic3oc4iw9kw3 # first\r\n{others}\tIC3OC4IW9KW3\r\n# ic1oc1iw1kw1\r\nic3oc4iw9kw2"
    assert [line.split()[1] for line in imported(kernmill, text)] == ["line1", "line6"]


LAYER = "ic3oc4iw9kw3"
SCRIPTS = {
    "commands on one line": (
        "MIOpenDriver conv -n 1; MIOpenDriver conv -n 2 -F 1&&MIOpenDriver conv -n 3 2>&1 | tee -n",
        ["conv n=1", "conv_fwd n=2", "conv n=3"],
    ),
    "options end with their command": (
        f"./benchdnn --deconv --mb=5 {LAYER}\n./benchdnn {LAYER}\n"
        f"0:PASSED __REPRO: --conv --dir=BWD_W {LAYER}\n1:PASSED __REPRO: --conv mb7{LAYER}",
        ["conv_bwd_data n=5", "conv_fwd n=2", "conv_bwd_weight n=2", "conv_fwd n=7"],
    ),
    "options last through a batch file": (
        f"--dir=BWD_W --mb=5\n{LAYER}\n--reset\n{LAYER}",
        ["conv_bwd_weight n=5", "conv_fwd n=2"],
    ),
    "other drivers and words": (
        f"host g5.xlarge/docker\n--pool ic8ih4oh2kh2sh2\n--ip mb1ic9oc9\n--conv {LAYER}",
        ["conv_fwd n=2"],
    ),
    "quotes": (
        f"benchdnn 'mb1{LAYER}' \"mb3{LAYER}\"\nMIOpenDriver conv '-n' \"4\" -\\F 2",
        ["conv_fwd n=1", "conv_fwd n=3", "conv_bwd_data n=4"],
    ),
    "a long command": (
        " \\\n".join(f"mb{n}{LAYER}" for n in range(1, 301)),
        [f"conv_fwd n={n}" for n in range(1, 301)],
    ),
}


@pytest.mark.parametrize(("text", "layers"), SCRIPTS.values(), ids=SCRIPTS)
def test_scripts_and_logs(kernmill, text, layers):
    assert [" ".join(line.split()[0:3:2]) for line in imported(kernmill, text)] == layers


@pytest.mark.parametrize(
    ("text", "causes"),
    [
        ("hello", ["MIOpenDriver", "benchdnn"]),
        ("ic3oc4iw9kw3\nic3oc4iw9kx3", [":2:", "kx3"]),
        ("g2ic3oc4iw9kw3", ["2 groups"]),
        ("ic3oc4iw2kw3", ["filter"]),
        ("ic3oc4id4kd1ih4kh1", ["d, h and w"]),
        ("MIOpenDriver conv -n many", ["-n", "many"]),
        ("MIOpenDriver conv -H 99999999999", ["-H"]),
        ("ckProfiler grouped_conv_fwd 1 1 0 1 2 0 1 2 32 8", ["grouped_conv_fwd", "G N K C"]),
    ],
)
def test_bad_text(kernmill, tmp_path, text, causes):
    (tmp_path / "log.txt").write_text(text)
    message = kernmill.refusal("import", "log.txt")
    assert all(cause in message for cause in ["log.txt", *causes]), message


def shape_of(row):
    """The suite cuts large batches, and has another right padding for the same output size."""
    batch, rest = row["problem"].removeprefix("n=").split(" ", 1)
    return rest.split(":")[0], int(row["operations"]) / int(batch)


@pytest.mark.parametrize("name", ["1d", "regression_padding"])
def test_benchdnn_lists_match_the_converted_suite(kernmill, tmp_path, name):
    suites = Path(os.environ["KERNMILL_SUITES"])
    if not (suites / "benchdnn").is_dir():
        pytest.skip(f"{suites} is absent")
    query = "conv_fwd/NWGC,NHWGC,NDHWGC/FP32"
    kernmill.need(query)

    def layers(lines):
        (tmp_path / "layers.txt").write_text("\n".join(lines))
        words = "--file", "layers.txt", "--dry-run", "--tsv", "--skip-invalid"
        rows = csv.DictReader(kernmill("bench", query, *words).stdout.splitlines(), delimiter="\t")
        return {shape_of(row) for row in rows}

    suite = (suites / "onednn-conv.txt").read_text().splitlines()
    expected = layers(line for line in suite if f" {name}." in line)
    found = layers(kernmill("import", suites / "benchdnn" / f"shapes_{name}").stdout.splitlines())
    assert expected
    assert expected <= found
