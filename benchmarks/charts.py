#!/usr/bin/env python3
"""Draws a chart of docs/performance.md from the JSON that compare.py or waiting.py wrote."""

import argparse
import json
from pathlib import Path

import matplotlib.pyplot as plt
from report import SCONCE, Result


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


def draw_latencies(latencies: dict[str, list[float]]) -> None:
    for name, times in latencies.items():
        plt.plot(times, ".", markersize=4, label=name)
    plt.ylim(bottom=0)
    plt.xlabel("request to BERT-base, each of a new batch size and length")
    plt.ylabel("ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("chart", choices=["sweep", "latency"])
    parser.add_argument("results", type=Path, help="the JSON")
    parser.add_argument("out", type=Path, help="the folder that gets CHART.png")
    options = parser.parse_args()
    data = json.loads(options.results.read_text())
    plt.figure(figsize=(7, 3.4), layout="constrained")
    if options.chart == "sweep":
        draw_sweep([Result(**entry) for entry in data["results"]])
        plt.title(data["machine"][0])
    else:
        draw_latencies(data["latencies_ms"])
    plt.legend()
    plt.savefig(options.out / f"{options.chart}.png")


if __name__ == "__main__":
    main()
