"""Generates the operators' C++ API and registrations from ops.schema."""

import argparse
import re
from collections.abc import Iterator
from pathlib import Path

import cpp
from catalog import SOURCE, read_families
from kernels import elementwise_kernels, out_kernels
from schema import Op

SITE = cpp.Parameter("CallSite", "site", "std::source_location::current()")
# The flags that have a BuiltinTrait.
TRAITS = ("composite", "overwrites", "factory", "imitates", "indexes", "reshapes", "elementwise")


def in_namespace(includes: list[str], namespace: str, lines: Iterator[str]) -> str:
    head = "".join(f"#include <{name}>\n" for name in includes)
    # The operator `std` hides the namespace.
    body = re.sub(r"\bstd::(?!call|schema)", "::std::", "\n".join(lines))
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


def operator_definitions(ops: list[Op], handles: str) -> Iterator[str]:
    yield f"extern native::BuiltinHandle {handles}[];\n"
    for index, op in enumerate(ops):
        params = cpp.parameters(op)
        handle = f"{handles}[{index}]"
        passed = [f"*{handle}.op", f"{handle}.signature", "site", *(p.name for p in params)]
        yield (
            f"{cpp.return_type(op)} {op.identifier}::call({cpp.declare([*params, SITE])}) {{\n"
            f"  return c10::detail::TypedCall<schema>::call({', '.join(passed)});\n}}"
        )


def call(op: Op, arguments: list[str]) -> str:
    return f"_ops::{op.identifier}::call({', '.join([*arguments, SITE.name])})"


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
            forwarded = [this if name == "self" else name for name in spelling.forwarded]
            yield (
                f"inline {cpp.return_type(op)} Tensor::{spelling.name}"
                f"({cpp.declare(method_parameters(spelling))}) const {{\n{guard}"
                f"  return {call(op, forwarded)};\n}}"
            )


def is_inline(op: Op) -> bool:
    """Each inline op slows every client's build, so it must be quick enough to notice a call."""
    return not op.outs and (op.is_method or op.has_options or "elementwise" in op.flags)


def function_head(op: Op, spelling: cpp.Spelling, with_defaults: bool) -> str:
    declared = cpp.declare([*spelling.parameters, SITE], with_defaults)
    return f"{cpp.return_type(op)} {spelling.name}({declared})"


def function_body(op: Op, spelling: cpp.Spelling) -> str:
    return f"{{\n  return {call(op, spelling.forwarded)};\n}}"


def functions(ops: list[Op]) -> Iterator[str]:
    for op in ops:
        for spelling in cpp.spellings(op) if op.is_function else []:
            head = function_head(op, spelling, with_defaults=True)
            body = function_body(op, spelling)
            yield f"/// aten::{op}"
            yield f"inline {head} {body}" if is_inline(op) else f"TORCH_API {head};"


def function_definitions(ops: list[Op]) -> Iterator[str]:
    for op in ops:
        for spelling in [] if is_inline(op) else cpp.spellings(op):
            head = function_head(op, spelling, with_defaults=False)
            yield f"{head} {function_body(op, spelling)}"


def kernel_declarations(ops: list[Op]) -> Iterator[str]:
    for op in ops:
        yield f"/// {op}\n{cpp.kernel_head(op)};"


def registrations(ops: list[Op], handles: str) -> Iterator[str]:
    yield f"native::BuiltinHandle {handles}[{len(ops)}];\n"
    yield "static const native::BuiltinOp kOps[] = {"
    for op in ops:
        traits = " | ".join(f"native::k{t.title()}" for t in TRAITS if t in op.flags) or 0
        text = str(op).replace('"', '\\"')
        yield (
            f'    SCONCE_BUILTIN("aten::{text}", {op.identifier}::schema, '
            f"{cpp.kernel_name(op)}, {traits}),"
        )
    yield "};\n"
    yield f"[[maybe_unused]] static const bool registered = register_builtins(kOps, {handles});"


def functor_list() -> str:
    names = [
        name
        for header in sorted((SOURCE / "math").glob("*.h"))
        for name in re.findall(r"^struct (\w+)\s+: Functor<", header.read_text("utf-8"), re.M)
    ]
    return "#define SCONCE_FOR_EACH_FUNCTOR(_) " + " ".join(f"_({n})" for n in sorted(names)) + "\n"


def files(ops: list[Op], handles: str = "builtin_handles") -> dict[str, str]:
    kernels = ["ATen/NativeFunctions.h"]
    builtins = ["ATen/Operators.h", "ATen/native/common/Builtins.h"]
    inline = ["ATen/core/InlineOperators.h"]
    return {
        "core/TensorMethods.inc": "\n".join(method_declarations(ops)) + "\n",
        "core/InlineOperators.h": in_namespace(
            ["ATen/core/TensorBody.h"],
            "::_ops",
            operator_declarations([op for op in ops if is_inline(op)]),
        ),
        "Operators.h": in_namespace(
            inline, "::_ops", operator_declarations([op for op in ops if not is_inline(op)])
        ),
        "core/TensorMethods.h": in_namespace(inline, "", method_definitions(ops)),
        "Functions.h": in_namespace(["ATen/core/Tensor.h"], "", functions(ops)),
        "NativeFunctions.h": in_namespace(
            ["ATen/core/Tensor.h"], "::native", kernel_declarations(ops)
        ),
        "math/FunctorList.h": functor_list(),
        "Operators.cpp": in_namespace(builtins, "::_ops", operator_definitions(ops, handles)),
        "Functions.cpp": in_namespace(
            ["ATen/Functions.h", "ATen/Operators.h"], "", function_definitions(ops)
        ),
        "Registrations.cpp": in_namespace(
            kernels + builtins, "::_ops", registrations(ops, handles)
        ),
        "ElementwiseKernels.cpp": in_namespace(
            [*kernels, "ATen/native/elementwise/Pointwise.h"], "::native", elementwise_kernels(ops)
        ),
        "OutKernels.cpp": in_namespace(
            [*kernels, "ATen/native/common/Outputs.h"], "::native", out_kernels(ops)
        ),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, help="the folder that receives ATen/")
    output = parser.parse_args().output / "ATen"
    for name, body in files(read_families()).items():
        guard = "#pragma once\n" if name.endswith(".h") else ""
        text = f"// Generated from ops.schema. Do not edit.\n{guard}\n{body}"
        path = output / name
        # An untouched file rebuilds nothing.
        if not path.exists() or path.read_text("utf-8") != text:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, "utf-8")


if __name__ == "__main__":
    main()
