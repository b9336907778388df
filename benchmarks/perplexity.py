#!/usr/bin/env python3
"""Gives a language model's perplexity in PyTorch, and in Sconce with each kind of weights."""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path
from pydoc_data.topics import topics
from typing import Any

import torch
import transformers
from safetensors.torch import load_file, save_file

WINDOW = 512
WEIGHTS = {
    "as exported": [],
    "int8": ["--quantize", "int8"],
    "int4, groups of 32": ["--quantize", "int4", "--group-size", "32"],
    "int4, groups of 64": ["--quantize", "int4"],
}


class Scorer(torch.nn.Module):  # type: ignore[misc]
    """Gives the loss of each next token and the likeliest one or, with no `score`, the logits."""

    def __init__(self, model: Any, score: bool) -> None:
        super().__init__()
        self.model, self.score = model, score

    def forward(self, ids: Any) -> Any:
        logits = self.model(ids, use_cache=False).logits[0]
        if not self.score:
            return logits
        losses = torch.nn.functional.cross_entropy(logits[:-1], ids[0, 1:], reduction="none")
        return losses, logits[:-1].argmax(-1)


def export(module: Any, ids: Any, path: Path) -> None:
    torch.export.save(torch.export.export(module, (ids,)), path.with_suffix(".pt2"))
    save_file({"ids": ids.clone()}, path.with_suffix(".in"))


def scores_in_sconce(command: list[str], windows: Any, folder: Path) -> list[Any]:
    calls = [folder / str(i) for i in range(len(windows))]
    for call, ids in zip(calls, windows, strict=True):
        save_file({"ids": ids.clone()}, call.with_suffix(".in"))
        command = [*command, "--input", f"{call}.in", "--output", f"{call}.out"]
    subprocess.run(command, check=True)
    results = [load_file(f"{call}.out") for call in calls]
    return [torch.cat([result[key] for result in results]) for key in ("0", "1")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sconce", help="the command's path")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--text", type=Path, help="by default, Python's language reference")
    parser.add_argument("--windows", type=int, default=16, help=f"of {WINDOW} tokens each")
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()

    torch.set_grad_enabled(False)
    model = transformers.AutoModelForCausalLM.from_pretrained(options.model, dtype=torch.float32)
    text = options.text.read_text("utf-8-sig") if options.text else "\n".join(topics.values())
    ids = torch.tensor(transformers.AutoTokenizer.from_pretrained(options.model)(text).input_ids)
    if len(ids) < options.windows * WINDOW:
        parser.error(f"the text has only {len(ids)} tokens")
    windows = ids[: options.windows * WINDOW].view(-1, 1, WINDOW)
    scorer = Scorer(model, score=True)
    losses, likeliest = (torch.cat(parts) for parts in zip(*map(scorer, windows), strict=True))

    print("| Weights | Perplexity | Same likeliest token | ms for one token |\n|---|--:|--:|--:|")
    print(f"| PyTorch | {losses.mean().exp():.3f} | | |")
    with tempfile.TemporaryDirectory() as name:
        whole, step = Path(name, "whole"), Path(name, "step")
        export(scorer, windows[0], whole)
        export(Scorer(model, score=False), windows[0, :, :1], step)
        for label, weights in WEIGHTS.items():
            flags = [*weights, "--device", options.device]
            run = [options.sconce, "run", f"{whole}.pt2", *flags]
            losses, ours = scores_in_sconce(run, windows, Path(name))
            bench = [options.sconce, "bench", f"{step}.pt2", "--input", f"{step}.in", "--json"]
            timing = json.loads(subprocess.check_output([*bench, *flags]))
            same = (ours == likeliest).float().mean()
            print(
                f"| {label} | {losses.mean().exp():.3f} | {same:.1%} | {timing['median_ms']:.1f} |"
            )


if __name__ == "__main__":
    main()
