"""Reads schema files into one checked list of operators."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import checks
import cpp
from forms import forms
from schema import Op, SchemaError, parse_entry

SOURCE = Path(__file__).resolve().parents[2] / "aten/src/ATen"


def claims(op: Op) -> Iterator[str]:
    """What no two operators may share. Spelling them refuses whatever C++ cannot express."""
    cpp.return_type(op)
    yield f"the operator {op.full_name}"
    yield f"the struct _ops::{op.identifier}"
    yield f"the kernel {cpp.kernel_name(op)}({cpp.types(cpp.parameters(op))})"
    for spelling in cpp.spellings(op):
        yield f"the function {spelling.name}({cpp.types(spelling.parameters)})"


def read(paths: Iterable[Path]) -> list[Op]:
    ops = []
    claimed: dict[str, str] = {}

    def add(entry: Op, place: str) -> None:
        checks.check(entry)
        for op in forms(entry):
            checks.check_names(op)
            for claim in claims(op):
                if claim in claimed:
                    raise SchemaError(f"{claim} is already defined at {claimed[claim]}")
                claimed[claim] = place
            ops.append(op)

    for path in paths:
        group = ""
        for number, line in enumerate(path.read_text("utf-8").splitlines(), start=1):
            if line.startswith("#"):
                group = line.lstrip("# ")
            elif line.strip():
                try:
                    add(parse_entry(line.strip(), group), f"{path}:{number}")
                except SchemaError as error:
                    raise SystemExit(f"{path}:{number}: {error}") from error
    return ops


def read_families() -> list[Op]:
    return read(sorted(SOURCE.glob("native/*/ops.schema")))
