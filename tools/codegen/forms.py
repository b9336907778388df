"""Derives an entry's in-place and out= forms."""

from dataclasses import replace
from string import ascii_lowercase

from schema import OPTIONS, Argument, Op, parse_type

# What else an entry's flags say holds for its derived forms too.
NOT_INHERITED = {"method", "keeps_undefined", "inplace", "out", "out_names"}


def derive(op: Op) -> Op:
    flags = {flag: value for flag, value in op.flags.items() if flag not in NOT_INHERITED}
    return replace(op, flags=flags, derived_from=op)


def inplace_form(op: Op) -> Op:
    written = parse_type("Tensor(a!)")
    return replace(
        derive(op),
        name=f"__i{op.name[2:]}" if op.name.startswith("__") else op.name + "_",
        overload=op.flags.get("inplace", op.overload),
        arguments=(Argument(written, "self"), *op.arguments[1:]),
        results=(Argument(written, ""),),
    )


def out_names(op: Op) -> list[str]:
    if "out_names" in op.flags:
        return op.flags["out_names"].split(",")
    if len(op.results) == 1:
        return ["out"]
    return [result.name or f"out{index}" for index, result in enumerate(op.results)]


def out_form(op: Op) -> Op:
    taken = {a.type.alias for a in op.arguments}
    aliases = (letter for letter in ascii_lowercase if letter not in taken)
    results = [replace(r, type=parse_type(f"Tensor({next(aliases)}!)")) for r in op.results]
    outs = [Argument(r.type, n, None, True) for r, n in zip(results, out_names(op), strict=True)]
    # A factory takes its options from `out`.
    inputs = [a for a in op.arguments if not (op.has_options and a.name in OPTIONS)]
    return replace(
        derive(op),
        overload=op.flags.get("out") or f"{op.overload}_out".lstrip("_"),
        arguments=(*inputs, *outs),
        results=tuple(results),
    )


def forms(op: Op) -> list[Op]:
    """The entry itself comes first."""
    if "elementwise" not in op.flags:
        return [op, out_form(op)] if "out" in op.flags else [op]
    outs = [] if "no_out" in op.flags else [out_form(op)]
    if "no_inplace" in op.flags or str(op.arguments[0]) != "Tensor self":
        return [op, *outs]
    return [op, inplace_form(op), *outs]
