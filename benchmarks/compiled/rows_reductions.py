"""The peers of cuda/Reductions.cpp."""

import torch
import torch.nn.functional as F
from registry import Call, compiled, row

SIDE = 8192


def random(*sizes: int) -> torch.Tensor:
    return torch.randn(sizes, device="cuda", dtype=torch.bfloat16)


@row("memory/sum_rows")
def sum_rows() -> Call:
    return compiled(lambda x: x.sum(1), random(SIDE, SIDE))


@row("memory/sum_columns")
def sum_columns() -> Call:
    return compiled(lambda x: x.sum(0), random(SIDE, SIDE))


@row("memory/softmax")
def softmax() -> Call:
    return compiled(lambda x: x.softmax(1), random(SIDE, SIDE))


@row("memory/layer_norm")
def layer_norm() -> Call:
    def normalize(x: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor) -> torch.Tensor:
        return F.layer_norm(x, [SIDE], weight, bias)

    return compiled(normalize, random(SIDE, SIDE), random(SIDE), random(SIDE))


@row("memory/max_pool2d")
def max_pool2d() -> Call:
    images = random(64, 256, 56, 56).half().contiguous(memory_format=torch.channels_last)
    return compiled(lambda x: F.max_pool2d(x, 3, 2, 1), images)
