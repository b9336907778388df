#!/usr/bin/env python3
"""Rewrites the list of operators in docs/compatibility.md from ops.schema."""

import argparse
import sys
from collections import defaultdict
from pathlib import Path

import catalog
from schema import Op

ROOT = Path(__file__).resolve().parents[2]
PAGE = ROOT / "docs/compatibility.md"
MARK = "<!-- tools/codegen/document.py writes the rest of this page. -->\n"
INTERNAL = "For the optimiser alone"


def entry(name: str, overloads: list[str]) -> str:
    return f"`{name}`" + ("" if overloads == ["-"] else f" [{', '.join(overloads)}]")


def table(ops: list[Op]) -> str:
    groups: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for op in ops:
        if "elementwise" not in op.flags or not op.derived_from:
            groups[op.group][op.name].append(op.overload or "-")
    rows = [
        f"| {group} | {', '.join(entry(*named) for named in sorted(names.items()))} |\n"
        for group, names in groups.items()
    ]
    return f"\n{len(ops)} schemas in all.\n\n| Group | Operators |\n|---|---|\n{''.join(rows)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="only say whether it is out of date")
    old = PAGE.read_text("utf-8")
    public = [op for op in catalog.read_families() if not op.group.startswith(INTERNAL)]
    new = old[: old.index(MARK)] + MARK + table(public)
    if not parser.parse_args().check:
        PAGE.write_text(new, "utf-8")
    elif new != old:
        sys.exit(f"{PAGE} is out of date: run tools/codegen/document.py")


if __name__ == "__main__":
    main()
