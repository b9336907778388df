"""Generates the operators' C++ API and registrations from ops.schema."""

import argparse
import re
from collections.abc import Iterator
from pathlib import Path

import cpp
import schema
from schema import SOURCE, Op

SITE = cpp.Parameter("CallSite", "site", "std::source_location::current()")
# In an elementwise schema a Scalar of these names is promoted like a tensor; others are parameters.
PROMOTED_SCALARS = {"self", "other", "exponent"}


def in_namespace(includes: list[str], namespace: str, lines: Iterator[str]) -> str:
    head = "".join(f"#include <{name}>\n" for name in includes)
    # The operator `std` hides the namespace.
    body = re.sub(r"\bstd::(?!call)", "::std::", "\n".join(lines))
    return f"{head}\nnamespace at::inline sconce{namespace} {{\n\n{body}\n\n}}\n"


def operator_declarations(ops: list[Op]) -> Iterator[str]:
    for op in ops:
        yield (
            f"struct TORCH_API {op.identifier} {{\n"
            f"  using schema = {cpp.signature(op)};\n"
            f'  static constexpr const char* name = "aten::{op.name}";\n'
            f'  static constexpr const char* overload_name = "{op.overload}";\n'
            f"  static {cpp.return_type(op)} call({cpp.declare([*cpp.parameters(op), SITE], False)}"
            f" = {SITE.default});\n}};"
        )


def operator_definitions(ops: list[Op]) -> Iterator[str]:
    for index, op in enumerate(ops):
        params = cpp.parameters(op)
        yield (
            f"{cpp.return_type(op)} {op.identifier}::call({cpp.declare([*params, SITE])}) {{\n"
            f"  return native::call_builtin<schema>({index}, site, {cpp.names(params)});\n}}"
        )


def method_parameters(spelling: cpp.Spelling) -> list[cpp.Parameter]:
    return [*(p for p in spelling.parameters if p.name != "self"), SITE]


def method_declarations(ops: list[Op]) -> Iterator[str]:
    for op in ops:
        for spelling in cpp.spellings(op) if op.is_method else []:
            declared = cpp.declare(method_parameters(spelling), with_defaults=True)
            yield f"{cpp.return_type(op)} {spelling.name}({declared}) const;"


def method_definitions(ops: list[Op]) -> Iterator[str]:
    for op in ops:
        this = "const_cast<Tensor&>(*this)" if op.is_inplace else "*this"
        guard = "  if (!defined()) return *this;\n" if "keeps_undefined" in op.flags else ""
        for spelling in cpp.spellings(op) if op.is_method else []:
            forwarded = re.sub(r"\bself\b", this, spelling.forwarded)
            yield (
                f"inline {cpp.return_type(op)} Tensor::{spelling.name}"
                f"({cpp.declare(method_parameters(spelling))}) const {{\n{guard}"
                f"  return _ops::{op.identifier}::call({forwarded}, site);\n}}"
            )


def functions(ops: list[Op]) -> Iterator[str]:
    for op in ops:
        for spelling in cpp.spellings(op) if op.is_function else []:
            yield (
                f"/// aten::{op}\ninline {cpp.return_type(op)} {spelling.name}"
                f"({cpp.declare([*spelling.parameters, SITE], with_defaults=True)}) {{\n"
                f"  return _ops::{op.identifier}::call({spelling.forwarded}, site);\n}}"
            )


def kernel_head(op: Op) -> str:
    return f"{cpp.return_type(op)} {cpp.kernel_name(op)}({cpp.declare(cpp.parameters(op))})"


def kernel_declarations(ops: list[Op]) -> Iterator[str]:
    for op in ops:
        yield f"/// {op}\n{kernel_head(op)};"


def elementwise_kernels(ops: list[Op]) -> Iterator[str]:
    for op in ops:
        if not (functor := op.flags.get("elementwise")):
            continue
        inputs = op.arguments[:-1] if op.is_out else op.arguments
        target = "out" if op.is_out else "self" if op.is_inplace else None
        destination = {"out": "into(out)", "self": "in_place(self)", None: "{}"}[target]
        if functor.islower():
            call = f"pointwise::{functor}({destination}, {', '.join(a.name for a in inputs)})"
        else:
            operands = ", ".join(
                a.name
                if a.type != "Scalar" or a.name in PROMOTED_SCALARS
                else f"parameter({a.name})"
                for a in inputs
            )
            call = f"elementwise(FunctorId::{functor}, {destination}, {{{operands}}})"
        body = f"{call};\n  return {target};" if target else f"return {call};"
        yield f"{kernel_head(op)} {{\n  {body}\n}}"


def registrations(ops: list[Op]) -> Iterator[str]:
    yield f"BuiltinHandle builtin_handles[{len(ops)}];\n"
    yield "static const BuiltinOp kOps[] = {"
    for op in ops:
        traits = [
            f"k{t.title()}"
            for t in (
                "composite",
                "overwrites",
                "factory",
                "imitates",
                "indexes",
                "reshapes",
                "elementwise",
            )
            if t in op.flags
        ]
        text = str(op).replace('"', '\\"')
        yield (
            f'    builtin<{cpp.signature(op)}>("aten::{text}", &{cpp.kernel_name(op)}, '
            f"{' | '.join(traits) or 0}),"
        )
    yield "};\n"
    yield "[[maybe_unused]] static const bool registered = register_builtins(kOps);"


def functor_list() -> str:
    names = [
        name
        for header in sorted((SOURCE / "math").glob("*.h"))
        for name in re.findall(r"^struct (\w+)\s+: Functor<", header.read_text("utf-8"), re.M)
    ]
    return "#define SCONCE_FOR_EACH_FUNCTOR(_) " + " ".join(f"_({n})" for n in sorted(names)) + "\n"


def files(ops: list[Op]) -> dict[str, str]:
    kernels = ["ATen/NativeFunctions.h"]
    builtins = ["ATen/native/common/Builtins.h"]
    return {
        "core/TensorMethods.inc": "\n".join(method_declarations(ops)) + "\n",
        "Operators.h": in_namespace(
            ["ATen/core/TensorBody.h"], "::_ops", operator_declarations(ops)
        ),
        "core/TensorMethods.h": in_namespace(["ATen/Operators.h"], "", method_definitions(ops)),
        "Functions.h": in_namespace(["ATen/core/Tensor.h"], "", functions(ops)),
        "NativeFunctions.h": in_namespace(
            ["ATen/core/Tensor.h"], "::native", kernel_declarations(ops)
        ),
        "native/elementwise/FunctorList.h": functor_list(),
        "Operators.cpp": in_namespace(builtins, "::_ops", operator_definitions(ops)),
        "Registrations.cpp": in_namespace(kernels + builtins, "::native", registrations(ops)),
        "ElementwiseKernels.cpp": in_namespace(
            [*kernels, "ATen/native/elementwise/Pointwise.h"], "::native", elementwise_kernels(ops)
        ),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, help="the folder that receives ATen/")
    output = parser.parse_args().output / "ATen"
    for name, body in files(schema.read_families()).items():
        guard = "#pragma once\n" if name.endswith(".h") else ""
        text = f"// Generated from ops.schema. Do not edit.\n{guard}\n{body}"
        path = output / name
        # An untouched file rebuilds nothing.
        if not path.exists() or path.read_text("utf-8") != text:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, "utf-8")


if __name__ == "__main__":
    main()
