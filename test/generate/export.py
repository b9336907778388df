#!/usr/bin/env python3
"""Writes tiny.pt2, and transformers' greedy tokens in greedy.json. Needs torch and transformers."""

import io
import json
import re
import sys
import zipfile
from pathlib import Path

import torch
import transformers

FOLDER = Path(__file__).resolve().parent
sys.path.insert(0, str(FOLDER.parents[1] / "examples" / "generate"))

from compare_with_transformers import greedy  # noqa: E402
from export_decoder import export  # noqa: E402

WORDS = 60


def tiny_llama():
    """Token 60 embeds as NaN, and 61 to 63 not at all. Only a huge temperature draws them."""
    config = transformers.LlamaConfig(
        vocab_size=64,
        hidden_size=16,
        intermediate_size=16,
        num_hidden_layers=2,
        num_attention_heads=4,
        num_key_value_heads=2,
        max_position_embeddings=128,
        initializer_range=0.4,
    )
    model = transformers.LlamaForCausalLM(config).eval()
    table = torch.cat([torch.randn(WORDS, 16), torch.full((1, 16), torch.nan)])
    model.model.embed_tokens = torch.nn.Embedding.from_pretrained(table)
    model.lm_head.bias = torch.nn.Parameter((torch.arange(64) >= WORDS) * -1000.0)
    return model


def save(program, path):
    """With no folder of this machine in it, and without its pickle."""
    whole = io.BytesIO()
    torch.export.save(program, whole)
    with zipfile.ZipFile(whole) as old, zipfile.ZipFile(path, "w") as new:
        for member in old.namelist():
            data = old.read(member)
            inside = member.partition("/")[2]
            if inside.startswith(("data/sample_inputs", ".data")):
                continue
            if inside.endswith(".json"):
                data = re.sub(rb'File \\"[^"]*(-packages|/examples)/', rb'File \\"', data)
                data = json.dumps(json.loads(data), separators=(",", ":"))
            new.writestr(zipfile.ZipInfo(f"{path.stem}/{inside}"), data, zipfile.ZIP_DEFLATED)


def main():
    torch.manual_seed(0)
    model = tiny_llama()
    prompts = [torch.randint(WORDS, (length,)).tolist() for length in (3, 1, 21, 8, 9)]
    answers = [{"prompt": prompt, "tokens": greedy(model, prompt)} for prompt in prompts]
    (FOLDER / "greedy.json").write_text("[\n" + ",\n".join(map(json.dumps, answers)) + "\n]\n")
    save(export(model), FOLDER / "tiny.pt2")


if __name__ == "__main__":
    main()
