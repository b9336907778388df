#pragma once

#include <c10/util/Exception.h>

#define SCONCE_CHECK_COMPARISON(a, op, b)                                                \
  do {                                                                                   \
    const auto& sconce_left = (a);                                                       \
    const auto& sconce_right = (b);                                                      \
    TORCH_CHECK(sconce_left op sconce_right, "expected " #a " " #op " " #b ", but got ", \
                sconce_left, " and ", sconce_right);                                     \
  } while (false)

#define TORCH_CHECK_EQ(a, b) SCONCE_CHECK_COMPARISON(a, ==, b)
#define TORCH_CHECK_NE(a, b) SCONCE_CHECK_COMPARISON(a, !=, b)
#define TORCH_CHECK_LT(a, b) SCONCE_CHECK_COMPARISON(a, <, b)
#define TORCH_CHECK_LE(a, b) SCONCE_CHECK_COMPARISON(a, <=, b)
#define TORCH_CHECK_GT(a, b) SCONCE_CHECK_COMPARISON(a, >, b)
#define TORCH_CHECK_GE(a, b) SCONCE_CHECK_COMPARISON(a, >=, b)

// Sconce gathers no statistics of use.
#define C10_LOG_API_USAGE_ONCE(...)
