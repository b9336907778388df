#pragma once

#include <ATen/core/Tensor.h>

namespace at::inline sconce::native {

/// The device of all these tensors, null ones aside. Throws if they are on more than one.
Device common_device(std::initializer_list<const Tensor*> tensors);
[[noreturn]] void throw_mixed_devices(Device a, Device b);

/// A bit for each listed dimension. Throws if one is out of range or listed twice.
uint64_t dimension_mask(IntArrayRef dims, int64_t rank);

enum class Overlap : uint8_t {
  None,
  Identical,  ///< The same elements in the same order
  Partial,
  Unknown,  ///< Strided views whose ranges interleave, and may or may not share elements
};
Overlap overlap(const Tensor& a, const Tensor& b);

/// Refuses an output, such as an expanded tensor, in which elements share memory.
void check_no_internal_overlap(const Tensor& out);
/// Refuses an output that may share any memory with `input`.
void check_no_overlap(const Tensor& out, const Tensor& input);
[[noreturn]] void throw_overlap(const Tensor& out, const Tensor& input);

/// A mask value such as -1e9 becomes infinite in a 16-bit float, where other dtypes refuse it.
inline Scalar saturated(const Scalar& value, ScalarType type) {
  if (!isReducedFloatingType(type) || value.fits(type)) return value;
  const auto wide = static_cast<float>(value.toDouble());
  return c10::detail::visit_any_dtype(type,
                                      [&]<class T>() { return Scalar(static_cast<T>(wide)); });
}

inline void check_has_dimensions(const Tensor& self) {
  TORCH_CHECK(self.dim() > 0, "the tensor has no dimensions");
}

inline void check_has_rows_and_columns(const Tensor& self) {
  TORCH_CHECK(self.dim() >= 2, "expected at least 2 dimensions, but the sizes are ", self.sizes());
}

inline void check_floating(ScalarType type) {
  TORCH_CHECK(isFloatingType(type), "needs a floating-point dtype, but got ", type);
}

}  // namespace at::inline sconce::native
