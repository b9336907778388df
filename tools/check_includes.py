#!/usr/bin/env python3
"""Checks that includes run one way, and that installed headers need no private one."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# A file may include its own layer and those before it. Of several matches, the last decides.
LAYERS = [
    ("c10/util", r"c10/(macros|util)/"),
    ("c10/core", r"c10/core/"),
    ("c10/cuda", r"c10/cuda/"),
    ("ATen/core", r"ATen/(core|math)/"),
    ("ATen/native", r"ATen/native/"),
    ("a back end", r"ATen/(native/(cpu|cuda|cudnn)|cudnn)/"),
]
PRIVATE = r"(.*/)?internal/|ATen/(native|math|cudnn|cuda/jit)/|ATen/NativeFunctions\.h"
NEEDS_CUDA = r"(.*/)?(cuda|cudnn)/|(cuda|cublas|cudnn|cufile|nvrtc)\w*\.h"
# nvcc includes the toolkit's headers in any case.
UNDER_NVCC = r"#if defined\(__CUDACC__\).*\n(#include <cuda\w*\.h>\n)+#endif"


def layer(name: str) -> int | None:
    matches = [i for i, (_, pattern) in enumerate(LAYERS) if re.match(pattern, name)]
    return max(matches, default=None)


def read_includes() -> dict[str, list[str]]:
    """Each source file's includes, by the name under which it would be included itself."""
    includes = {}
    for base, folder in ((ROOT, "c10"), (ROOT / "aten/src", ".")):
        for path in sorted((base / folder).rglob("*")):
            if path.suffix in (".h", ".cuh", ".cpp"):
                text = re.sub(UNDER_NVCC, "", path.read_text())
                found = re.findall(r'^\s*#\s*include\s*[<"](.+?)[>"]', text, re.M)
                includes[str(path.relative_to(base))] = found
    return includes


def faults(includes: dict[str, list[str]]) -> Iterator[str]:
    for name, included in includes.items():
        own = layer(name)
        for other in included:
            theirs = layer(other)
            if own is not None and theirs is not None and theirs > own:
                yield f"{name}: {LAYERS[own][0]} includes {other}, of {LAYERS[theirs][0]}"
            elif name.startswith("c10/") and other.startswith(("ATen/", "torch/")):
                yield f"{name}: c10 includes {other}"
            is_public = not name.endswith(".cpp") and not re.match(PRIVATE, name)
            if is_public and re.match(PRIVATE, other):
                yield f"{name} is installed, but includes {other}, which is not"

    reached = ["ATen/ATen.h"]
    for name in reached:
        for other in includes.get(name, []):
            if re.match(NEEDS_CUDA, other):
                yield f"{name} is part of ATen/ATen.h, but includes {other}"
            elif other not in reached:
                reached.append(other)


if __name__ == "__main__":
    sources = read_includes()
    problems = list(faults(sources))
    print("\n".join(problems) or f"The includes of {len(sources)} files are in order.")
    sys.exit(1 if problems else 0)
