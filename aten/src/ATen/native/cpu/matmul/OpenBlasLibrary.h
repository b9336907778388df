#pragma once

// OpenBLAS's functions. As it loads, it maps a buffer for each CPU, and retries for ever if one
// does not fit. So it is not linked, but loaded once it is known to have room.

#include <c10/macros/Macros.h>

#include <cblas.h>

#include <cstddef>

// Exported, but declared in no header.
extern "C" {
void* blas_memory_alloc(int);
void blas_memory_free(void*);
}

// clang-format off
#define SCONCE_FOR_EACH_OPENBLAS_FUNCTION(_)                                  \
  _(cblas_sgemm) _(cblas_dgemm) _(cblas_sgemv) _(cblas_dgemv)                 \
  _(openblas_get_config) _(openblas_get_parallel) _(openblas_get_num_threads) \
  _(openblas_set_num_threads) _(blas_memory_alloc) _(blas_memory_free)
// clang-format on

namespace at::inline sconce::native::cpu {

inline constexpr size_t kBlasBufferBytes = size_t{129} << 20;

struct OpenBlasLibrary {
#define SCONCE_DECLARE(FUNCTION) decltype(&::FUNCTION) FUNCTION;
  SCONCE_FOR_EACH_OPENBLAS_FUNCTION(SCONCE_DECLARE)
#undef SCONCE_DECLARE
};

/// Throws while it cannot be loaded.
const OpenBlasLibrary& openblas();

[[noreturn]] void throw_no_room_for_blas();

}  // namespace at::inline sconce::native::cpu
