"""An entry of a schema file, and its grammar. docs/dispatcher.md explains the entries."""

import re
from dataclasses import dataclass, field

OPTIONS = ("dtype", "layout", "device", "pin_memory")
TYPE = re.compile(
    r"(?P<base>\w+)(?:\((?P<alias>[^()]*)\))?(?P<items>\??)(?P<list>\[(?P<length>\d*)\]\??)?"
)
ENTRY = re.compile(
    r"(?P<name>\w+)(?:\.(?P<overload>\w+))?\((?P<arguments>.*?)\) -> (?P<results>[^|]+?)"
    r"(?: \| (?P<flags>.+))?"
)


class SchemaError(Exception):
    """An entry that is malformed, or that C++ code could not honour."""


@dataclass(frozen=True)
class Type:
    text: str
    plain: str  # without alias or length, and with SymInt as int: "Tensor?", "int[]"
    length: int | None
    alias: str | None  # the "a" of Tensor(a), Tensor(a!) and Tensor(a -> *)
    is_written: bool

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Argument:
    """Also a result, whose name may be empty."""

    type: Type
    name: str
    default: str | None = None
    keyword_only: bool = False

    @property
    def is_out(self) -> bool:
        return self.keyword_only and self.type.is_written

    def __str__(self) -> str:
        return f"{self.type} {self.name}".rstrip() + (f"={self.default}" if self.default else "")


@dataclass(frozen=True)
class Op:
    name: str
    overload: str
    arguments: tuple[Argument, ...]
    results: tuple[Argument, ...]
    flags: dict[str, str]
    group: str
    derived_from: "Op | None" = field(default=None, repr=False)

    @property
    def full_name(self) -> str:
        return f"{self.name}.{self.overload}" if self.overload else self.name

    @property
    def identifier(self) -> str:
        return self.full_name.replace(".", "_")

    @property
    def inputs(self) -> tuple[Argument, ...]:
        return tuple(a for a in self.arguments if not a.is_out)

    @property
    def outs(self) -> tuple[Argument, ...]:
        return tuple(a for a in self.arguments if a.is_out)

    @property
    def is_inplace(self) -> bool:
        return any(a.name == "self" and a.type.is_written for a in self.inputs)

    @property
    def has_options(self) -> bool:
        return all(self.has(name) for name in OPTIONS)

    @property
    def is_method(self) -> bool:
        return self.has("self", "Tensor") and not self.outs and "function" not in self.flags

    @property
    def is_function(self) -> bool:
        return "method" not in self.flags

    def has(self, name: str, plain_type: str | None = None) -> bool:
        return any(a.name == name and plain_type in (None, a.type.plain) for a in self.arguments)

    def __str__(self) -> str:
        parts = [str(a) for a in self.arguments if not a.keyword_only]
        if keywords := [str(a) for a in self.arguments if a.keyword_only]:
            parts += ["*", *keywords]
        results = ", ".join(map(str, self.results))
        returns = results if len(self.results) == 1 else f"({results})"
        return f"{self.full_name}({', '.join(parts)}) -> {returns}"


def split_list(text: str) -> list[str]:
    """Splits at the commas that are outside brackets and quotes."""
    item = r"""(?:"[^"]*"|'[^']*'|\[[^\]]*\]|[^,"'\[])+"""
    if text and not re.fullmatch(f"{item}(?:,{item})*", text):
        raise SchemaError(f"malformed list '{text}'")
    return [part.strip() for part in re.findall(item, text)]


def parse_type(text: str) -> Type:
    if not (match := TYPE.fullmatch(text)):
        raise SchemaError(f"malformed type '{text}'")
    base = {"SymInt": "int", "SymBool": "bool"}.get(match["base"], match["base"])
    plain = base + match["items"] + re.sub(r"\d", "", match["list"] or "")
    length = int(match["length"]) if match["length"] else None
    if match["alias"] is None:
        return Type(text, plain, length, None, False)
    if not (alias := re.fullmatch(r"([a-z])(!| -> \*)?", match["alias"])):
        raise SchemaError(f"unknown alias annotation in '{text}'")
    return Type(text, plain, length, alias[1], alias[2] == "!")


def parse_arguments(text: str) -> tuple[Argument, ...]:
    parts = split_list(text)
    if parts.count("*") > 1 or parts[-1:] == ["*"]:
        raise SchemaError("'*' may come once, before an argument")
    arguments = []
    keyword_only = False
    for part in parts:
        if part == "*":
            keyword_only = True
        elif match := re.fullmatch(r"([^=]+) (\w+)(?:=(.+))?", part):
            arguments.append(Argument(parse_type(match[1]), match[2], match[3], keyword_only))
        else:
            raise SchemaError(f"malformed argument '{part}'")
    return tuple(arguments)


def parse_results(text: str) -> tuple[Argument, ...]:
    results = []
    for part in split_list(text[1:-1]) if re.fullmatch(r"\(.*\)", text) else [text]:
        named = re.fullmatch(r"(.+) (\w+)", part)
        type_text, name = named.groups() if named else (part, "")
        results.append(Argument(parse_type(type_text), name))
    return tuple(results)


def parse_flags(text: str) -> dict[str, str]:
    flags: dict[str, str] = {}
    for flag in text.split():
        name, _, value = flag.partition("=")
        if name in flags:
            raise SchemaError(f"the flag '{name}' is given twice")
        flags[name] = value
    return flags


def parse_entry(line: str, group: str) -> Op:
    if not (match := ENTRY.fullmatch(line)):
        raise SchemaError("expected name.overload(arguments) -> results | flags")
    return Op(
        match["name"],
        match["overload"] or "",
        parse_arguments(match["arguments"]),
        parse_results(match["results"]),
        parse_flags(match["flags"] or ""),
        group,
    )
