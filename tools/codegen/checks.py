"""Refuses an entry whose names, aliases or flags make no sense. cpp.py refuses unknown types."""

import re

from schema import Op, SchemaError

NAME = r"[A-Za-z_]\w*"
# Each flag, and the pattern of its value.
FLAGS = {
    "function": "",
    "method": "",
    "composite": "",
    "overwrites": "",
    "factory": "",
    "imitates": "",
    "indexes": "",
    "reshapes": "",
    "keeps_undefined": "",
    "required": NAME,
    "elementwise": NAME,
    "inplace": NAME,
    "no_inplace": "",
    "no_out": "",
    "out": f"({NAME})?",
    "out_names": f"{NAME}(,{NAME})*",
    "out_dtype": "chosen|cast|truth",
    "out_any_shape": "",
}
# C++'s keywords, as far as an argument might be called so, and the generator's own parameters.
RESERVED = re.compile(
    "and|auto|bool|break|case|catch|char|class|concept|const|continue|default|delete|do|double|"
    "else|enum|explicit|export|extern|false|float|for|friend|goto|if|inline|int|long|mutable|"
    "namespace|new|not|operator|or|private|protected|public|register|requires|return|short|signed|"
    "sizeof|static|struct|switch|template|this|throw|true|try|typename|union|unsigned|using|"
    "virtual|void|volatile|while|xor|site|options|result"
)
MAX_ARGUMENTS = 64  # ArgumentRoles has a bit for each


def require(condition: object, otherwise: str) -> None:
    if not condition:
        raise SchemaError(otherwise)


def check_names(op: Op) -> None:
    names = [a.name for a in op.arguments]
    require(len(names) <= MAX_ARGUMENTS, f"more than {MAX_ARGUMENTS} arguments")
    for name in [op.name, *names]:
        usable = re.fullmatch(NAME, name, re.ASCII) and not RESERVED.fullmatch(name)
        require(usable, f"the name '{name}' cannot be used in C++")
        require(names.count(name) <= 1, f"two arguments are called '{name}'")


def check_aliases(op: Op) -> None:
    aliased = {a.type.alias: a for a in op.arguments if a.type.alias}
    for argument in op.arguments:
        if argument.type.alias:
            allowed = ["Tensor", "Tensor[]"] if argument.type.is_written else ["Tensor"]
            require(argument.type.plain in allowed, f"'{argument}' cannot have an alias")
            other = aliased[argument.type.alias]
            require(other is argument, f"'{argument}' and '{other}' have the same alias")
    for result in op.results:
        if result.type.alias:
            allowed = ["Tensor"] if result.type.is_written else ["Tensor", "Tensor[]"]
            require(result.type.plain in allowed, f"the result '{result}' cannot have this alias")
            source = aliased.get(result.type.alias)
            matches = source and source.type.is_written == result.type.is_written
            require(matches, f"no argument has the alias of the result '{result}'")
    require(op.arguments == op.inputs + op.outs, "out= arguments must come last")


def makes_only_new_tensors(op: Op) -> bool:
    writes = any(a.type.is_written for a in op.arguments)
    return not writes and {r.type.text for r in op.results} == {"Tensor"}


def check_flags(op: Op) -> None:
    def comes(index: int, name: str) -> bool:
        return op.has(name, "Tensor") and [a.name for a in op.arguments].index(name) == index

    flags = op.flags
    writes_self = comes(0, "self") and op.is_inplace
    one_new_tensor = makes_only_new_tensors(op) and len(op.results) == 1
    makes_inplace = "elementwise" in flags and comes(0, "self") and "no_inplace" not in flags
    copies_out = "out" in flags and "elementwise" not in flags
    needs = {
        "method": (op.is_method, "a Tensor self, no out= argument and no flag 'function'"),
        "keeps_undefined": (op.is_method and len(op.results) == 1, "a method with one result"),
        "overwrites": (writes_self, "a written self as the first argument"),
        "reshapes": (writes_self, "a written self as the first argument"),
        "factory": (comes(0, "self"), "a Tensor self as the first argument"),
        "imitates": (comes(1, "other"), "a Tensor other as the second argument"),
        "indexes": (op.inputs and op.inputs[0].type.plain == "Tensor", "a Tensor first"),
        "required": (op.has(flags.get("required", "")), "the name of an argument"),
        "elementwise": (op.arguments and one_new_tensor, "an op that makes one new Tensor"),
        "inplace": (makes_inplace, "an elementwise op with an in-place form"),
        "no_inplace": ("elementwise" in flags, "the flag 'elementwise'"),
        "no_out": ("elementwise" in flags and "out" not in flags, "'elementwise' without 'out'"),
        "out": (makes_only_new_tensors(op), "an op that only makes new Tensors"),
        "out_names": (
            copies_out and flags.get("out_names", "").count(",") == len(op.results) - 1,
            "the flag 'out', and a name for each result",
        ),
        "out_dtype": (
            copies_out and one_new_tensor and op.arguments and not op.has_options,
            "the flag 'out', on an op with one result that is no factory and not elementwise",
        ),
        "out_any_shape": (copies_out, "the flag 'out', on an op that is not elementwise"),
    }
    for flag, value in flags.items():
        require(flag in FLAGS, f"unknown flag '{flag}'")
        require(re.fullmatch(FLAGS[flag], value), f"the flag '{flag}' cannot be '{value}'")
        satisfied, what = needs.get(flag, (True, ""))
        require(satisfied, f"the flag '{flag}' needs {what}")
    if flags.get("out_dtype") == "chosen":
        require(op.has("dtype", "ScalarType?"), "out_dtype=chosen needs a 'ScalarType? dtype'")
    if flags.get("out_dtype") == "cast":
        first = op.arguments[0].type.plain
        require(first in ("Tensor", "Tensor[]"), "out_dtype=cast needs tensors first")


def check(op: Op) -> None:
    check_names(op)
    check_aliases(op)
    check_flags(op)
