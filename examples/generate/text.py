#!/usr/bin/env python3
"""Turns lines of text into requests for `generate`, and its answers back into text."""

import argparse
import io
import json
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer


def encode(tokenizer: Any, lines: Iterable[str], fields: dict[str, Any]) -> None:
    for line in lines:
        prompt = tokenizer.encode(line.rstrip("\r\n")).ids
        print(json.dumps({**fields, "prompt": prompt}), flush=True)


def decode(tokenizer: Any, lines: Iterable[str]) -> None:
    for answer in map(json.loads, filter(str.strip, lines)):
        print(f"{answer['line']}: {tokenizer.decode(answer['tokens'])}", flush=True)
        if "error" in answer:
            print(f"line {answer['line']}: {answer['error']}", file=sys.stderr)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("direction", choices=["encode", "decode"])
    parser.add_argument("model", help="a folder, or a name on the Hugging Face hub")
    parser.add_argument("--fields", type=json.loads, default={}, help="JSON to add to each request")
    options = parser.parse_args()
    if not isinstance(options.fields, dict):
        parser.error("--fields must be a JSON object")
    if Path(options.model).is_dir():
        tokenizer = Tokenizer.from_file(str(Path(options.model, "tokenizer.json")))
    else:
        tokenizer = Tokenizer.from_pretrained(options.model)
    lines = io.TextIOWrapper(sys.stdin.buffer, encoding="utf-8-sig")
    if options.direction == "encode":
        encode(tokenizer, lines, options.fields)
    else:
        decode(tokenizer, lines)


if __name__ == "__main__":
    main()
