"""How a schema's types and defaults are spelled in C++. Whatever is not listed is refused."""

import math
import re
from dataclasses import dataclass
from itertools import pairwise

from schema import Argument, Op, SchemaError, Type, split_list

VALUE_TYPES = {
    "int": "int64_t",
    "float": "double",
    "bool": "bool",
    "str": "std::string_view",
    "ScalarType": "ScalarType",
    "Layout": "Layout",
    "Device": "Device",
    "MemoryFormat": "MemoryFormat",
    "Storage": "Storage",
}
ARGUMENT_TYPES = {
    **VALUE_TYPES,
    **{f"{name}?": f"std::optional<{spelled}>" for name, spelled in VALUE_TYPES.items()},
    "Tensor": "const Tensor&",
    "Tensor?": "const std::optional<Tensor>&",
    "Tensor[]": "TensorList",
    "Tensor?[]": "const c10::List<std::optional<Tensor>>&",
    "Scalar": "const Scalar&",
    "Scalar?": "const std::optional<Scalar>&",
    "Generator?": "const std::optional<Generator>&",
    "int[]": "IntArrayRef",
    "int[]?": "OptionalIntArrayRef",
    "float[]": "ArrayRef<double>",
    "float[]?": "std::optional<ArrayRef<double>>",
}
RESULT_TYPES = {
    **{name: VALUE_TYPES[name] for name in ("int", "float", "bool", "ScalarType")},
    "Tensor": "Tensor",
    "Tensor[]": "std::vector<Tensor>",
    "Scalar": "Scalar",
}
BOOLEANS = {"True": "true", "False": "false"}
# The words that SchemaParser, in ATen/core, also knows.
NAMED_VALUES = {
    "bool": BOOLEANS,
    "Scalar": BOOLEANS,
    "int": {"Mean": "Reduction::Mean"},
    "ScalarType": {"long": "kLong", "float": "kFloat"},
    "MemoryFormat": {"contiguous_format": "MemoryFormat::Contiguous"},
}
# Each of a factory's options: its type, and how to get it from TensorOptions.
OPTIONS = {
    "dtype": ("ScalarType?", "options.scalar_type_opt()"),
    "layout": ("Layout?", "options.layout_opt()"),
    "device": ("Device?", "options.device_opt()"),
    "pin_memory": ("bool?", "options.pinned_memory_opt()"),
}
MAX_LIST_LENGTH = 64


@dataclass(frozen=True)
class Parameter:
    type: str
    name: str
    default: str | None = None

    def declare(self, with_default: bool) -> str:
        suffix = f" = {self.default}" if with_default and self.default else ""
        return f"{self.type} {self.name}{suffix}"


def argument_type(of: Type) -> str:
    if of.length is not None:
        if not of.plain.startswith(("int", "float", "bool")) or of.length > MAX_LIST_LENGTH:
            raise SchemaError(f"the type '{of}' cannot have this length")
        if of.plain == "bool[]":
            return f"std::array<bool, {of.length}>"
    if of.plain not in ARGUMENT_TYPES:
        raise SchemaError(f"unknown argument type '{of}'")
    return "Tensor&" if of.is_written and of.plain == "Tensor" else ARGUMENT_TYPES[of.plain]


def result_type(of: Type) -> str:
    if of.plain not in RESULT_TYPES or of.length is not None:
        raise SchemaError(f"unknown result type '{of}'")
    return "Tensor&" if of.is_written else RESULT_TYPES[of.plain]


def return_type(op: Op) -> str:
    results = [result_type(result.type) for result in op.results]
    if len(results) > 1:
        return f"std::tuple<{', '.join(results)}>"
    return results[0] if results else "void"


def literal(plain_type: str, text: str) -> str | None:
    if text in NAMED_VALUES.get(plain_type, {}):
        return NAMED_VALUES[plain_type][text]
    if plain_type == "str":
        return f'"{text[1:-1]}"' if re.fullmatch(r"""(["'])[^"'\\]*\1""", text) else None
    if re.fullmatch(r"-?\d+", text, re.ASCII):
        if plain_type not in ("int", "float", "Scalar") or abs(int(text)) >= 2**63:
            return None
        return str(float(text) if plain_type == "float" else int(text))
    if re.fullmatch(r"-?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", text, re.ASCII):
        return text if plain_type in ("float", "Scalar") and math.isfinite(float(text)) else None
    return None


