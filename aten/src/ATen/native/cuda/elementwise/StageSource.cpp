#include <ATen/native/cuda/common/StoredType.h>
#include <ATen/native/cuda/elementwise/Elementwise.h>
#include <ATen/native/cuda/elementwise/StagedChain.h>

#include <fmt/format.h>

// In a stage's body, the anchor's element is `anchor` and the slots are x0, x1, ...
namespace at::inline sconce::native::cuda {
namespace {

std::string body_of_stage(const Chain& stage, bool is_epilogue, ArrayRef<StageSlot> slots,
                          std::string& name) {
  std::vector<std::string> inputs(stage.sources.size(), "anchor");
  std::vector<std::string> numbers(stage.numbers.size());
  std::vector<size_t> results;
  std::string parameters;
  for (size_t i = 0; i < slots.size(); ++i) {
    const auto [kind, in_epilogue, dtype, index] = slots[i];
    if (in_epilogue != is_epilogue) continue;
    const bool is_result = kind == StageSlot::Kind::Result;
    parameters += fmt::format(", X{0}{1} x{0}", i, is_result ? "&" : "");
    if (is_result) {
      results.push_back(i);
    } else {
      (kind == StageSlot::Kind::Number ? numbers : inputs)[index] = fmt::format("x{}", i);
    }
  }
  ExpressionText text = text_of(stage.expression, inputs, numbers);
  name = (is_epilogue ? "Then" : "First") + text.name;
  auto value = text.results.begin();
  if (!is_epilogue) text.statements += fmt::format("anchor = {};\n", *value++);
  for (const size_t slot : results) text.statements += store_statement(slot, *value++);
  return fmt::format("__forceinline__ void operator()(Element& anchor{}) const {{\n{}}}\n",
                     parameters, text.statements);
}

}  // namespace

StageText text_of_stages(const AnchoredChain& chain, std::vector<StageSlot> slots) {
  StageText text{.slots = std::move(slots),
                 .names = {},
                 .bodies = {},
                 .elements = {chain.input_type, chain.anchor.result_type}};
  text.bodies[0] = body_of_stage(chain.prologue, false, text.slots, text.names[0]);
  if (!chain.anchor.reduced_sizes)
    text.bodies[1] = body_of_stage(chain.epilogue, true, text.slots, text.names[1]);
  std::string whole = str(text.elements[0], text.elements[1], text.bodies[0], text.bodies[1]);
  for (const StageSlot& slot : text.slots) whole += str(slot.dtype, static_cast<int>(slot.kind));
  text.id = id_of_body(std::move(whole));
  return text;
}

at::cuda::jit::KernelSource with_stages(at::cuda::jit::KernelSource kernel, const StageText& text,
                                        const StageVariant& variant) {
  const std::string args =
      fmt::format("at::native::cuda::ElementwiseArgs<{}, {}>", variant.rank, text.slots.size());
  std::string code;
  std::array<std::string, 2> operands;
  std::array<int64_t, 2> bytes{};
  const auto* input = variant.inputs.begin();
  for (size_t i = 0; i < text.slots.size(); ++i) {
    const StageSlot& slot = text.slots[i];
    const bool is_result = slot.kind == StageSlot::Kind::Result;
    Access access = is_result ? Access::Aligned : Access::Number;
    bool is_linear = is_result;
    if (slot.kind == StageSlot::Kind::Memory) {
      access = static_cast<Access>(*input & ~StageVariant::kLinear);
      is_linear = (*input++ & StageVariant::kLinear) != 0;
      bytes[slot.in_epilogue] += loaded_bytes(slot.dtype, access, variant.ragged);
    }
    code += slot_declaration(i, slot.dtype, access, is_linear, is_result);
    operands[slot.in_epilogue] += fmt::format(", Slot{}", i);
  }
  for (const size_t i : {0, 1}) {
    if (text.bodies[i].empty()) continue;
    code += fmt::format(R"(struct {0} {{
using Element = {1};
static constexpr int kLoadedBytes = {2};
{3}}};
using {4} = Stage<{0}, {5}, {6}{7}>;
)",
                        text.names[i], stored_name(text.elements[i]), bytes[i], text.bodies[i],
                        i == 0 ? "Prologue" : "Epilogue", variant.ragged, args, operands[i]);
  }
  kernel.code += fmt::format(R"(#include <ATen/math/Functors.h>
#include <ATen/native/cuda/elementwise/kernels/Stage.cuh>
namespace at::inline sconce::native::cuda {{
{}}}
)",
                             code);
  kernel.name_expression.insert(kernel.name_expression.size() - 1, ", " + args);
  return kernel;
}

}  // namespace at::inline sconce::native::cuda
