#pragma once

#include <c10/core/DeviceBackend.h>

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

// Skips the test where there is no GPU, or fails it under SCONCE_REQUIRE_GPU=1.
#define SCONCE_NEEDS_GPU()                                                      \
  do {                                                                          \
    if (::sconce_test::has_gpu()) break;                                        \
    ASSERT_FALSE(::sconce_test::gpu_is_required()) << "there is no usable GPU"; \
    GTEST_SKIP() << "there is no usable GPU";                                   \
  } while (false)
