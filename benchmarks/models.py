#!/usr/bin/env python3
"""Exports models with random weights, and times them in Sconce and in PyTorch, turn by turn."""

import argparse
import json
import multiprocessing
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import timm
import torch
import torch._inductor.config
import transformers
from safetensors.torch import save_file
from vendor import share_vendor_libraries

Sides = dict[str, Callable[[], float]]
Peaks = dict[str, float]


@dataclass
class Model:
    name: str
    make: Callable[[], Any]
    sizes: tuple[int, ...]


def vision(name: str, architecture: str, batch: int) -> Model:
    make = partial(timm.create_model, architecture)
    return Model(f"{name}, batch {batch}", make, (batch, 3, 224, 224))


def text(name: str, family: str, sizes: tuple[int, int], **settings: Any) -> Model:
    config = transformers.AutoConfig.for_model(family, use_cache=False, **settings)
    is_encoder = family in ("bert", "electra")
    kind = transformers.AutoModel if is_encoder else transformers.AutoModelForCausalLM
    return Model(f"{name}, {sizes[0]} x {sizes[1]}", partial(kind.from_config, config), sizes)


def shape(width: int, inner: int, layers: int, heads: int) -> dict[str, int]:
    return {
        "hidden_size": width,
        "intermediate_size": inner,
        "num_hidden_layers": layers,
        "num_attention_heads": heads,
    }


def models_for(device: str) -> list[Model]:
    if device == "cpu":
        smol = shape(576, 1536, 30, 9) | {"num_key_value_heads": 3, "vocab_size": 49152}
        return [
            text("MiniLM-L6", "bert", (8, 64), **shape(384, 1536, 6, 12)),
            *(text("SmolLM2-135M", "llama", (batch, 1), **smol) for batch in (1, 4)),
            *(vision("ResNet-18", "resnet18", batch) for batch in (1, 8)),
            *(vision("MobileNetV3-L", "mobilenetv3_large_100", batch) for batch in (1, 8)),
            vision("EfficientNet-B0", "efficientnet_b0", 4),
            vision("ConvNeXt-T", "convnext_tiny", 2),
        ]
    llama = shape(2048, 8192, 16, 32) | {"num_key_value_heads": 8, "vocab_size": 1000}
    qwen = shape(896, 4864, 24, 14) | {"num_key_value_heads": 2, "vocab_size": 1000}
    return [
        *(text("BERT-base", "bert", (batch, 128)) for batch in (32, 1)),
        vision("ViT-B/16", "vit_base_patch16_224", 64),
        text("GPT-2", "gpt2", (8, 512)),
        text("Llama-3.2-1B's layers", "llama", (1, 2048), **llama),
        vision("ResNet-50", "resnet50", 64),
        vision("MobileNetV3-L", "mobilenetv3_large_100", 64),
        vision("EfficientNet-B0", "efficientnet_b0", 64),
        vision("ConvNeXt-T", "convnext_tiny", 64),
        # Nothing is tuned on these, so they show what another model can expect.
        text("Held out: ELECTRA-small", "electra", (16, 256)),
        text("Held out: Qwen2.5-0.5B's layers", "qwen2", (4, 384), **qwen),
        vision("Held out: DeiT-S/16", "deit_small_patch16_224", 32),
        vision("Held out: ResNet-26d", "resnet26d", 48),
        vision("Held out: MnasNet-A1", "semnasnet_100", 96),
    ]


def call_ms(call: Callable[[], object], device: str) -> float:
    """As `sconce bench` times a call."""
    if device == "cpu":
        began = time.perf_counter()
        call()
        return (time.perf_counter() - began) * 1e3
    start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    cache_bytes = torch.cuda.get_device_properties().L2_cache_size
    torch.ones(4 * cache_bytes, dtype=torch.uint8, device=device)
    start.record()
    call()
    stop.record()
    stop.synchronize()
    return float(start.elapsed_time(stop))


def pytorch_ms(call: Callable[[], object], device: str) -> float:
    for _ in range(3):
        call()
    samples: list[float] = []
    while len(samples) < 10 or (len(samples) < 1000 and sum(samples) < 1000):
        samples.append(call_ms(call, device))
    return statistics.median(samples)


def sconce_figures(command: list[str | Path]) -> Any:
    return json.loads(subprocess.check_output([*command, "--json"]))


def sconce_figure(command: list[str | Path]) -> float:
    return float(sconce_figures(command)["median_ms"])


