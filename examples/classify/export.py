#!/usr/bin/env python3
"""Fetches timm/resnet18.a1_in1k, and writes its class names and its weights, batch norm folded."""

import argparse
from pathlib import Path
from typing import Any

import timm
import torch
from timm.data import ImageNetInfo
from torch.nn.utils.fusion import fuse_conv_bn_eval

MODEL = "resnet18.a1_in1k"


def write(model: Any, path: Path) -> None:
    """Each layer's weights in K, Y, X, C order and then its bias, as little-endian FP32."""
    pairs = [(model.conv1, model.bn1)]
    for block in [*model.layer1, *model.layer2, *model.layer3, *model.layer4]:
        pairs += [tuple(block.downsample)] if block.downsample else []
        pairs += [(block.conv1, block.bn1), (block.conv2, block.bn2)]
    layers: list[Any] = [*(fuse_conv_bn_eval(conv, norm) for conv, norm in pairs), model.fc]
    tensors = [t.flatten() for layer in layers for t in (layer.weight.movedim(1, -1), layer.bias)]
    torch.cat(tensors).detach().numpy().astype("<f4").tofile(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="gets resnet18.f32 and names.txt")
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    write(timm.create_model(MODEL, pretrained=True).eval(), folder / "resnet18.f32")
    names = ImageNetInfo().label_descriptions()
    (folder / "names.txt").write_text("".join(f"{name.split(',')[0]}\n" for name in names))


if __name__ == "__main__":
    main()
