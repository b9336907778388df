#!/usr/bin/env python3
"""Times BERT-base's first result, and then requests whose shapes it has not seen."""

import argparse
import json
import math
import os
import random
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

WARM_UP = [(8, 128), (2, 37)]
Shapes = list[tuple[int, int]]


@dataclass
class Service:
    first_result_s: float
    latencies_ms: list[float]
    compiles: int
    later_waits: int


def new_shapes(count: int, largest_batch: int) -> Shapes:
    every = [(batch, length) for batch in range(1, largest_batch + 1) for length in range(2, 513)]
    return random.Random(0).sample([shape for shape in every if shape not in WARM_UP], count)


def serve(program: Path, model: Path, cache: str, shapes: Shapes) -> Service:
    command = [str(program), str(model), *(str(n) for shape in WARM_UP + shapes for n in shape)]
    environment = os.environ | {"SCONCE_CACHE_DIR": cache}
    start = time.perf_counter()
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout is not None
        lines = [process.stdout.readline()]
        first_result = time.perf_counter() - start
        lines += process.stdout
    if process.returncode != 0:
        raise SystemExit(f"{program} failed")
    rows = [line.split() for line in lines]
    waits = int(rows[-1][2]) - int(rows[len(WARM_UP) - 1][2])
    latencies = [float(row[0]) for row in rows[len(WARM_UP) :]]
    return Service(first_result, latencies, int(rows[-1][1]), waits)


def export_and_time_eager(model: Path, shapes: Shapes) -> list[float]:
    import torch
    import transformers

    def inputs(shape: tuple[int, int]) -> dict[str, Any]:
        ids = torch.randint(1000, shape)
        return {"input_ids": ids, "attention_mask": torch.ones_like(ids)}

    torch.set_grad_enabled(False)
    torch.backends.cuda.enable_cudnn_sdp(False)  # It compiles for each length.
    module = transformers.BertModel(transformers.BertConfig(use_cache=False)).half().eval()
    sizes = {0: torch.export.Dim("batch", max=64), 1: torch.export.Dim("length", max=512)}
    example = inputs(WARM_UP[0])
    dynamic = dict.fromkeys(example, sizes)
    # On the CPU, where attention puts no guard on the length of its mask.
    torch.export.save(torch.export.export(module, (), example, dynamic_shapes=dynamic), model)

    module.cuda()
    latencies = []
    for shape in WARM_UP + shapes:
        start = time.perf_counter()
        module(**{name: tensor.cuda() for name, tensor in inputs(shape).items()})
        torch.cuda.synchronize()
        latencies.append((time.perf_counter() - start) * 1e3)
    return latencies[len(WARM_UP) :]


def percentiles(latencies: list[float]) -> str:
    ordered = sorted(latencies)
    return " | ".join(f"{ordered[math.ceil(p * len(ordered)) - 1]:.2f}" for p in (0.5, 0.99, 1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the build folder")
    parser.add_argument("--model", type=Path, help="an export to use, in place of PyTorch's part")
    parser.add_argument("--requests", type=int, default=300)
    parser.add_argument("--largest-batch", type=int, default=16)
    parser.add_argument("--latencies", type=Path, help="a JSON file for each request's time")
    options = parser.parse_args()
    shapes = new_shapes(options.requests, options.largest_batch)
    program = options.build / "benchmarks/serve_requests"

    with tempfile.TemporaryDirectory() as folder:
        model = options.model or Path(folder, "bert.pt2")
        latencies = {} if options.model else {"eager": export_and_time_eager(model, shapes)}
        services = {"empty cache": serve(program, model, f"{folder}/empty", shapes)}
        subprocess.run(
            [options.build / "tools/sconce/sconce", "warm", model],
            env=os.environ | {"SCONCE_CACHE_DIR": f"{folder}/warm"},
            check=True,
        )
        services["after sconce warm"] = serve(program, model, f"{folder}/warm", shapes)

    print("| | p50, ms | p99 | worst | First result, s | Compiles | Waited for after warm-up |")
    print("|---|" + "--:|" * 6)
    for name, times in latencies.items():
        print(f"| {name} | {percentiles(times)} | | | |")
    for name, s in services.items():
        latencies[name] = s.latencies_ms
        rest = f"{s.first_result_s:.2f} | {s.compiles} | {s.later_waits}"
        print(f"| {name} | {percentiles(s.latencies_ms)} | {rest} |")
    if options.latencies:
        options.latencies.write_text(json.dumps({"shapes": shapes, "latencies_ms": latencies}))


if __name__ == "__main__":
    main()
