#pragma once

#include <ATen/program/run/BoundPlan.h>

namespace at::inline sconce::program {

/// A replay copies no more than this of a call's inputs, nor of its results. An H200 takes 3 µs.
inline constexpr size_t kMostCopiedBytes = size_t{4} << 20;

/// It copies this much of the results of a call that writes to its state or inputs: enough for the
/// logits of 64 tokens.
inline constexpr size_t kMostCopiedBytesOfAWriter = size_t{64} << 20;

/// All that decides which work a call queues.
struct Shape {
  struct Hash {
    size_t operator()(const Shape& shape) const noexcept;
  };

  /// On the current stream.
  static Shape of(const BoundPlan& bound, const Stack& inputs);
  bool operator==(const Shape&) const = default;

  SmallVector<int64_t, 32> words;
};

/// For each input, whether a replay copies it to an address of its own. The other tensors are
/// large, or written to, and their addresses are part of the shape.
SmallVector<bool, 16> copied_inputs(const Signature& signature, const Stack& inputs);

/// The bytes from a tensor's first element to the end of its last.
size_t span_of(const Tensor& tensor);

/// How many nodes a graph should hold, going by the results of one call. The others are launched
/// after each replay, so that they write into the caller's memory. Zero if a graph would not pay.
size_t nodes_to_capture(const BoundPlan& bound, const Stack& inputs, const Stack& results);

}  // namespace at::inline sconce::program
