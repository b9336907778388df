#!/usr/bin/env python3
"""Times one step of decoders that are exported with transformers' static cache, on a GPU."""

import argparse
import re
import subprocess
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from multiprocessing import Manager, get_context
from pathlib import Path
from typing import Any

import torch
import transformers
from models import compiled, pytorch_ms, sconce_figure, shape
from safetensors.torch import load_file, save_file
from transformers.integrations.executorch import TorchExportableModuleWithStaticCache
from vendor import share_vendor_libraries

CONTEXT = 1024
BATCHES = (1, 8, 9, 16, 17, 32, 33, 64)  # A kernel changes after 8, 16 and 32.
FORMATS = {"bf16": [], "int8": ["--quantize", "int8"], "int4": ["--quantize", "int4"]}


@dataclass
class Decoder:
    name: str
    family: str
    settings: dict[str, Any]
    batch: int = 1
    formats: tuple[str, ...] = ("bf16",)

    @property
    def title(self) -> str:
        return f"{self.name}, batch {self.batch}"


def decoders() -> list[Decoder]:
    def sizes(*layers: int, key_heads: int, words: int, tied: bool = True) -> dict[str, Any]:
        rest = {"num_key_value_heads": key_heads, "vocab_size": words, "tie_word_embeddings": tied}
        return shape(*layers) | rest

    small = sizes(2048, 8192, 16, 32, key_heads=8, words=128256)
    large = sizes(4096, 14336, 32, 32, key_heads=8, words=128256, tied=False)
    qwen = sizes(2048, 6144, 28, 16, key_heads=8, words=151936)
    gemma = sizes(1152, 6912, 26, 4, key_heads=1, words=262144)
    every = tuple(FORMATS)
    return [
        *(Decoder("Llama-3.2-1B", "llama", small, n, every) for n in BATCHES),
        Decoder("Llama-3.1-8B", "llama", large, 1, every),
        Decoder("Qwen3-1.7B", "qwen3", qwen),
        Decoder("Gemma-3-1B", "gemma3_text", gemma),
    ]


def last_step(decoder: Decoder) -> tuple[Any, dict[str, Any]]:
    """The model with random weights and a full cache, and the inputs that write its last entry."""
    config = transformers.AutoConfig.for_model(decoder.family, **decoder.settings)
    with torch.device("cuda"):
        model = transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).eval()
        model.generation_config.cache_implementation = "static"
        step = TorchExportableModuleWithStaticCache(model, decoder.batch, CONTEXT)
        for layer in step.static_cache.layers:
            layer.keys.normal_()
            layer.values.normal_()
        tokens = torch.randint(config.vocab_size, (decoder.batch, 1))
        return step, {"input_ids": tokens, "cache_position": torch.tensor([CONTEXT - 1])}


def bytes_read(model: Any) -> int:
    """The weights of all products. A tied table counts, and one that is only looked up does not."""
    layers = (layer for layer in model.modules() if isinstance(layer, torch.nn.Linear))
    return sum(layer.weight.nbytes for layer in layers)


def errors_against_float32(step: Any, inputs: dict[str, Any], ours: Any) -> list[float]:
    """Of our logits and of PyTorch's own. It leaves the model in float32."""
    theirs = step(**inputs)
    step.model.float()
    for layer in step.static_cache.layers:
        layer.keys, layer.values = layer.keys.float(), layer.values.float()
    exact = step(**inputs)
    return [float((logits - exact).norm() / exact.norm()) for logits in (ours.cuda(), theirs)]


def ceiling_bytes_per_ms() -> float:
    source, target = torch.randn(2, 1 << 28, device="cuda")
    return float(2 * source.nbytes / pytorch_ms(partial(target.copy_, source), "cuda"))


def measure(decoder: Decoder, options: argparse.Namespace, all_ready: Any, turn: Any) -> str:
    """Prepares at once, beside the other decoders, and then has the GPU to itself."""
    torch.set_grad_enabled(False)
    torch.manual_seed(0)
    folder = options.folder / re.sub(r"\W+", "-", decoder.title)
    folder.mkdir(exist_ok=True)
    files = [folder / "step.pt2", "--input", folder / "in", "--device", "cuda"]
    try:
        step, inputs = last_step(decoder)
        torch.export.save(torch.export.export(step, (), inputs), folder / "step.pt2")
        save_file(inputs, folder / "in")
        # Warm first, so that the logits are those of the kernels that are timed.
        commands = [["warm", *files, *FORMATS[name]] for name in decoder.formats]
        for command in [*commands, ["run", *files, "--output", folder / "out"]]:
            subprocess.run([options.sconce, *command], check=True, stdout=subprocess.DEVNULL)
        peer = compiled(step, inputs, "cuda") if re.search(options.compile, decoder.title) else None
    finally:
        all_ready.wait()
    with turn:
        bench = [options.sconce, "bench", *files]
        times = {name: sconce_figure([*bench, *FORMATS[name]]) for name in decoder.formats}
        ours = times.pop("bf16")
        share = bytes_read(step.model) / ours / ceiling_bytes_per_ms()
        peer_ms = pytorch_ms(peer, "cuda") if peer else None
        errors = errors_against_float32(step, inputs, load_file(folder / "out")["0"])
        del step, peer
        torch.cuda.empty_cache()
    cells = [
        f"{ours:.3g}",
        f"{share:.0%}",
        f"{peer_ms:.3g} ({peer_ms / ours:.2f}x)" if peer_ms else "",
        *(f"{times[n]:.3g} ({ours / times[n]:.2f}x)" if times else "" for n in ("int8", "int4")),
        *(f"{error:.1e}" for error in errors),
    ]
    return f"| {decoder.title} | {' | '.join(cells)} |"


def parse_options(scratch: Path) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sconce", type=Path, help="the command")
    parser.add_argument("--filter", default=".", help="a regular expression for the rows' names")
    parser.add_argument("--compile", default=".", help="the same, for torch.compile's column")
    parser.add_argument("--folder", type=Path, default=scratch, help="where to keep the exports")
    parser.add_argument(
        "--wait", action="store_true", help='print "ready", and time nothing until a line arrives'
    )
    return parser.parse_args()


def main(options: argparse.Namespace) -> None:
    share_vendor_libraries()
    chosen = [decoder for decoder in decoders() if re.search(options.filter, decoder.title)]
    with Manager() as manager, ProcessPoolExecutor(len(chosen), get_context("spawn")) as pool:
        all_ready, turn = manager.Barrier(len(chosen) + 1), manager.Lock()
        with turn:
            rows = [pool.submit(measure, decoder, options, all_ready, turn) for decoder in chosen]
            all_ready.wait()
            if options.wait:
                input("ready\n")
        print("| Step, in ms | bf16 | Of the ceiling | Compiled | int8 | int4 | Error | Eager's |")
        print("|---|" + "--:|" * 7)
        for row in rows:
            print(row.result(), flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        main(parse_options(Path(directory)))
