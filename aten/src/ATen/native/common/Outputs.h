#pragma once

// The out= form of an op whose kernel takes no output: its results are computed, then copied.
#include <ATen/core/Tensor.h>

#include <vector>

namespace at::inline sconce::native {

/// The dtypes that an out= argument may have.
enum class OutDtype : uint8_t {
  Same,   ///< The result's
  Cast,   ///< Any that the result can be cast to
  Truth,  ///< Bool or Byte
};

struct OutRules {
  OutDtype dtype = OutDtype::Same;
  bool any_shape = false;           ///< With the right number of elements it keeps its sizes.
  bool may_be_first_input = false;  ///< Otherwise it may share no element with an input.
};

struct Output {
  const Tensor& out;
  const Tensor& result;
};

/// The tensors that one argument holds.
struct InputTensors {
  InputTensors(const Tensor& tensor) : tensors(tensor) {}
  InputTensors(TensorList list) : tensors(list) {}
  InputTensors(const std::optional<Tensor>& tensor) : optional_tensors(tensor) {}
  InputTensors(const c10::List<std::optional<Tensor>>& list) : optional_tensors(list) {}

  TensorList tensors;
  ArrayRef<std::optional<Tensor>> optional_tensors;
};

/// Checks every `out`, and only then resizes each and copies its result to it. As with any copy_,
/// a failed result is withheld from part of an older tensor.
void write_outputs(std::initializer_list<Output> outputs,
                   std::initializer_list<InputTensors> inputs, OutRules rules);

/// Converts floating-point inputs so that the result is as precise as a wider `out`.
Tensor widened_for(const Tensor& out, const Tensor& input);
std::vector<Tensor> widened_for(const Tensor& out, TensorList inputs);

}  // namespace at::inline sconce::native
