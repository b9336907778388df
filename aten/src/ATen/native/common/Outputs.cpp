#include <ATen/native/common/Outputs.h>

#include <ATen/native/common/Allocate.h>
#include <ATen/native/common/ArgumentChecks.h>

namespace at::inline sconce::native {
namespace {

bool can_hold(ScalarType out, ScalarType result, OutDtype rule) {
  switch (rule) {
    case OutDtype::Same:
      return out == result;
    case OutDtype::Cast:
      return canCast(result, out);
    case OutDtype::Truth:
      return out == kBool || out == kByte;
  }
  AT_ERROR("unknown rule for the dtype of an out= tensor");
}

bool keeps_sizes(const Output& output, OutRules rules) {
  return rules.any_shape ? output.out.numel() == output.result.numel()
                         : output.out.sizes() == output.result.sizes();
}

// Views that merely interleave pass, since the result is complete before any of it is written.
void check_apart(const Tensor& out, bool is_resized, const Tensor& other, bool may_be_identical) {
  if (!other.defined()) return;
  const Overlap found = overlap(out, other);
  // A resized tensor spreads over memory that it does not cover yet.
  const bool clashes =
      is_resized ? out.is_alias_of(other) || found != Overlap::None
                 : found == Overlap::Partial || (found == Overlap::Identical && !may_be_identical);
  if (clashes) throw_overlap(out, other);
}

void check_output(const Output& output, std::initializer_list<InputTensors> inputs,
                  OutRules rules) {
  const auto& [out, result] = output;
  TORCH_CHECK(result.defined(), "an out= tensor was given for a result that is not computed");
  if (out.device() != result.device()) throw_mixed_devices(result.device(), out.device());
  TORCH_CHECK(can_hold(out.scalar_type(), result.scalar_type(), rules.dtype), "a result of dtype ",
              result.scalar_type(), " cannot be stored in a tensor of ", out.scalar_type());
  const bool is_resized = !keeps_sizes(output, rules);
  if (!is_resized) check_no_internal_overlap(out);
  for (const InputTensors& input : inputs) {
    const bool may_be_identical = rules.may_be_first_input && &input == inputs.begin();
    for (const Tensor& tensor : input.tensors)
      check_apart(out, is_resized, tensor, may_be_identical);
    for (const std::optional<Tensor>& tensor : input.optional_tensors) {
      if (tensor) check_apart(out, is_resized, *tensor, false);
    }
  }
}

}  // namespace

void write_outputs(std::initializer_list<Output> outputs,
                   std::initializer_list<InputTensors> inputs, OutRules rules) {
  for (const Output& output : outputs) {
    check_output(output, inputs, rules);
    for (const Output& other : outputs) {
      if (&other != &output) check_apart(output.out, !keeps_sizes(output, rules), other.out, false);
    }
  }
  for (const Output& output : outputs) {
    if (keeps_sizes(output, rules)) continue;
    resize_output(output.out, output.result.sizes(), strides_like(output.result));
  }
  for (const auto& [out, result] : outputs) {
    out.copy_(out.sizes() == result.sizes() ? result : result.reshape(out.sizes()));
  }
}

Tensor widened_for(const Tensor& out, const Tensor& input) {
  if (!out.is_floating_point() || !input.is_floating_point()) return input;
  return input.to(promoteTypes(input.scalar_type(), out.scalar_type()));
}

std::vector<Tensor> widened_for(const Tensor& out, TensorList inputs) {
  std::vector<Tensor> widened;
  widened.reserve(inputs.size());
  for (const Tensor& input : inputs) widened.push_back(widened_for(out, input));
  return widened;
}

}  // namespace at::inline sconce::native
