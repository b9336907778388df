"""Reads each family's ops.schema. docs/dispatcher.md explains the entries."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

FLAGS = {"function", "method", "composite", "overwrites", "factory", "imitates", "required"}
FLAGS |= {"elementwise", "out", "inplace", "no_inplace", "keeps_undefined"}
FLAGS |= {"indexes", "reshapes"}
MUTABLE = "Tensor(a!)"
SOURCE = Path(__file__).resolve().parents[2] / "aten/src/ATen"


@dataclass(frozen=True)
class Argument:
    type: str
    name: str
    default: str | None = None
    keyword_only: bool = False

    def __str__(self) -> str:
        return f"{self.type} {self.name}" + (f"={self.default}" if self.default else "")


@dataclass(frozen=True)
class Op:
    name: str
    overload: str
    arguments: tuple[Argument, ...]
    returns: str
    flags: dict[str, str]
    group: str

    @property
    def full_name(self) -> str:
        return f"{self.name}.{self.overload}" if self.overload else self.name

    @property
    def identifier(self) -> str:
        return self.full_name.replace(".", "_")

    @property
    def is_out(self) -> bool:
        return self.arguments[-1].name == "out"

    @property
    def is_inplace(self) -> bool:
        return self.arguments[0].type == MUTABLE

    @property
    def has_tensor_self(self) -> bool:
        return any(a.name == "self" and a.type.startswith("Tensor") for a in self.arguments)

    @property
    def is_method(self) -> bool:
        return self.has_tensor_self and not self.is_out and "function" not in self.flags

    @property
    def is_function(self) -> bool:
        return "method" not in self.flags

    def __str__(self) -> str:
        parts = [str(a) for a in self.arguments if not a.keyword_only]
        if keywords := [str(a) for a in self.arguments if a.keyword_only]:
            parts += ["*", *keywords]
        return f"{self.full_name}({', '.join(parts)}) -> {self.returns}"


def parse_arguments(text: str) -> tuple[Argument, ...]:
    arguments = []
    keyword_only = False
    for part in re.split(r", (?![^\[]*\])", text):
        if part == "*":
            keyword_only = True
        elif match := re.fullmatch(r"([^=]+) (\w+)(?:=(.+))?", part):
            arguments.append(Argument(match[1], match[2], match[3], keyword_only))
        else:
            raise ValueError(f"malformed argument '{part}'")
    return tuple(arguments)


def parse_entry(line: str, group: str) -> Op:
    text, _, flag_text = line.partition(" | ")
    match = re.fullmatch(r"(\w+)(?:\.(\w+))?\((.+)\) -> (.+)", text)
    if not match:
        raise ValueError("expected name.overload(arguments) -> result")
    flags = {key: value for key, _, value in (f.partition("=") for f in flag_text.split())}
    if unknown := flags.keys() - FLAGS:
        raise ValueError(f"unknown flags {sorted(unknown)}")
    return Op(match[1], match[2] or "", parse_arguments(match[3]), match[4], flags, group)


def forms(op: Op) -> list[Op]:
    if "elementwise" not in op.flags:
        return [op]
    out = replace(
        op,
        overload=op.flags.get("out", f"{op.overload}_out".lstrip("_")),
        arguments=(*op.arguments, Argument(MUTABLE, "out", keyword_only=True)),
        returns=MUTABLE,
    )
    if "no_inplace" in op.flags or op.arguments[0] != Argument("Tensor", "self"):
        return [op, out]
    inplace = replace(
        op,
        name=op.name + "_",
        overload=op.flags.get("inplace", op.overload),
        arguments=(Argument(MUTABLE, "self"), *op.arguments[1:]),
        returns=MUTABLE,
    )
    return [op, inplace, out]


def read(path: Path) -> list[Op]:
    ops: list[Op] = []
    group = ""
    for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), start=1):
        if line.startswith("#"):
            group = line.lstrip("# ")
        elif line:
            try:
                ops += forms(parse_entry(line.strip(), group))
            except ValueError as error:
                raise SystemExit(f"{path}:{number}: {error}") from error
    return ops


def read_families() -> list[Op]:
    return [op for path in sorted(SOURCE.glob("native/*/ops.schema")) for op in read(path)]
