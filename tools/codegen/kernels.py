"""The kernels that nobody writes by hand: elementwise ones, and the other out= forms."""

from collections.abc import Iterator

import cpp
from schema import Op

# In an elementwise schema a Scalar of these names is promoted like a tensor; others are parameters.
PROMOTED_SCALARS = {"self", "other", "exponent"}
OPTIONS_OF_OUT = {
    "dtype": "{out}.scalar_type()",
    "layout": "std::nullopt",
    "device": "{out}.device()",
    "pin_memory": "std::nullopt",
}


def elementwise_kernels(ops: list[Op]) -> Iterator[str]:
    for op in ops:
        if not (functor := op.flags.get("elementwise")):
            continue
        target = "out" if op.outs else "self" if op.is_inplace else None
        destination = {"out": "into(out)", "self": "in_place(self)", None: "{}"}[target]
        if functor.islower():
            call = f"pointwise::{functor}({destination}, {', '.join(a.name for a in op.inputs)})"
        else:
            operands = ", ".join(
                a.name
                if a.type.plain != "Scalar" or a.name in PROMOTED_SCALARS
                else f"parameter({a.name})"
                for a in op.inputs
            )
            call = f"elementwise(FunctorId::{functor}, {destination}, {{{operands}}})"
        body = f"{call};\n  return {target};" if target else f"return {call};"
        yield f"{cpp.kernel_head(op)} {{\n  {body}\n}}"


def functional_call(op: Op, functional: Op) -> str:
    out, first = op.outs[0].name, op.arguments[0].name
    passed = {}
    if functional.has_options:
        passed = {name: value.format(out=out) for name, value in OPTIONS_OF_OUT.items()}
    elif op.flags.get("out_dtype") == "chosen":
        passed["dtype"] = f"std::optional(dtype.value_or({out}.scalar_type()))"
    elif op.flags.get("out_dtype") == "cast":
        passed[first] = f"widened_for({out}, {first})"
    arguments = ", ".join(passed.get(a.name, a.name) for a in functional.arguments)
    return f"native::{functional.name}({arguments})"


def out_rules(op: Op) -> str:
    rules = []
    if op.flags.get("out_dtype") == "truth":
        rules.append(".dtype = OutDtype::Truth")
    elif op.flags.get("out_dtype") == "cast":
        if_given = "dtype ? OutDtype::Same : " if op.has("dtype", "ScalarType?") else ""
        rules.append(f".dtype = {if_given}OutDtype::Cast")
    if "out_any_shape" in op.flags:
        rules.append(".any_shape = true")
    if str(op.arguments[0]) == "Tensor self" and not op.flags.keys() & {"indexes", "factory"}:
        rules.append(".may_be_first_input = true")
    return f"{{{', '.join(rules)}}}"


def out_kernels(ops: list[Op]) -> Iterator[str]:
    for op in ops:
        if not op.derived_from or "elementwise" in op.flags:
            continue
        read = op.inputs[1:] if "factory" in op.flags else op.inputs
        inputs = ", ".join(a.name for a in read if a.type.plain.startswith("Tensor"))
        outs = ", ".join(a.name for a in op.outs)
        call = functional_call(op, op.derived_from)
        if len(op.outs) == 1:
            compute, results, returned = f"const Tensor result = {call};", "result", outs
        else:
            results = ", ".join(f"result{index}" for index in range(len(op.outs)))
            compute, returned = f"const auto [{results}] = {call};", f"{{{outs}}}"
        pairs = zip(op.outs, results.split(", "), strict=True)
        outputs = ", ".join(f"{{{out.name}, {result}}}" for out, result in pairs)
        yield (
            f"{cpp.kernel_head(op)} {{\n  {compute}\n"
            f"  write_outputs({{{outputs}}}, {{{inputs}}}, {out_rules(op)});\n"
            f"  return {returned};\n}}"
        )
