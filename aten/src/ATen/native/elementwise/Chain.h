#pragma once

#include <ATen/Fuse.h>
#include <ATen/math/Expression.h>
#include <ATen/native/elementwise/Anchor.h>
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

/// Among an epilogue's sources: the anchor's result.
inline constexpr size_t kAnchorSource = ~size_t{0};

/// An anchor, with the chains that were recorded around it.
struct AnchoredChain {
  struct Result {
    bool in_epilogue;  ///< Whether it depends on the anchor.
    ScalarType dtype;
  };

  Anchor anchor;
  DimVector sizes;  ///< These three are of the anchor's input.
  ScalarType input_type;
  Device device;
  /// Places among the arguments. The last is the anchor's input, if no op made that.
  std::optional<size_t> weight, bias, plain_input;
  Chain prologue{};  ///< Gives the anchor's input, and then its share of `results`.
  Chain epilogue{};
  std::vector<Result> results{};
};

/// All that a recording may depend on.
using ChainSignature = SmallVector<int64_t, 48>;
ChainSignature signature_of(ArrayRef<const Tensor*> tensors, ArrayRef<Scalar> numbers);

/// How many are kept for a callable: so few that hashing every word would not pay.
inline constexpr size_t kMaxSignatures = 64;
struct ChainSignatureHash {
  size_t operator()(const ChainSignature& words) const { return words.size() + words.back(); }
};

/// The position of the first of `arguments` that is this very tensor. Repeats share its stand-in.
inline size_t first_use_of(const Tensor& tensor, ArrayRef<const Tensor*> arguments) {
  const auto is_it = [&](const Tensor* argument) { return argument->is_same(tensor); };
  return std::ranges::find_if(arguments, is_it) - arguments.begin();
}

/// Runs a callable on stand-ins for `arguments`. Throws at an op that cannot be fused.
Chain record_chain(ArrayRef<const Tensor*> arguments, at::detail::FusedChains::Replay replay,
                   const void* call);

/// The same for a callable that also runs one anchor. None if its kernel could not do it all.
std::optional<AnchoredChain> record_anchored_chain(ArrayRef<const Tensor*> arguments,
                                                   at::detail::FusedChains::Replay replay,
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
