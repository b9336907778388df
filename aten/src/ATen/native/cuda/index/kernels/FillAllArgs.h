#pragma once

namespace at::inline sconce::native::cuda {

inline constexpr int kMostFilled = 64;

struct FillAllArgs {
  const long long* value;
  long long* targets[kMostFilled];  ///< One for each thread.
};

}  // namespace at::inline sconce::native::cuda
