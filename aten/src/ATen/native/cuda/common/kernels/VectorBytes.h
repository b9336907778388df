#pragma once

namespace at::inline sconce::native::cuda {

/// The most that a thread moves in one access.
inline constexpr int kVectorBytes = 16;

}  // namespace at::inline sconce::native::cuda
