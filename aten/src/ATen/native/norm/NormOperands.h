#pragma once

// What the norms with a weight and a bias share: their parameters and their statistics.

#include <ATen/core/Tensor.h>
#include <ATen/native/common/Allocate.h>
#include <ATen/native/elementwise/Anchor.h>
#include <ATen/native/norm/NormProblem.h>

namespace at::inline sconce::native {

/// The one dtype of the parameters that are not null: the input's, or float beside a 16-bit input.
ScalarType parameter_type(const Tensor& input, std::initializer_list<const Tensor*> parameters);

void check_sizes(const Tensor* parameter, const char* name, IntArrayRef sizes);

/// An optional tensor's elements, in order.
class Packed {
 public:
  explicit Packed(const Tensor* tensor)
      : tensor_(tensor != nullptr ? tensor->contiguous() : Tensor()) {}
  const void* data() const { return tensor_.defined() ? raw_data(tensor_) : nullptr; }

 private:
  Tensor tensor_;
};

/// The dtype in which PyTorch's layer and batch norms return their statistics.
inline ScalarType statistic_type(const Tensor& input, ScalarType parameters) {
  return input.is_cpu() ? parameters : widened(parameters);
}

/// The statistics that a norm returns beside its result. Undefined if they are not wanted.
struct SavedStatistics {
  Tensor mean;
  Tensor inverse_deviation;

  static SavedStatistics unset(IntArrayRef sizes, ScalarType type, Device device) {
    return {allocate(sizes, type, device), allocate(sizes, type, device)};
  }

  std::tuple<Tensor, Tensor, Tensor> beside(Tensor result) const {
    return {std::move(result), mean, inverse_deviation};
  }
};

/// For `anchor_recorder`. `problem` holds no addresses, and takes `input` as contiguous.
Tensor record_lines(const NormalizeProblem& problem, const Tensor& input,
                    const Tensor* weight = nullptr, const Tensor* bias = nullptr);

/// Runs `problem`, whose lines may be empty, and fills `saved` if that is defined.
void normalize_lines(Device device, NormalizeProblem problem, const SavedStatistics& saved);

}  // namespace at::inline sconce::native
