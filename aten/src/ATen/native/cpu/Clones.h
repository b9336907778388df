#pragma once

/// Compiles a function for AVX-512, AVX2 and the baseline, and picks one as the library loads. What
/// it calls must be always inline to be vectorised with it; mark its loops `#pragma omp simd`.
// Give it internal linkage: GCC exports clones whatever their visibility.
// Sanitizers are not yet initialised when the loader runs the code that picks.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_ADDRESS__) && \
    !defined(__SANITIZE_THREAD__) && defined(__OPTIMIZE__)
#define SCONCE_CPU_CLONES \
  __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define SCONCE_CPU_CLONES
#endif
