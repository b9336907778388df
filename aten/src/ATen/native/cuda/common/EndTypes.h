#pragma once

namespace at::inline sconce::native::cuda {

/// What a kernel's template is given for the two ends in kernels/Ends.cuh.
struct EndTypes {
  const char* input;
  const char* result;
};

}  // namespace at::inline sconce::native::cuda
