#!/usr/bin/env python3
"""Draws the charts of docs/performance.md from the benchmarks.json that compare.py wrote."""

import argparse
import json
from pathlib import Path

import matplotlib.pyplot as plt
from report import SCONCE, Result

SETTINGS = {"1_thread": "1 thread", "8_threads": "8 threads", "failure_pending": "failure pending"}


def draw_sweep(results: list[Result]) -> None:
    for column in (SCONCE, "libtorch"):
        rows = [r for r in results if r.row.startswith("sweep/") and r.column == column]
        sizes = [int(r.row.removeprefix("sweep/")) for r in rows]
        plt.plot(sizes, [r.counters["bytes"] / r.seconds / 1e9 for r in rows], "o-", label=column)
    copy = next(r for r in results if r.row == "memory/copy" and r.column == SCONCE)
    plt.axhline(copy.counters["bytes"] / copy.seconds / 1e9, color="grey", ls="--", label="copy")
    plt.xscale("log", base=2)
    plt.xticks([1 << 10, 1 << 15, 1 << 20, 1 << 25, 1 << 30], ["1K", "32K", "1M", "32M", "1G"])
    plt.xlabel("bytes in each operand of a + b, f32")
    plt.ylabel("GB/s")


def draw_overhead(results: list[Result]) -> None:
    for place, (setting, label) in enumerate(SETTINGS.items()):
        rows = [r for r in results if r.row.startswith("overhead/") and r.row.endswith(setting)]
        ratios, lows, highs = (
            [100 * (r.counters[key] - 1) for r in rows]
            for key in ("ratio", "ratio_low", "ratio_high")
        )
        places = [i + (place - 1) / 5 for i in range(len(rows))]
        plt.vlines(places, lows, highs, color=f"C{place}")
        plt.plot(places, ratios, "o", label=label)
        plt.xticks(range(len(rows)), ["\n".join(r.row.split("/")[1].split("_")[:2]) for r in rows])
    plt.axhline(1, color="grey", ls="--", label="target")
    plt.ylabel("% over a build with no checks")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="benchmarks.json")
    parser.add_argument("out", type=Path, help="the folder that gets sweep.png and overhead.png")
    options = parser.parse_args()
    data = json.loads(options.results.read_text())
    for name, draw in (("sweep", draw_sweep), ("overhead", draw_overhead)):
        plt.figure(figsize=(7, 3.4), layout="constrained")
        draw([Result(**entry) for entry in data["results"]])
        plt.title(data["machine"][0])
        plt.legend()
        plt.savefig(options.out / f"{name}.png")


if __name__ == "__main__":
    main()
