#!/usr/bin/env python3
"""Runs the benchmarks against Sconce, libtorch and torch.compile, and prints the ratios.

Run it with the Python whose PyTorch the bench_*_libtorch programs were built against.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import asdict
from pathlib import Path

from report import SCONCE, Result, markdown, read_results
from vendor import share_vendor_libraries

MODELS = Path(__file__).parent / "models.py"
PEER = Path(__file__).parent / "compiled" / "peer.py"


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", type=Path, help="the folder with the bench_* programs")
    parser.add_argument("--filter", default=".", help="a regular expression for row names")
    parser.add_argument("--out", type=Path, help="a folder for benchmarks.md and benchmarks.json")
    parser.add_argument(
        "--peers", type=int, default=6, help="processes for torch.compile; 0 leaves it out"
    )
    parser.add_argument(
        "--wait",
        action="store_true",
        help="compile at once, but time nothing until a line arrives on standard input",
    )
    parser.add_argument("--models", type=Path, help="the sconce command, to time exported models")
    parser.add_argument("--timeout", type=float, default=120, help="seconds for each program")
    return parser.parse_args()


class Peer:
    """A process that starts compiling its share of the Python rows at once."""

    def __init__(self, index: int, options: argparse.Namespace, scratch: Path) -> None:
        self.output = scratch / f"peer{index}.json"
        share = ["--share", str(index), str(options.peers)]
        self.process = subprocess.Popen(
            [sys.executable, PEER, self.output, "--filter", options.filter, *share],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=os.environ | {"TORCHINDUCTOR_COMPILE_THREADS": "1"},
        )

    def reaches(self, stage: str) -> bool:
        return f"{stage}\n" in (self.process.stdout or [])

    def measure(self) -> list[Result]:
        if self.process.poll() is None:
            print("go", file=self.process.stdin, flush=True)
        if not self.reaches("done"):
            return [Result(self.output.stem, "compiled", error="the process ended early")]
        return read_results(self.output, "compiled")


def start_models(sconce: Path) -> subprocess.Popen[str]:
    """Returns once they are exported and compiled. A line then gets their table."""
    command = [sys.executable, str(MODELS), str(sconce), "--device=cuda", "--compile", "--wait"]
    command += ["--turns=1"]
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    if "ready\n" not in (process.stdout or []):
        sys.exit("the models could not be prepared")
    return process


def run_program(
    program: Path, options: argparse.Namespace, scratch: Path, libraries: set[str]
) -> list[Result]:
    side = "libtorch" if program.name.endswith("_libtorch") else SCONCE
    output = scratch / f"{program.name}.json"
    command = [str(program), f"--benchmark_filter={options.filter}", f"--benchmark_out={output}"]
    start = time.monotonic()
    try:
        run = subprocess.run(command, capture_output=True, text=True, timeout=options.timeout)
        failure = f"exit status {run.returncode}: {run.stderr[-2000:]}" if run.returncode else ""
    except subprocess.TimeoutExpired:
        failure = f"still running after {options.timeout} s"
    print(f"{program.name}: {time.monotonic() - start:.1f} s {failure}", file=sys.stderr)
    if failure:
        return [Result(program.name, side, error=failure)]
    for line in run.stdout.splitlines():
        if line.startswith("loaded: "):
            libraries.add(f"{side} loaded {Path(line.removeprefix('loaded: ')).resolve()}")
    return read_results(output, side) if output.exists() and output.stat().st_size else []


def describe_card() -> str:
    if not shutil.which("nvidia-smi"):
        return "no GPU"
    query = ["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"]
    return subprocess.run(query, capture_output=True, text=True).stdout.strip()


def publish(results: list[Result], machine: list[str], models: str, folder: Path | None) -> str:
    text = "".join(f"- {line}\n" for line in machine) + f"\n{models}\n" + markdown(results)
    if folder:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "benchmarks.md").write_text(text + "\n")
        data = {"machine": machine, "results": [asdict(result) for result in results]}
        (folder / "benchmarks.json").write_text(json.dumps(data, indent=1))
    return text


def main(options: argparse.Namespace, scratch: Path) -> int:
    share_vendor_libraries()
    peers = [Peer(index, options, scratch) for index in range(options.peers)]
    models = start_models(options.models) if options.models else None
    for peer in peers:
        peer.reaches("ready")
    if options.wait and not sys.stdin.readline():
        return 1

    programs = sorted(p for p in options.programs.resolve().glob("bench_*") if p.is_file())
    if not programs:
        sys.exit(f"{options.programs} holds no bench_* program")
    card = describe_card()
    libraries: set[str] = set()
    results = []
    compiled = [result for peer in peers for result in peer.measure()]
    table = models.communicate("\n")[0] if models else ""
    for program in programs:
        results += run_program(program, options, scratch, libraries)
        # After every program, so that an interrupted run leaves what it has measured.
        text = publish(results + compiled, [card, *sorted(libraries)], table, options.out)
    print(text)
    failed = any(result.error for result in results + compiled) or (models and models.returncode)
    return 1 if failed else 0


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(main(parse_options(), Path(folder)))
