#!/usr/bin/env python3
"""Exports what bench_overhead times as programs, with random weights: BERT, and a decode step."""

import argparse
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors.torch import save_file
from transformers.integrations.executorch import TorchExportableModuleWithStaticCache

CONTEXT = 1024


def save(path: Path, module: Any, inputs: dict[str, Any]) -> None:
    torch.export.save(torch.export.export(module, (), inputs), path.with_suffix(".pt2"))
    save_file(inputs, path.with_suffix(".safetensors"))


def decode_step() -> Any:
    """Llama-3.2-1B, but for its vocabulary."""
    config = transformers.LlamaConfig(
        hidden_size=2048,
        intermediate_size=8192,
        num_hidden_layers=16,
        num_key_value_heads=8,
        vocab_size=1000,
    )
    model = transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).eval()
    model.generation_config.cache_implementation = "static"
    return TorchExportableModuleWithStaticCache(model, batch_size=1, max_cache_len=CONTEXT)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="give it to the benchmark as OVERHEAD_PROGRAMS")
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    torch.set_grad_enabled(False)
    torch.manual_seed(0)

    bert = transformers.BertModel(transformers.BertConfig(use_cache=False)).half().eval()
    save(folder / "bert", bert, {"input_ids": torch.randint(1000, (1, 128))})
    step = {"input_ids": torch.randint(1000, (1, 1)), "cache_position": torch.tensor([CONTEXT - 1])}
    save(folder / "decode", decode_step(), step)


if __name__ == "__main__":
    main()
