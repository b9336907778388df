"""Turns Google Benchmark's JSON from each side into Markdown tables of ratios."""

import json
import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

SCONCE = "Sconce"
SECONDS = {"s": 1.0, "ms": 1e-3, "µs": 1e-6, "us": 1e-6, "ns": 1e-9}
BOOKKEEPING = {"cpu_time", "family_index", "iterations", "per_family_instance_index", "real_time"}
BOOKKEEPING |= {"repetition_index", "repetitions", "threads"}


@dataclass
class Result:
    row: str
    column: str
    seconds: float = 0.0
    floor: str = ""
    error: str = ""
    counters: dict[str, float] = field(default_factory=dict)


Line = dict[str, Result]  # by column


def read_results(path: Path, side: str) -> list[Result]:
    results = []
    for entry in json.loads(path.read_text())["benchmarks"]:
        name = re.sub(r"/(iterations:\d+|manual_time|real_time)", "", entry["name"])
        row, _, variant = name.partition("@")
        column = f"{entry.get('side', side)} {variant}".strip()
        result = Result(row, column, error=entry.get("error_message", ""))
        if not result.error:
            result.seconds = entry["real_time"] * SECONDS[entry["time_unit"]]
            result.floor = entry.get("label", "")
            result.counters = {
                key: value
                for key, value in entry.items()
                if isinstance(value, int | float) and key not in BOOKKEEPING
            }
        results.append(result)
    return results


def duration(seconds: float) -> str:
    unit = next((unit for unit, size in SECONDS.items() if abs(seconds) >= size), "ns")
    return f"{seconds / SECONDS[unit]:.4g} {unit}"


def rate(result: Result) -> str:
    if "flops" in result.counters:
        return f"{result.counters['flops'] / result.seconds / 1e12:,.0f} TFLOP/s"
    if "bytes" in result.counters:
        return f"{result.counters['bytes'] / result.seconds / 1e9:,.0f} GB/s"
    return ""


def against_floor(result: Result, floor: Result | None) -> str:
    if floor is None or not floor.seconds:
        return ""
    if "bytes" in result.counters and "bytes" in floor.counters:
        share = result.counters["bytes"] / floor.counters["bytes"] * floor.seconds / result.seconds
        return f"{share:.0%} of {floor.row}"
    excess = result.seconds - floor.seconds
    return f"{floor.row} {'-' if excess < 0 else '+'} {duration(abs(excess))}"


def cells(line: Line, lines: dict[str, Line]) -> dict[str, str]:
    ours = line.get(SCONCE)
    if ours is not None and not ours.seconds:
        ours = None
    text = {}
    for column, result in line.items():
        text[column] = "failed" if result.error else duration(result.seconds)
        if ours and result.seconds and not column.startswith(SCONCE):
            text[column] += f" ({result.seconds / ours.seconds:.2f}x)"
    if ours:
        text["Rate"] = rate(ours)
        text["Floor"] = against_floor(ours, lines.get(ours.floor, {}).get(SCONCE))
    text["Counters"] = "; ".join(
        f"{result.column} {key} {value:.5g}"
        for result in line.values()
        for key, value in result.counters.items()
        if key not in ("bytes", "flops")
    )
    return {column: cell for column, cell in text.items() if cell}


def markdown(results: list[Result]) -> str:
    lines: dict[str, Line] = defaultdict(dict)
    for result in results:
        lines[result.row][result.column] = result
    tables: dict[str, dict[str, dict[str, str]]] = defaultdict(dict)
    for row, line in lines.items():
        table, _, case = row.partition("/")
        tables[table][case or table] = cells(line, lines)

    order = {SCONCE: 0, "Rate": 2, "Floor": 3, "Counters": 4}
    text = ["Times are medians. In brackets: how many times faster Sconce is."]
    for table, cases in tables.items():
        used = {column for case in cases.values() for column in case}
        columns = sorted(used, key=lambda column: (order.get(column, 1), column))
        text += ["", f"### {table}", "", "| Case | " + " | ".join(columns) + " |"]
        text.append("|---" + "|--:" * len(columns) + "|")
        for case, cell in cases.items():
            text.append(f"| {case} | " + " | ".join(cell.get(c, "") for c in columns) + " |")
    text.append("")
    for result in results:
        if result.error:
            text.append(f"- {result.row} failed on {result.column}: {result.error.splitlines()[0]}")
    return "\n".join(text)
