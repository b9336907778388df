#!/usr/bin/env python3
"""Fits the weights of HopperTuning.cpp's estimates, and judges them on networks kept out.

./layers.py | survey_routes | ./fit.py CARD
"""

import argparse
import csv
import re
import statistics
import sys
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import nnls

HEADER = Path(__file__).parents[2] / "aten/src/ATen/native/cuda/matmul/CostWeights.h"
MODELS = 5
FIRST_LIBRARY_MODEL = 3
MARGIN = float(
    re.findall(r"kEstimateMargin = (.*);", HEADER.with_name("HopperTuning.h").read_text())[0]
)
FOLDS = 4
HOPELESS = 2  # times the best of a layer's own kernels

Weights = list[NDArray[np.float64]]


@dataclass
class Timing:
    model: int
    microseconds: float
    terms: NDArray[np.float64]


def contenders(layer: list[Timing]) -> list[Timing]:
    """The library's time, which comes last, and those that an estimate has to get right."""
    limit = HOPELESS * min(timing.microseconds for timing in layer[:-1] or layer)
    return [timing for timing in layer[:-1] if timing.microseconds <= limit] + layer[-1:]


def fit(layers: list[list[Timing]]) -> Weights:
    """Least relative error. No weight is negative, so no estimate falls as a problem grows."""
    useful = [timing for layer in layers for timing in contenders(layer)]
    weights = []
    for model in range(MODELS):
        rows = np.array([t.terms / t.microseconds for t in useful if t.model == model])
        scale = np.maximum(rows.max(axis=0), 1e-30)
        weights.append(nnls(rows / scale, np.ones(len(rows)))[0] / scale)
    return weights


def chosen(layer: list[Timing], weights: Weights) -> Timing:
    def estimate(timing: Timing) -> float:
        margin = MARGIN if timing.model < FIRST_LIBRARY_MODEL else 1
        return margin * float(timing.terms @ weights[timing.model])

    return min(layer, key=estimate)


def judge(layers: dict[str, list[Timing]]) -> None:
    networks = sorted({name.split()[0] for name in layers})
    over_library, over_best = [], []
    for fold in range(FOLDS):
        kept_out = {name for name in layers if name.split()[0] in networks[fold::FOLDS]}
        weights = fit([layer for name, layer in layers.items() if name not in kept_out])
        for layer in map(layers.__getitem__, kept_out):
            time = chosen(layer, weights).microseconds
            over_library.append(time / layer[-1].microseconds)
            over_best.append(time / min(timing.microseconds for timing in layer))
    print(
        f"{len(layers)} layers of {len(networks)} networks, each judged by a fit without it:",
        f"{statistics.geometric_mean(over_library):.3f} of the library's time,",
        f"{statistics.geometric_mean(over_best):.3f} of the best route's;",
        f"{sum(ratio > 1.05 for ratio in over_library)} over 1.05 of the library's,",
        f"the worst {max(over_library):.2f}",
    )


def write_header(weights: Weights, card: str) -> None:
    rows = "".join("    {" + ", ".join(f"{w:.3g}" for w in row) + "},\n" for row in weights)
    HEADER.write_text(
        f"#pragma once\n\n// Written by benchmarks/routes/fit.py, from timings on an {card}.\n\n"
        "#include <ATen/native/cuda/matmul/HopperTuning.h>\n\n"
        "namespace at::inline sconce::native::cuda {\n\n// clang-format off\n"
        f"inline constexpr std::array<Cost::Terms, {MODELS}> kCostWeights{{{{\n{rows}}}}};\n"
        "// clang-format on\n\n}  // namespace at::inline sconce::native::cuda\n"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("card", help="its name, for the header")
    card = parser.parse_args().card
    layers: dict[str, list[Timing]] = defaultdict(list)
    for name, model, microseconds, *terms in csv.reader(sys.stdin):
        layers[name].append(Timing(int(model), float(microseconds), np.array(terms, dtype=float)))
    judge(layers)
    write_header(fit(list(layers.values())), card)


if __name__ == "__main__":
    main()
