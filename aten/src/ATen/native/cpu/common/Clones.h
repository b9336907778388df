#pragma once

#include <cstdint>

/// Compiles a function for AVX-512, AVX2 and the baseline, and picks one as the library loads. What
/// it calls must be always inline to be vectorised with it; mark its loops `#pragma omp simd`.
// Give it internal linkage: GCC exports clones whatever their visibility.
// Sanitizers are not yet initialised when the loader runs the code that picks.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_ADDRESS__) && \
    !defined(__SANITIZE_THREAD__) && defined(__OPTIMIZE__)
#define SCONCE_HAS_CPU_CLONES 1
#define SCONCE_CPU_CLONES \
  __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define SCONCE_HAS_CPU_CLONES 0
#define SCONCE_CPU_CLONES
#endif

#define SCONCE_INLINE_LAMBDA __attribute__((always_inline))

namespace at::inline sconce::native::cpu {

/// The most elements that a clone takes at once. Those left over would go to the maths library's
/// scalar routines, which round differently, so loops that call it are padded to whole vectors.
template <class Narrowest>
inline constexpr int64_t kMostLanes = 64 / sizeof(Narrowest);

}  // namespace at::inline sconce::native::cpu
