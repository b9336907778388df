#pragma once

#include <ATen/native/cuda/common/Card.h>
#include <c10/core/ScalarType.h>

namespace at::inline sconce::native::cuda {

struct JoinVariant {
  ScalarType from;  ///< Both are Byte for any dtype that is not converted.
  ScalarType to;
  uint8_t axes;
  bool holds_many;
};

KernelSource kernel_source(const JoinVariant& variant);

}  // namespace at::inline sconce::native::cuda
