#pragma once

#include <ATen/Fuse.h>
#include <ATen/math/Expression.h>
#include <ATen/native/elementwise/Elementwise.h>

namespace at::inline sconce::native {

/// An expression that was recorded from ordinary ops, and where its inputs come from.
struct Chain {
  Expression expression;
  std::vector<ScalarType> result_types;
  std::vector<size_t> sources;  ///< For each input, its place among the arguments, then `captured`
  std::vector<Tensor> captured;
  std::vector<Scalar> numbers;

  const Tensor& tensor(size_t source, ArrayRef<const Tensor*> arguments) const {
    return source < arguments.size() ? *arguments[source] : captured[source - arguments.size()];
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
/// `tensors` are the inputs of the expression.
at::detail::FusedResults run_fused(const CustomElementwise& kernel, const Chain& chain,
                                   ArrayRef<const Tensor*> tensors);

}  // namespace cuda
}  // namespace at::inline sconce::native
