#include <ATen/native/elementwise/Binding.h>

#include <ATen/math/Cast.h>
#include <ATen/native/common/Allocate.h>
#include <ATen/native/common/ArgumentChecks.h>

#include <bit>

namespace at::inline sconce::native {
namespace {

Scalar read_host_scalar(const Tensor& tensor) {
  return c10::detail::visit_any_dtype(tensor.scalar_type(), [&]<class T>() {
    return Scalar(static_cast<T>(*static_cast<const math::stored_t<T>*>(raw_data(tensor))));
  });
}

}  // namespace

ElementwiseOperand by_value(const Operand& input) {
  const Scalar number = input.tensor != nullptr ? read_host_scalar(*input.tensor) : input.number;
  if (input.dtype() == kUInt64) return {number.toUInt64(), kUInt64, Source::Number};
  const uint64_t bits = number.isFloatingPoint() ? std::bit_cast<uint64_t>(number.toDouble())
                                                 : static_cast<uint64_t>(number.toLong());
  return {bits, number.isFloatingPoint() ? kDouble : kLong, Source::Number};
}

Binding::Binding(ArrayRef<Operand> inputs, ArrayRef<ScalarType> result_types,
                 Destination destination) {
  const Tensor* out = destination.tensor;
  choose_device(inputs, out);
  traversal_.outputs = result_types.size();
  if (const Tensor* model = shared_layout(inputs, out)) {
    bind_flat(inputs, result_types, *model, out);
  } else {
    bind_strided(inputs, result_types, destination);
  }
}

// A CPU tensor of no dimensions may join tensors on another device, as a number would.
void Binding::choose_device(ArrayRef<Operand> inputs, const Tensor* out) {
  bool chosen = out != nullptr;
  if (chosen) device_ = out->device();
  for (const Operand& input : inputs) {
    if (input.tensor == nullptr) continue;
    const Device device = input.tensor->device();
    if (device.is_cpu() && input.tensor->dim() == 0) continue;
    if (chosen && device != device_) throw_mixed_devices(device_, device);
    device_ = device;
    chosen = true;
  }
}

bool Binding::is_passed_by_value(const Operand& input) const {
  return input.tensor == nullptr || input.tensor->device() != device_;
}

// The usual case: every tensor is dense in the same way, so their layout can be ignored.
const Tensor* Binding::shared_layout(ArrayRef<Operand> inputs, const Tensor* out) const {
  const Tensor* model = nullptr;
  const auto matches = [&](const Tensor& tensor) {
    return tensor.sizes() == model->sizes() && tensor.strides() == model->strides();
  };
  for (const Operand& input : inputs) {
    if (input.dims != 0) return nullptr;
    if (is_passed_by_value(input)) continue;
    if (model != nullptr && !matches(*input.tensor)) return nullptr;
    if (out != nullptr && overlap(*out, *input.tensor) > Overlap::Identical) return nullptr;
    model = input.tensor;
  }
  if (model == nullptr || (out != nullptr && !matches(*out))) return nullptr;
  return model->is_non_overlapping_and_dense() ? model : nullptr;
}

void Binding::bind_flat(ArrayRef<Operand> inputs, ArrayRef<ScalarType> result_types,
                        const Tensor& model, const Tensor* out) {
  for (const ScalarType dtype : result_types) {
    add_tensor(out != nullptr ? *out : results_.emplace_back(allocate_like(model, dtype, device_)));
  }
  for (const Operand& input : inputs) add_input(input, input.tensor);
  const size_t count = traversal_.operands.size();
  traversal_.numel = model.numel();
  traversal_.geometry.reset_flat(model.numel(), count);
  for (size_t i = 0; i < count; ++i) {
    traversal_.geometry.stride(0, i) = traversal_.operands[i].source == Source::Memory ? 1 : 0;
  }
}

void Binding::bind_strided(ArrayRef<Operand> inputs, ArrayRef<ScalarType> result_types,
                           Destination destination) {
  const Tensor* out = destination.tensor;
  DimVector sizes;
  for (const Operand& input : inputs) {
    if (input.tensor != nullptr) sizes = broadcast_sizes(sizes, input.tensor->sizes());
  }
  if (out != nullptr && !destination.resizable) {
    TORCH_CHECK(broadcasts_to(sizes, out->sizes()), "a result of sizes ", sizes,
                " cannot be written to a tensor of sizes ", out->sizes());
    sizes = DimVector(out->sizes());
  }
  const bool keeps_layout = out != nullptr && out->sizes() == IntArrayRef(sizes);
  if (keeps_layout) check_no_internal_overlap(*out);

  const size_t outputs = result_types.size();
  Geometry& geometry = traversal_.geometry = Geometry(sizes, outputs + inputs.size());
  if (keeps_layout) geometry.set_strides(0, sizes, out->strides());
  copies_.reserve(out != nullptr ? inputs.size() : 0);  // they are referred to below
  SmallVector<const Tensor*, 6> tensors(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (is_passed_by_value(inputs[i])) continue;
    const Tensor& input = *inputs[i].tensor;
    // Resizing an output would move the ground under an input that shares its storage.
    if (out != nullptr && !keeps_layout && out->is_alias_of(input)) throw_overlap(*out, input);
    tensors[i] = &safe_to_read(input, out);
    geometry.set_strides(outputs + i, tensors[i]->sizes(), tensors[i]->strides());
  }

  const DimVector order = geometry.memory_order();
  const DimVector strides =
      keeps_layout ? DimVector(out->strides()) : strides_in_order(sizes, order);
  if (out != nullptr) resize_output(*out, sizes, strides);
  for (size_t i = 0; i < outputs; ++i) {
    const Tensor& result =
        out != nullptr ? *out
                       : results_.emplace_back(allocate(sizes, strides, result_types[i], device_));
    add_tensor(result);
    geometry.set_strides(i, sizes, strides);
    traversal_.numel = result.numel();
  }

  for (size_t i = 0; i < inputs.size(); ++i) {
    add_input(inputs[i], tensors[i]);
    ElementwiseOperand& operand = traversal_.operands.back();
    int64_t count = 1;
    for (size_t dim = inputs[i].dims != 0 ? sizes.size() : 0; dim-- > 0;) {
      if ((inputs[i].dims >> dim & 1) == 0) continue;
      int64_t& stride = geometry.stride(dim, outputs + i);
      if (operand.source == Source::Position) {
        stride = std::exchange(count, count * sizes[dim]);
      } else {
        operand.word += (sizes[dim] - 1) * stride * elementSize(operand.dtype);
        stride = -stride;
      }
    }
  }
  geometry.simplify(order);
}

const Tensor& Binding::safe_to_read(const Tensor& input, const Tensor* out) {
  const Overlap found = out != nullptr ? overlap(*out, input) : Overlap::None;
  if (found == Overlap::Partial) throw_overlap(*out, input);
  // Refusing might turn away legal views; a copy is right whether they meet or not.
  return found == Overlap::Unknown ? copies_.emplace_back(input.clone()) : input;
}

void Binding::add_tensor(const Tensor& tensor) {
  traversal_.operands.push_back(
      {reinterpret_cast<uintptr_t>(raw_data(tensor)), tensor.scalar_type(), Source::Memory});
}

void Binding::add_input(const Operand& input, const Tensor* tensor) {
  if (input.source == Source::Position) {
    traversal_.operands.push_back({0, kLong, Source::Position});
  } else if (is_passed_by_value(input)) {
    traversal_.operands.push_back(by_value(input));
  } else {
    add_tensor(*tensor);
  }
}

}  // namespace at::inline sconce::native
