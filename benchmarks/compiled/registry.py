"""Rows that are timed under Python, beside the C++ rows of the same name.

A row's function makes the inputs and returns the call to time:

    @row("memory/add_row")
    def add_row() -> Call:
        x, bias = torch.randn(8192, 8192, device="cuda"), torch.randn(8192, device="cuda")
        return compiled(lambda x, bias: x + bias, x, bias)

Every rows_*.py in this folder is loaded. Rows run without autograd, with cudnn.benchmark on.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import torch

Call = Callable[[], object]
Timing = Literal["device", "latency"]  # as bench::time_device and bench::time_latency


@dataclass(frozen=True)
class Row:
    name: str
    timing: Timing
    side: str  # the heading of its column
    prepare: Callable[[], Call]


ROWS: list[Row] = []


def row(
    name: str, timing: Timing = "device", side: str = "compiled"
) -> Callable[[Callable[[], Call]], None]:
    return lambda prepare: ROWS.append(Row(name, timing, side, prepare))


def compiled(function: Callable[..., object], *arguments: object, **options: Any) -> Call:
    """Binds arguments to torch.compile(function, **options), specialised to their shapes."""
    return partial(torch.compile(function, dynamic=False, fullgraph=True, **options), *arguments)
