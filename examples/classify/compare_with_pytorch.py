#!/usr/bin/env python3
"""Checks that classify's logits are PyTorch's, for the same input tensor and weights.

Needs torch, torchvision and safetensors. The reference is computed on the CPU in float64.
"""

import argparse
import itertools
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import torch
import torchvision
from safetensors.torch import load_file

LIMITS = {"f32": 1e-4, "f16": 1e-2}  # of |logits - reference| / |reference|


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("classify", type=Path, help="the program")
    parser.add_argument("weights", type=Path, help="of ResNet-18 or ResNet-50")
    parser.add_argument("photos", type=Path, nargs="+")
    parser.add_argument("--devices", nargs="+", default=["cpu"], help="such as: cpu cuda")
    return parser.parse_args()


def reference_logits(weights_file: Path, images: torch.Tensor) -> torch.Tensor:
    weights = load_file(weights_file)
    depth = 50 if "layer1.0.conv3.weight" in weights else 18
    model = torchvision.models.get_model(f"resnet{depth}").double().eval()
    model.load_state_dict(weights)
    with torch.no_grad():
        return torch.as_tensor(model(images.double()))


def main(options: argparse.Namespace, scratch: Path) -> int:
    def run(case: tuple[str, str, str]) -> tuple[str, dict[str, torch.Tensor]]:
        device, dtype, form = case
        saved = scratch / "-".join(case)
        flags = ["--device", device, "--dtype", dtype, "--save", str(saved)]
        flags += ["--plain"] if form == "plain" else []
        command = [options.classify, *flags, options.weights, *options.photos]
        finished = subprocess.run(command, capture_output=True, text=True)
        if finished.returncode:
            sys.exit(f"{' '.join(case)}: {finished.stderr}")
        return finished.stdout.splitlines()[1].strip(), load_file(saved)

    cases = list(itertools.product(options.devices, LIMITS, ["plain", "fused"]))
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(run, cases))
    reference = reference_logits(options.weights, results[0][1]["images"])
    agree = True
    for (device, dtype, form), (best, saved) in zip(cases, results, strict=True):
        error = float(((saved["logits"] - reference).norm(dim=1) / reference.norm(dim=1)).max())
        within = error < LIMITS[dtype]
        print(
            f"{device:5} {dtype} {form}: error {error:.1e} {'ok' if within else 'FAILED'}; {best}"
        )
        agree &= within
    return 0 if agree else 1


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(main(parse_options(), Path(folder)))
