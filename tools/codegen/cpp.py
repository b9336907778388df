"""How a schema's types and defaults are spelled in C++."""

import re
from dataclasses import dataclass

from schema import MUTABLE, Argument, Op

TYPES = {
    "Tensor": "const Tensor&",
    "Tensor?": "const std::optional<Tensor>&",
    "Tensor[]": "TensorList",
    "Tensor?[]": "const c10::List<std::optional<Tensor>>&",
    "Scalar": "const Scalar&",
    "Scalar?": "const std::optional<Scalar>&",
    "int": "int64_t",
    "int[]": "IntArrayRef",
    "int[]?": "OptionalIntArrayRef",
    "float": "double",
    "str": "std::string_view",
}
DEFAULTS = {
    "None": "std::nullopt",
    "True": "true",
    "False": "false",
    "long": "kLong",
    "contiguous_format": "MemoryFormat::Contiguous",
}
OPTIONS = {
    "dtype": "options.scalar_type_opt()",
    "layout": "options.layout_opt()",
    "device": "options.device_opt()",
    "pin_memory": "options.pinned_memory_opt()",
}


@dataclass(frozen=True)
class Parameter:
    type: str
    name: str
    default: str | None = None

    def declare(self, with_default: bool) -> str:
        suffix = f" = {self.default}" if with_default and self.default else ""
        return f"{self.type} {self.name}{suffix}"


def argument_type(schema_type: str) -> str:
    if schema_type == MUTABLE:
        return "Tensor&"
    if match := re.fullmatch(r"bool\[(\d+)\]", schema_type):
        return f"std::array<bool, {match[1]}>"
    plain = re.sub(r"\(.*\)|\d+", "", schema_type).replace("SymInt", "int")
    if plain.endswith("?") and plain not in TYPES:
        return f"std::optional<{argument_type(plain[:-1])}>"
    return TYPES.get(plain, plain)


def return_type(op: Op) -> str:
    if op.returns == MUTABLE:
        return "Tensor&"
    if op.returns.startswith("("):
        return f"std::tuple<{', '.join('Tensor' for _ in op.returns.split(','))}>"
    plain = re.sub(r"\(.*\)", "", op.returns)
    return "std::vector<Tensor>" if plain == "Tensor[]" else plain


def parameter(argument: Argument) -> Parameter:
    default = argument.default
    if default and default.startswith("["):
        # One number stands for itself in every dimension.
        default = default.strip("[]").split(",")[0] or "{}"
    return Parameter(
        argument_type(argument.type), argument.name, DEFAULTS.get(default or "", default)
    )


def parameters(op: Op) -> list[Parameter]:
    params = [parameter(argument) for argument in op.arguments]
    required = op.flags.get("required")
    count = [p.name for p in params].index(required) + 1 if required else 0
    return [Parameter(p.type, p.name) for p in params[:count]] + params[count:]


def declare(params: list[Parameter], with_defaults: bool = False) -> str:
    return ", ".join(p.declare(with_defaults) for p in params)


def names(params: list[Parameter]) -> str:
    return ", ".join(p.name for p in params)


def signature(op: Op) -> str:
    return f"{return_type(op)}({', '.join(p.type for p in parameters(op))})"


def kernel_name(op: Op) -> str:
    return op.name + ("_out" if op.is_out else "")


@dataclass(frozen=True)
class Spelling:
    """One public way to call an op, and the arguments that it passes on."""

    name: str
    parameters: list[Parameter]
    forwarded: str


def spellings(op: Op) -> list[Spelling]:
    params = parameters(op)
    required = [Parameter(p.type, p.name) for p in params]
    if op.is_out:
        return [
            Spelling(f"{op.name}_out", [params[-1], *params[:-1]], names(params)),
            Spelling(f"{op.name}_outf", required, names(params)),
        ]
    if not OPTIONS.keys() <= {p.name for p in params}:
        return [Spelling(op.name, params, names(params))]
    dtype = next(p.default for p in params if p.name == "dtype")
    options = Parameter("TensorOptions", "options", "{}" if dtype == DEFAULTS["None"] else dtype)
    packed = [options if p.name == "dtype" else p for p in params]
    passed = OPTIONS | {
        "memory_format": "memory_format ? memory_format : options.memory_format_opt()"
    }
    return [
        Spelling(
            op.name,
            [p for p in packed if p.name not in OPTIONS],
            ", ".join(passed.get(p.name, p.name) for p in params),
        ),
        Spelling(op.name, required, names(params)),
    ]
