#!/usr/bin/env python3
"""Checks that includes run one way, and that installed headers need no private one."""

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# These are in order: each may include itself and those before it.
FAMILIES = [
    *("common", "elementwise", "tensor", "random", "reduce", "sort", "norm", "pool", "index"),
    *("resample", "plan", "matmul", "conv", "attention", "rnn", "collective"),
]
C10_CUDA = {
    "check": "CUDACheck CUDAErrors CUDAFailureHooks CUDAHealth CUDAMacros CUDARuntimeCheck CUDATry "
    "CaptureMode DriverAPI FaultInjection StatusTable VendorTable driver_api",
    "device": "CUDAEvent CUDAFunctions CUDAGraphsC10Utils CUDAGuard CUDAStream CUDATimer "
    "HostCallback",
    "memory": "CUDACachingAllocator PinnedAllocator",
    "launch": "CUDADeviceAssertion CUDADeviceAssertionHost CUDAException LaunchContext",
    "failure": "",
    "graph": "CUDAGraph GraphNodes",
}
FAMILY = rf"(?P<family>{'|'.join(FAMILIES)}|cudnn)"
LAYERS = {
    "c10/util": r"c10/(macros|util)/",
    "c10/core": r"c10/core/",
    **{
        f"c10/cuda's {name}": rf"c10/cuda/(internal/{name}/|(detail/)?({'|'.join(own.split())})\.h)"
        for name, own in C10_CUDA.items()
    },
    "c10/cuda's launch path": r"c10/cuda/internal/Launch\.cpp",
    "ATen/math": r"ATen/math/",
    "ATen/core": r"ATen/(core/|(Operators|Functions)\.h)",
    "ATen": r"ATen/(internal/|(?!NativeFunctions|Program)\w+\.\w+$)",
    "ATen/cuda": r"ATen/cuda/",
    "ATen/native": rf"ATen/(native/{FAMILY}/|NativeFunctions\.h)",
    "the CPU back end": rf"ATen/native/cpu/{FAMILY}/",
    "the CUDA back end": rf"ATen/native/cuda/{FAMILY}/",
    "ATen/io": r"ATen/io/",
    "a program's graph": r"ATen/program/graph/",
    "a program's passes": r"ATen/program/passes/",
    "a program's optimiser": r"ATen/program/optimise/",
    "a program's run": r"ATen/(program/run/|Program\.h)",
    "torch": r"(torch|THC)/",
}
OURS = r"(c10|ATen|torch|THC)/"
PRIVATE = r"(.*/)?internal/|ATen/(native|math|program|cuda/jit)/|ATen/NativeFunctions\.h"
NEEDS_CUDA = r"(.*/)?cuda/|(cuda|cublas|cudnn|cufile|nccl|nvrtc)\w*\.h"
# nvcc includes the toolkit's headers in any case.
UNDER_NVCC = r"#if defined\(__CUDACC__\).*\n(#include <cuda\w*\.h>\n)+#endif"

Includes = dict[str, list[str]]


@dataclass(frozen=True)
class Place:
    layer: str
    family: str | None

    def __str__(self) -> str:
        return f"{self.family} in {self.layer}" if self.family else self.layer

    def may_include(self, other: "Place") -> bool:
        order = list(LAYERS)
        if order.index(other.layer) > order.index(self.layer):
            return False
        if (self.layer, other.layer) == ("the CUDA back end", "the CPU back end"):
            return False
        if self.family is None or other.family is None:
            return True
        if self.family == "plan":
            return other.family in ("common", "plan")
        return FAMILIES.index(other.family) <= FAMILIES.index(self.family)


def place(name: str) -> Place | None:
    for layer, pattern in LAYERS.items():
        if match := re.match(pattern, name):
            family = match.groupdict().get("family")
            return Place(layer, "conv" if family == "cudnn" else family)
    return None


def read_includes(root: Path) -> Includes:
    """Each source file's includes, by the name under which it would be included itself."""
    includes = {}
    for base, folder in ((root, "c10"), (root / "aten/src", ".")):
        for path in sorted((base / folder).rglob("*")):
            if path.suffix in (".h", ".hpp", ".cuh", ".cpp"):
                text = re.sub(UNDER_NVCC, "", path.read_text())
                # A name with braces is in the text of a kernel that is made at run time.
                found = re.findall(r'^\s*#\s*include\s*[<"]([^{}\n]+?)[>"]', text, re.M)
                includes[str(path.relative_to(base))] = found
    return includes


def faults_of(name: str, included: list[str]) -> Iterator[str]:
    own = place(name)
    if own is None:
        yield f"{name} is in no layer"
        return
    is_installed = not name.endswith(".cpp") and not re.match(PRIVATE, name)
    for other in included:
        theirs = place(other)
        if theirs is None and re.match(OURS, other):
            yield f"{name} includes {other}, which is in no layer"
        if theirs is not None and not own.may_include(theirs):
            yield f"{name}: {own} includes {other}, of {theirs}"
        if is_installed and re.match(PRIVATE, other):
            yield f"{name} is installed, but includes {other}, which is not"


def faults(includes: Includes) -> Iterator[str]:
    for name, included in includes.items():
        yield from faults_of(name, included)

    reached = ["ATen/ATen.h"]
    for name in reached:
        for other in includes.get(name, []):
            if re.match(NEEDS_CUDA, other):
                yield f"{name} is part of ATen/ATen.h, but includes {other}"
            elif other not in reached:
                reached.append(other)


if __name__ == "__main__":
    sources = read_includes(Path(sys.argv[1]) if len(sys.argv) > 1 else ROOT)
    problems = list(faults(sources))
    print("\n".join(problems) or f"The includes of {len(sources)} files are in order.")
    sys.exit(1 if problems else 0)