def eager_peak_bytes(call: Callable[[], object]) -> float:
    torch.cuda.empty_cache()
    torch.cuda.reset_peak_memory_stats()
    for _ in range(3):
        call()
    return float(torch.cuda.max_memory_reserved())


def compiled(module: Any, inputs: dict[str, Any], device: str) -> Callable[[], object]:
    """Frozen and, on a GPU, replayed as a graph, so that Python's time is left out."""
    with torch._inductor.config.patch(freezing=True):
        call = partial(torch.compile(module, dynamic=False), **inputs)
        for _ in range(3):
            call()
        if device == "cpu":
            return call
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            call()
    return lambda: (graph.replay(), call)  # The call owns the weights and the inputs.


def prepare(model: Model, options: argparse.Namespace, folder: Path) -> tuple[Sides, Peaks]:
    device = options.device
    dtype = torch.float32 if device == "cpu" else torch.float16
    with torch.device(device):
        module = model.make().to(dtype).eval()
        if len(model.sizes) == 2:
            inputs = {"input_ids": torch.randint(1000, model.sizes)}
        else:
            inputs = {"x": torch.randn(model.sizes, dtype=dtype)}
    torch.export.save(torch.export.export(module, (), inputs), folder / "model.pt2")
    save_file(inputs, folder / "in")

    bench = [options.sconce, "bench", folder / "model.pt2", "--input", folder / "in"]
    eager = partial(module, **inputs)
    peaks = {"Peak MB": 0.0, "Eager's": eager_peak_bytes(eager) / 1e6} if device == "cuda" else {}

    def sconce_ms() -> float:
        """Notes the peak too, since the command may not be built until it is time to measure."""
        figures = sconce_figures([*bench, "--device", device])
        if peaks:
            peaks["Peak MB"] = figures["peak_bytes"] / 1e6
        return float(figures["median_ms"])

    sides: Sides = {"Sconce": sconce_ms, "Eager": partial(pytorch_ms, eager, device)}
    if options.plain:
        sides["Unoptimised"] = partial(sconce_figure, [*bench, "--device", device, "--no-optimize"])
    if options.compile:
        sides["Compiled"] = partial(pytorch_ms, compiled(module, inputs, device), device)
    return sides, peaks


def serve(model: Model, options: argparse.Namespace, folder: Path, pipe: Connection) -> None:
    """Prepares at once, beside the other models, and times when it is told."""
    torch.set_grad_enabled(False)
    torch.manual_seed(0)
    sides, peaks = prepare(model, options, folder)
    pipe.send("ready")
    pipe.recv()
    turns = [{name: side() for name, side in sides.items()} for _ in range(options.turns)]
    pipe.send(({name: statistics.median(turn[name] for turn in turns) for name in sides}, peaks))


def start(model: Model, options: argparse.Namespace, scratch: str) -> Connection:
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    folder = Path(tempfile.mkdtemp(dir=scratch))
    context.Process(target=serve, args=(model, options, folder, theirs), daemon=True).start()
    return ours


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sconce", type=Path, help="the command")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--filter", default=".", help="a regular expression for models' names")
    parser.add_argument("--compile", action="store_true", help="time torch.compile too")
    parser.add_argument("--plain", action="store_true", help="time --no-optimize too")
    parser.add_argument("--turns", type=int, default=5, help="how often each side is timed")
    parser.add_argument(
        "--wait", action="store_true", help='print "ready", and time nothing until a line arrives'
    )
    return parser.parse_args()


def main(options: argparse.Namespace, scratch: str) -> None:
    share_vendor_libraries()
    chosen = [
        model for model in models_for(options.device) if re.search(options.filter, model.name)
    ]
    pipes = [start(model, options, scratch) for model in chosen]
    for pipe in pipes:
        pipe.recv()
    if options.wait:
        input("ready\n")
    for model, pipe in zip(chosen, pipes, strict=True):
        pipe.send("go")
        times, peaks = pipe.recv()
        if model is chosen[0]:
            titles = [*times, *peaks]
            print("| Model, in ms |", " | ".join(titles), "|\n|---|" + "--:|" * len(titles))
        ours, *others = times.values()
        cells = [f"{ours:.3g}", *(f"{other:.3g} ({other / ours:.2f}x)" for other in others)]
        cells += [f"{peak:,.0f}" for peak in peaks.values()]
        print(f"| {model.name} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        main(parse_options(), directory)