def list_literal(of: Type, text: str) -> str | None:
    # A bare number stands for itself in every dimension.
    texts = split_list(text[1:-1]) if re.fullmatch(r"\[.*\]", text) else [text] * (of.length or 1)
    item_type = of.plain.partition("[")[0]
    items = [item for each in texts if each != "Mean" and (item := literal(item_type, each))]
    if item_type == "bool":
        return f"{{{', '.join(items)}}}" if len(items) == len(texts) == of.length else None
    if item_type not in ("int", "float") or len(items) != len(texts):
        return None
    if of.length and len(items) not in (0, of.length):
        return None
    return f"{ARGUMENT_TYPES[item_type + '[]']}{{{', '.join(items)}}}"


def default_value(argument: Argument) -> str | None:
    of, text = argument.type, argument.default
    if text is None:
        return None
    if text == "None" and of.plain.endswith("?"):
        return "std::nullopt"
    value = list_literal(of, text) if "[" in of.plain else literal(of.plain.rstrip("?"), text)
    if value is None:
        raise SchemaError(f"'{argument.name}', of type {of}, cannot have the default {text}")
    return value


def without_defaults(params: list[Parameter]) -> list[Parameter]:
    return [Parameter(p.type, p.name) for p in params]


def parameters(op: Op) -> list[Parameter]:
    params = [Parameter(argument_type(a.type), a.name, default_value(a)) for a in op.arguments]
    named = [p.name for p in params]
    required = op.flags.get("required")
    count = named.index(required) + 1 if required in named else 0
    params = without_defaults(params[:count]) + params[count:]
    for earlier, later in pairwise(params[: len(op.inputs)]):
        if earlier.default and not later.default:
            raise SchemaError(f"'{later.name}' follows a default: add required={later.name}")
    return params


def declare(params: list[Parameter], with_defaults: bool = False) -> str:
    return ", ".join(p.declare(with_defaults) for p in params)


def types(params: list[Parameter]) -> str:
    return ", ".join(p.type for p in params)


def signature(op: Op) -> str:
    return f"{return_type(op)}({types(parameters(op))})"


def kernel_name(op: Op) -> str:
    return op.name + ("_out" if op.outs else "")


def kernel_head(op: Op) -> str:
    return f"{return_type(op)} {kernel_name(op)}({declare(parameters(op))})"


@dataclass(frozen=True)
class Spelling:
    """One public way to call an op, and the arguments that it passes on."""

    name: str
    parameters: list[Parameter]
    forwarded: list[str]


def with_tensor_options(op: Op) -> Spelling:
    for name, (plain_type, _) in OPTIONS.items():
        if not op.has(name, plain_type):
            raise SchemaError(f"a factory's '{name}' must be a {plain_type}")
    params = parameters(op)
    dtype = next(p.default for p in params if p.name == "dtype")
    options = Parameter("TensorOptions", "options", "{}" if dtype == "std::nullopt" else dtype)
    packed = [options if p.name == "dtype" else p for p in params]
    passed = {name: getter for name, (_, getter) in OPTIONS.items()}
    passed["memory_format"] = "memory_format ? memory_format : options.memory_format_opt()"
    return Spelling(
        op.name,
        [p for p in packed if p.name not in OPTIONS],
        [passed.get(p.name, p.name) for p in params],
    )


def spellings(op: Op) -> list[Spelling]:
    params = parameters(op)
    names = [p.name for p in params]
    if op.outs:
        count = len(op.inputs)
        return [
            Spelling(f"{op.name}_out", params[count:] + params[:count], names),
            Spelling(f"{op.name}_outf", without_defaults(params), names),
        ]
    if op.has_options:
        return [with_tensor_options(op), Spelling(op.name, without_defaults(params), names)]
    return [Spelling(op.name, params, names)]
