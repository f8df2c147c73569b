#!/usr/bin/env python3
"""Trains the U-Net on synthetic scenes through kernmill.torch, and writes its weights."""

import argparse
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn
from torch.nn import functional

CHANNELS = [(9, 32), (32, 32), (32, 48), (48, 64), (64, 80), (80, 96), (96, 96), (160, 112)]
CHANNELS += [(112, 112), (160, 96), (96, 96), (128, 64), (64, 64), (73, 64), (64, 32), (32, 3)]


class UNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.ModuleList(nn.Conv2d(c, k, 3, padding=1) for c, k in CHANNELS)

    def forward(self, image: Tensor) -> Tensor:
        def convolve(index: int, x: Tensor) -> Tensor:
            return functional.relu(self.layers[index](x), inplace=True)

        skips, x = [image], convolve(0, image)
        for index in range(1, 5):
            x = functional.max_pool2d(convolve(index, x), 2)
            skips.append(x)
        x = convolve(6, convolve(5, skips.pop()))
        for index in range(7, 15, 2):
            x = torch.cat([functional.interpolate(x, scale_factor=2), skips.pop()], 1)
            x = convolve(index + 1, convolve(index, x))
        return convolve(15, x)

    def write(self, path: Path) -> None:
        """Each layer's weights in K, Y, X, C order and then its bias, as little-endian FP32."""
        tensors = [p.movedim(1, -1) if p.dim() > 1 else p for p in self.parameters()]
        torch.cat([t.detach().float().flatten() for t in tensors]).cpu().numpy().astype(
            "<f4"
        ).tofile(path)


def starting_model() -> UNet:
    """It begins close to passing the noisy colour through, which spares most of the training."""
    model = UNet()
    weights, biases = list(model.parameters())[::2], list(model.parameters())[1::2]
    with torch.no_grad():
        for weight, bias in zip(weights, biases, strict=True):
            nn.init.kaiming_normal_(weight)
            bias.zero_()
        for weight, first in zip(weights[-3:], (64, 0, 0), strict=True):
            weight[:3] *= 0.05
            weight[range(3), range(first, first + 3), 1, 1] = 1
    return model


def scenes(count: int, size: int, balls: int, device: str) -> tuple[Tensor, Tensor]:
    """Lit balls on a backdrop: noisy colour, albedo and normal as nine channels; and the truth."""

    def uniform(channels: int) -> Tensor:
        return torch.rand(count, channels, 1, 1, device=device)

    steps = torch.arange(size, device=device, dtype=torch.float32)
    place = torch.stack(torch.meshgrid(steps, steps, indexing="ij"))
    albedo = uniform(3).expand(-1, -1, size, size)
    normal = torch.tensor([0.0, 0, 1], device=device).view(1, 3, 1, 1)
    for _ in range(balls):
        offset = (place - size * uniform(2)) / (5 + 40 * uniform(1))
        depth = 1 - offset.square().sum(1, keepdim=True)
        albedo = torch.where(depth > 0, uniform(3), albedo)
        normal = torch.where(depth > 0, torch.cat([offset, depth.abs().sqrt()], 1), normal)
    light = functional.normalize(
        uniform(3) - torch.tensor([0.5, 0.5, 0], device=device).view(3, 1, 1)
    )
    clean = albedo * (0.25 + 0.75 * (normal * light).sum(1, keepdim=True).clamp(min=0))
    noisy = (clean + (0.05 + 0.25 * uniform(1)) * clean.sqrt() * torch.randn_like(clean)).clamp(
        0, 1
    )
    return torch.cat([noisy, albedo, (normal + 1) / 2], 1), clean


def train(model: UNet, steps: int, device: str) -> None:
    optimizer = torch.optim.Adam(model.parameters(), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 1e-3, total_steps=steps)
    for step in range(1, steps + 1):
        inputs, clean = scenes(4, 32, 3, device)
        inputs[::2, 3:] = 0  # so that it also works with colour alone
        loss = functional.l1_loss(model(inputs), clean)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        schedule.step()
        if step % 100 == 0:
            print(f"step {step} of {steps}: error {loss.item():.4f}", flush=True)


def write_image(path: Path, channels: Tensor) -> None:
    pixels = (255 * channels.float()).round().clamp(0, 255).movedim(0, -1).cpu().numpy()
    Image.fromarray(pixels.astype(np.uint8)).save(path, compress_level=1)


def main() -> None:
    import kernmill

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="gets unet.f32, and a scene to try it on")
    parser.add_argument("--steps", type=int, default=1500)
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    torch.manual_seed(1)
    model = kernmill.torch.convert(starting_model().to(device, memory_format=torch.channels_last))
    train(model, arguments.steps, device)
    model.write(arguments.folder / "unet.f32")
    inputs, clean = scenes(1, 256, 40, device)
    images = [*inputs[0].split(3), clean[0]]
    for name, image in zip(("noisy", "albedo", "normal", "clean"), images, strict=True):
        write_image(arguments.folder / f"{name}.png", image)


if __name__ == "__main__":
    main()
