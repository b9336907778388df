#pragma once

#include <c10/core/detail/DeviceBackend.h>

#include <gtest/gtest.h>

#include <cstdlib>
#include <string_view>

namespace sconce_test {

inline bool has_gpu() { return c10::detail::has_cuda_device(); }

inline bool gpu_is_required() {
  const char* value = std::getenv("SCONCE_REQUIRE_GPU");
  return value != nullptr && std::string_view(value) == "1";
}

}  // namespace sconce_test

// Skips a GPU test unless the machine has what it needs, or fails it under SCONCE_REQUIRE_GPU=1.
#define SCONCE_GPU_TEST_NEEDS(condition, otherwise)                \
  do {                                                             \
    if (condition) break;                                          \
    ASSERT_FALSE(::sconce_test::gpu_is_required()) << (otherwise); \
    GTEST_SKIP() << (otherwise);                                   \
  } while (false)

#define SCONCE_NEEDS_GPU() SCONCE_GPU_TEST_NEEDS(::sconce_test::has_gpu(), "there is no usable GPU")
