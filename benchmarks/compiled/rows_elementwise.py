"""The peers of cuda/Elementwise.cpp."""

from collections.abc import Callable
from functools import partial

import torch
import torch.nn.functional as F
from registry import Call, compiled, row

Input = Callable[[], torch.Tensor]


def random(*sizes: int, dtype: torch.dtype = torch.bfloat16) -> Input:
    return partial(torch.randn, sizes, device="cuda", dtype=dtype)


SQUARE = random(8192, 8192)
SQUARE_F32 = random(8192, 8192, dtype=torch.float)
IMAGE = random(64, 256, 56, 56, dtype=torch.half)
CASES: dict[str, tuple[Callable[..., torch.Tensor], list[Input]]] = {
    "add_f32": (lambda a, b: a + b, [SQUARE_F32, SQUARE_F32]),
    "add": (lambda a, b: a + b, [SQUARE, SQUARE]),
    "gelu": (lambda x: F.gelu(x), [SQUARE]),
    "where": (lambda c, a, b: torch.where(c, a, b), [lambda: SQUARE() > 0, SQUARE, SQUARE]),
    "add_row": (lambda x, bias: x + bias, [SQUARE, random(8192)]),
    "mul_column": (lambda x, scale: x * scale, [SQUARE, random(8192, 1)]),
    "add_transposed": (lambda x, y: x + y.t(), [SQUARE, SQUARE]),
    "transpose": (lambda x: x.t().contiguous(), [SQUARE]),
    "add_bf16_f32": (lambda a, b: a + b, [SQUARE, SQUARE_F32]),
    "cast_to_f32": (lambda x: x.float(), [SQUARE]),
    "cast_to_f8": (lambda x: x.to(torch.float8_e4m3fn), [SQUARE]),
    "glu": (lambda x: F.glu(x), [SQUARE]),
    "mul_halves": (lambda x: x[:, :4096] * x[:, 4096:], [SQUARE]),
    "add_at_offset_1": (lambda a, b: a.view(-1)[1:] + b.view(-1)[1:], [SQUARE, SQUARE]),
    "to_channels_last": (lambda x: x.contiguous(memory_format=torch.channels_last), [IMAGE]),
    "add_channel_bias": (lambda x, bias: x + bias, [IMAGE, random(256, 1, 1, dtype=torch.half)]),
    "fused_silu_mul_add": (lambda x, y, bias: F.silu(x) * y + bias, [SQUARE, SQUARE, random(8192)]),
}
OTHER_SHAPES: dict[str, tuple[Callable[..., torch.Tensor], list[Input]]] = {
    "add_row_8191x8193": (lambda x, bias: x + bias, [random(8191, 8193), random(8193)]),
    "add_row_of_100": (lambda x, bias: x + bias, [random(671_088, 100), random(100)]),
    "add_row_of_100000": (lambda x, bias: x + bias, [random(671, 100_000), random(100_000)]),
    "permute_heads": (lambda x: x.transpose(1, 2).contiguous(), [random(16, 2048, 32, 64)]),
    "transpose_8191x8193": (lambda x: x.t().contiguous(), [random(8191, 8193)]),
    "transpose_rows_of_100": (lambda x: x.t().contiguous(), [random(671_088, 100)]),
    "softmax_671088x100": (lambda x: x.softmax(1), [random(671_088, 100)]),
    "softmax_672x100000": (lambda x: x.softmax(1), [random(672, 100_000)]),
}


def prepare(function: Callable[..., torch.Tensor], inputs: list[Input]) -> Call:
    return compiled(function, *(make() for make in inputs))


for table, cases in (("memory", CASES), ("shapes", OTHER_SHAPES)):
    for name, case in cases.items():
        row(f"{table}/{name}")(partial(prepare, *case))
