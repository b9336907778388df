#pragma once

// For kernels that block for the registers, which the vectoriser cannot do for them. Vectors go by
// reference, since how they go by value depends on the instruction set.

#include <ATen/native/cpu/common/Clones.h>
#include <c10/macros/Macros.h>

#include <cstring>
#include <type_traits>

namespace at::inline sconce::native::cpu {

template <class T, int kLanes>
struct VectorOf {
  // NOLINTNEXTLINE(modernize-use-using): GCC drops a dependent size from an alias
  typedef T Type __attribute__((vector_size(sizeof(T) * kLanes)));
};
template <class T, int kLanes>
using Lanes = typename VectorOf<T, kLanes>::Type;

template <class Vector>
SCONCE_INLINE void load_lanes(Vector& vector, const void* from) {
  std::memcpy(&vector, from, sizeof vector);
}

template <class Vector>
SCONCE_INLINE void store_lanes(const Vector& vector, void* to) {
  std::memcpy(to, &vector, sizeof vector);
}

template <int kLanes>
using LaneCount = std::integral_constant<int, kLanes>;

#if SCONCE_HAS_CPU_CLONES
template <class Body>
__attribute__((target("arch=x86-64-v4"))) void with_avx512(const Body& body) {
  body(LaneCount<16>());
}

template <class Body>
__attribute__((target("arch=x86-64-v3"))) void with_avx2(const Body& body) {
  body(LaneCount<8>());
}
#endif

/// Calls `body` with the LaneCount of floats in this processor's vectors. It must be always inline,
/// with all that it calls, to be compiled for them.
template <class Body>
void with_widest_vectors(const Body& body) {
#if SCONCE_HAS_CPU_CLONES
  if (__builtin_cpu_supports("x86-64-v4")) return with_avx512(body);
  if (__builtin_cpu_supports("x86-64-v3")) return with_avx2(body);
#endif
  body(LaneCount<4>());
}

}  // namespace at::inline sconce::native::cpu
