"""The C networks of examples/ against PyTorch, with seeded random weights."""

import os
import runpy
import subprocess
from pathlib import Path

import numpy as np
import pytest

torch = pytest.importorskip("torch")
Image = pytest.importorskip("PIL.Image")
EXAMPLES = Path(__file__).parents[2] / "examples"


def run(program, *arguments, status=0):
    path = Path(os.environ.get("KERNMILL_BUILD", "build")) / "bin" / program
    if not path.exists():
        pytest.skip(f"{path} is not built")
    result = subprocess.run([path, *map(str, arguments)], capture_output=True, text=True)
    assert result.returncode == status, result.stderr
    return result.stdout + result.stderr


def random_images(folder, count, height, width):
    coarse = torch.rand(count, 3, 6, 6)
    pixels = (
        255 * torch.nn.functional.interpolate(coarse, (height, width), mode="bilinear")
    ).byte()
    paths = [folder / f"{i}.png" for i in range(count)]
    for path, image in zip(paths, pixels, strict=True):
        Image.fromarray(image.movedim(0, -1).numpy()).save(path)
    return paths, pixels / 255


@pytest.mark.parametrize("target", ["c", "hip"])
def test_denoise(tmp_path, target):
    if target == "hip" and not torch.cuda.is_available():
        pytest.skip("no GPU")
    torch.manual_seed(1)
    model = runpy.run_path(EXAMPLES / "denoise/unet.py")["starting_model"]()
    model.layers[-1].weight.data.normal_(0, 0.02).abs_().div_(2)
    for layer in model.layers:
        layer.bias.data.normal_(0, 0.02)
    weights, output = tmp_path / "weights", tmp_path / "output.png"
    model.write(weights)
    (noisy, albedo, normal), images = random_images(tmp_path, 3, 30, 41)
    options = "--albedo", albedo, "--normal", normal, "--target", target
    run("denoise", weights, noisy, output, *options)
    padded = torch.nn.functional.pad(images.flatten(0, 1), (0, 7, 0, 2))
    expected = (255 * model(padded[None])[0, :, :30, :41]).clamp(0, 255).detach().movedim(0, -1)
    assert expected.std() > 10
    assert np.abs(np.asarray(Image.open(output)) - expected.numpy()).max() < 1
    assert "too few" in run("denoise", noisy, noisy, output, status=2)
    assert "expected a PNG" in run("denoise", weights, weights, output, status=2)


def test_upsample():
    for target in "c", "opencl":
        assert " 0 failed" in run(
            "denoise_kernmill", "check", f"upsample/*/FP32/{target}", "--edges"
        )


def test_classify(tmp_path):
    timm = pytest.importorskip("timm")
    torch.manual_seed(1)
    model = timm.create_model("resnet18", zero_init_last=False)
    paths, images = random_images(tmp_path, 4, 224, 224)
    mean, spread = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
    inputs = (images - mean) / spread
    model(inputs)  # gives batch norm something to fold
    runpy.run_path(EXAMPLES / "classify/export.py")["write"](model.eval(), tmp_path / "weights")
    lines = run("classify", tmp_path / "weights", *paths, "--logits", "--int8", 2).splitlines()
    logits = torch.tensor([[*map(float, line.split()[1:])] for line in lines[1::2]])
    assert (logits - model(inputs)).abs().max() < 1e-4
    assert float(lines[-1].split()[-1].rstrip("%")) < 5
