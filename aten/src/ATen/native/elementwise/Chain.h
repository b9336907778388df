#pragma once

#include <ATen/Fuse.h>
#include <ATen/native/elementwise/Elementwise.h>

namespace at::inline sconce::native {

/// Elementwise steps, recorded from ordinary ops. It holds no data but what the callable captured.
struct Chain {
  struct Value {
    enum Kind : uint8_t { kArgument, kCaptured, kNumber, kStep } kind;
    size_t index;

    bool operator==(const Value&) const = default;
  };

  struct Step {
    Computation computation;
    SmallVector<Value, 4> inputs;

    bool operator==(const Step&) const = default;
  };

  std::vector<Step> steps;  ///< Each is needed by a result
  std::vector<Value> results;
  std::vector<ScalarType> result_types;
  std::vector<Value> tensors;  ///< The arguments and captured tensors that are read
  std::vector<Tensor> captured;
  std::vector<Scalar> numbers;

  const Tensor& tensor(Value value, ArrayRef<const Tensor*> arguments) const {
    return value.kind == Value::kArgument ? *arguments[value.index] : captured[value.index];
  }
};

/// The position of the first of `arguments` that is this very tensor. Repeats share its stand-in.
inline size_t first_use_of(const Tensor& tensor, ArrayRef<const Tensor*> arguments) {
  const auto is_it = [&](const Tensor* argument) { return argument->is_same(tensor); };
  return std::ranges::find_if(arguments, is_it) - arguments.begin();
}

/// Runs a callable on stand-ins for `arguments`. Throws at an op that cannot be fused.
Chain record_chain(ArrayRef<const Tensor*> arguments, at::detail::FusedChains::Replay replay,
                   const void* call);

namespace cuda {

class CustomElementwise;

/// One kernel for all the steps, of this chain and of any that differs only in its values.
std::shared_ptr<const CustomElementwise> fused_kernel(const Chain& chain);
/// `tensors` are those that the chain lists.
at::detail::FusedResults run_fused(const CustomElementwise& kernel, const Chain& chain,
                                   ArrayRef<const Tensor*> tensors);

}  // namespace cuda
}  // namespace at::inline sconce::native
