"""The peer of cuda/Loading.cpp."""

import tempfile
from pathlib import Path

import torch
from registry import Call, row
from safetensors.torch import load_file, save_file


@row("load/2GiB", timing="latency", side="safetensors.torch")
def load() -> Call:
    folder = tempfile.TemporaryDirectory()  # Lives as long as the call.
    values = torch.randn(4 << 20)
    save_file({f"layer{i}": values.clone() for i in range(128)}, Path(folder.name, "file"))
    return lambda: load_file(Path(folder.name, "file"), device="cuda")
