#!/usr/bin/env python3
"""Lists dense layers: network, activation, batch, in, out, side, filter and stride."""

import random
from typing import Any

import timm
import torch

NETWORKS = (
    "resnet18 resnet50 vgg16 densenet121 efficientnet_b0 mobilenetv3_large_100 regnety_040 "
    "inception_v3 resnext50_32x4d cspdarknet53 repvgg_b0 legacy_xception hrnet_w32 dla34 "
    "tf_efficientnetv2_s wide_resnet50_2 ese_vovnet39b darknet53 gernet_l selecsls60 "
    "convnext_tiny convnext_base vit_base_patch16_224 vit_large_patch16_224"
)
BATCHES_AND_SIDES = ((1, 224), (1, 640), (2, 512), (8, 224), (8, 384), (32, 224), (64, 224))
LAYERS_EACH = 20


def layers_of(network: str) -> set[tuple[int, ...]]:
    found: set[tuple[int, ...]] = set()

    def note(conv: Any, inputs: tuple[torch.Tensor, ...]) -> None:
        batch, channels, side, _ = inputs[0].shape
        height, width = conv.kernel_size
        if conv.groups == 1 and height == width and channels % 8 == 0 == conv.out_channels % 8:
            found.add((batch, channels, conv.out_channels, side, height, conv.stride[0]))

    def note_linear(linear: Any, inputs: tuple[torch.Tensor, ...]) -> None:
        rows = inputs[0].numel() // linear.in_features
        found.add((rows, linear.in_features, linear.out_features, 1, 1, 1))

    with torch.device("meta"):
        settings = {"dynamic_img_size": True} if network.startswith("vit") else {}
        model = timm.create_model(network, num_classes=0, **settings).eval()
        for module in model.modules():
            if isinstance(module, torch.nn.Conv2d):
                module.register_forward_pre_hook(note)
            if isinstance(module, torch.nn.Linear):
                module.register_forward_pre_hook(note_linear)
        for batch, side in BATCHES_AND_SIDES:
            model(torch.empty(batch, 3, side, side))
    return found


def main() -> None:
    random.seed(0)
    seen: set[tuple[int, ...]] = set()
    for network in NETWORKS.split():
        # No layer twice, or one that judges the fit might have been part of it.
        layers = random.sample(sorted(layers_of(network) - seen), LAYERS_EACH)
        seen.update(layers)
        for layer in layers:
            print(network, random.choice(("relu", "silu")), *layer)


if __name__ == "__main__":
    main()
