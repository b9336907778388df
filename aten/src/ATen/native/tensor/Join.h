#pragma once

#include <ATen/native/common/Allocate.h>

namespace at::inline sconce::native {

struct JoinedPart {
  const Tensor* source;  ///< Not empty, and of any dtype
  int64_t offset;        ///< Where its first element goes in the result
};

/// Copies tensors to places in a new one that do not overlap.
struct JoinProblem {
  const Tensor& result;
  IntArrayRef strides;  ///< The result's, for each dimension of a source
  ArrayRef<JoinedPart> parts;

  void copy_alone(const JoinedPart& part) const {
    make_view(result, part.source->sizes(), strides, part.offset).copy_(*part.source);
  }
};

namespace cuda {
/// The result's device must be current.
void run(const JoinProblem& problem);
}  // namespace cuda

}  // namespace at::inline sconce::native
