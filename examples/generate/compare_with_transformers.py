#!/usr/bin/env python3
"""Checks that `generate` gives transformers' greedy tokens in float32, for prompts side by side."""

import argparse
import json
import subprocess
import sys
import tempfile
from typing import Any

import torch
import transformers
from export_decoder import export

NEW_TOKENS = 40
PROMPTS = [
    "The capital of France is",
    "def fibonacci(n):",
    "Once",
    "Gravity pulls the Moon towards the Earth, and yet the Moon never falls on us. The reason, "
    "which Newton was the first to give, is that",
    "Here are three tips for baking bread:\n1.",
    "In 1969, the crew of Apollo 11",
]
# Fewer slots than prompts, and a chunk that is shorter than some.
OPTIONS = ["--slots", "4", "--context", "128", "--chunk", "16"]
FAMILIES = ["llama", "mistral", "qwen2", "qwen3", "gemma", "gemma2", "gemma3_text", "gpt2"]


def tiny_random(family: str) -> Any:
    """Its weights are large enough for each token to depend on those before it."""
    torch.manual_seed(0)
    sizes = {"vocab_size": 256, "hidden_size": 64, "num_hidden_layers": 2, "num_attention_heads": 4}
    if family != "gpt2":
        sizes |= {"intermediate_size": 96, "num_key_value_heads": 2, "head_dim": 32}
    if family in ("mistral", "gemma2", "gemma3_text"):
        sizes |= {"sliding_window": 12}
    config = transformers.AutoConfig.for_model(
        family, **sizes, initializer_range=0.2, tie_word_embeddings=False
    )
    return transformers.AutoModelForCausalLM.from_config(config, attn_implementation="eager")


def greedy(model: Any, prompt: list[int]) -> list[int]:
    model.generation_config = transformers.GenerationConfig(max_new_tokens=NEW_TOKENS)
    ids = torch.tensor([prompt])
    return list(model.generate(ids, attention_mask=torch.ones_like(ids))[0, len(prompt) :].tolist())


def sconces_answers(command: list[str], prompts: list[list[int]]) -> list[dict[str, Any]]:
    requests = [{"prompt": ids, "max_tokens": NEW_TOKENS, "temperature": 0} for ids in prompts]
    lines = subprocess.check_output(command, input="\n".join(map(json.dumps, requests)), text=True)
    return sorted(map(json.loads, lines.splitlines()), key=lambda answer: answer["line"])


def agrees(name: str, executable: str, devices: list[str]) -> bool:
    if name in FAMILIES:
        model = tiny_random(name)
        prompts = [torch.randint(256, (length,)).tolist() for length in (5, 1, 37, 16, 17, 2)]
    else:
        model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
        prompts = transformers.AutoTokenizer.from_pretrained(name)(PROMPTS).input_ids
    expected = [greedy(model.eval(), prompt) for prompt in prompts]
    all_agree = True
    with tempfile.NamedTemporaryFile(suffix=".pt2") as file:
        torch.export.save(export(model), file.name)
        for device in devices:
            command = [executable, file.name, "--device", device, *OPTIONS]
            pairs = zip(sconces_answers(command, prompts), expected, strict=True)
            wrong = [(answer, tokens) for answer, tokens in pairs if answer["tokens"] != tokens]
            print(f"{name} on {device}: {len(prompts) - len(wrong)} of {len(prompts)} are equal")
            for answer, tokens in wrong:
                print(f"  {answer}\n  where transformers gives {tokens}")
            all_agree &= not wrong
    return all_agree


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("generate", help="the executable")
    parser.add_argument(
        "models",
        nargs="*",
        default=FAMILIES,
        help=f"folders, names on the hub, or for tiny random models: {', '.join(FAMILIES)}",
    )
    parser.add_argument("--devices", nargs="+", default=["cpu"])
    options = parser.parse_args()
    outcomes = [agrees(name, options.generate, options.devices) for name in options.models]
    sys.exit(0 if all(outcomes) else 1)


if __name__ == "__main__":
    main()
