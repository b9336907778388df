#include <ATen/native/cuda/elementwise/ElementwiseSource.h>

#include <ATen/native/cuda/common/StoredType.h>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace at::inline sconce::native::cuda {

using c10::detail::cpp_name;

std::string functor_statements(const Computation& computation, ArrayRef<std::string> inputs,
                               std::string_view result) {
  std::vector<std::string> arguments;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const std::string value =
        (computation.rounded >> i & 1) != 0
            ? fmt::format("math::cast<{}>({})", cpp_name(computation.common), inputs[i])
            : inputs[i];
    // A functor that takes a 16-bit float would find Casting's conversions ambiguous.
    arguments.push_back(
        computation.functor == FunctorId::Copy
            ? fmt::format("math::cast<{}>({})", cpp_name(computation.compute), value)
            : fmt::format("math::casting({})", value));
  }
  std::string text;
  if (computation.checked && computation.divides()) {
    text = fmt::format("divided_by_zero |= math::cast<{}>({}) == 0;\n",
                       cpp_name(computation.common), inputs[1]);
  } else if (computation.checked) {
    text = fmt::format("if (!math::fits<{0}>({1})) too_large = math::cast<double>({1});\n",
                       cpp_name(computation.common), inputs[1]);
  }
  return text + fmt::format("const auto {} = math::cast<{}>(math::{}::apply<{}>({}));\n", result,
                            cpp_name(computation.result), functor_info(computation.functor).name,
                            cpp_name(computation.compute), fmt::join(arguments, ", "));
}

ExpressionText text_of(const Expression& expression, ArrayRef<std::string> inputs,
                       ArrayRef<std::string> numbers) {
  using Value = Expression::Value;
  constexpr size_t kStepsInName = 4;
  const auto name_of = [&](Value value) {
    if (value.kind == Value::kStep) return fmt::format("y{}", value.index);
    return (value.kind == Value::kInput ? inputs : numbers)[value.index];
  };
  ExpressionText text;
  for (size_t i = 0; i < expression.steps.size(); ++i) {
    const auto& [computation, values] = expression.steps[i];
    std::vector<std::string> arguments;
    for (const Value value : values) arguments.push_back(name_of(value));
    text.statements += functor_statements(computation, arguments, name_of({Value::kStep, i}));
    text.can_assert |= computation.checked;
    if (i < kStepsInName) text.name += functor_info(computation.functor).name;
  }
  for (const Value result : expression.results) text.results.push_back(name_of(result));
  return text;
}

std::string store_statement(size_t slot, std::string_view value) {
  return fmt::format("x{0} = math::cast<X{0}>({1});\n", slot, value);
}

std::string slot_declaration(size_t slot, ScalarType dtype, Access access, bool is_linear,
                             bool is_output) {
  constexpr const char* kAccessNames[] = {"Number", "Position", "Aligned",    "Shifted",
                                          "Splat",  "Strided",  "Transposed", "TransposedShifted"};
  return fmt::format(
      "using X{0} = {1};\nstruct Slot{0} : Operand<{0}, {5}, Access::{2}, {3}, {4}> {{}};\n", slot,
      cpp_name(dtype), kAccessNames[static_cast<int>(access)], is_linear, is_output,
      is_output ? cpp_name(dtype) : stored_name(dtype));
}

ElementwiseBody functor_body(const Computation& computation, size_t inputs) {
  std::vector<std::string> names;
  for (size_t i = 1; i <= inputs; ++i) names.push_back(fmt::format("x{}", i));
  return {.name = functor_info(computation.functor).name,
          .statements = functor_statements(computation, names, "y") + store_statement(0, "y"),
          .can_assert = computation.checked};
}

at::cuda::jit::KernelSource elementwise_source(const ElementwiseVariant& variant,
                                               const ElementwiseBody& body) {
  std::string aliases;
  std::vector<std::string> parameters;
  std::vector<std::string> operands;
  for (size_t i = 0; i < variant.operands; ++i) {
    const ElementwiseVariant::Slot slot = variant.slot(i);
    aliases += slot_declaration(i, slot.dtype(), slot.access(), slot.linear(), i < body.outputs);
    parameters.push_back(fmt::format("X{0}{1} x{0}", i, i < body.outputs ? "&" : ""));
    operands.push_back(fmt::format("at::native::cuda::Slot{}", i));
  }
  const bool tiled = variant.tile[0] != 0;
  at::cuda::jit::KernelSource source;
  const bool user_asserts = body.functions && body.can_assert;
  source.code = fmt::format(
      R"(#include <ATen/math/{}.h>
#include <ATen/native/cuda/elementwise/kernels/{}.cuh>
{}{}
namespace at::inline sconce::native::cuda {{
{}struct {} : BodyBase {{
{}
__forceinline__ void operator()({}) {{
{}}}
}};
}}
)",
      body.functions ? "Cast" : "Functors", tiled ? "ElementwiseTiled" : "Elementwise",
      user_asserts ? "#include <ATen/native/cuda/common/kernels/SharedContext.cuh>\n" : "",
      body.functions
          ? fmt::format("#include <ATen/native/cuda/common/kernels/UserMaths.cuh>\n#include \"{}\"",
                        body.functions->name)
          : "",
      aliases, body.name,
      user_asserts ? "void start() const { share_launch_context(context); }" : "",
      fmt::join(parameters, ", "), body.statements);
  source.name_expression = fmt::format(
      "at::native::cuda::{}<at::native::cuda::{}, {}, {}, {}, {}, {}>",
      tiled ? "elementwise_tiled" : "elementwise", body.name, variant.wide_index ? "long" : "int",
      variant.rank, variant.width,
      tiled ? fmt::format("{}, {}, {}", variant.tile[0], variant.tile[1], variant.tile_overlap())
            : fmt::format("{}, {}", variant.vectors_per_thread(), variant.ragged),
      fmt::join(operands, ", "));
  source.can_assert = body.can_assert;
  if (body.functions) source.headers = {*body.functions};
  return source;
}

}  // namespace at::inline sconce::native::cuda
