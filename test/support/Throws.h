#pragma once

#include <c10/util/Exception.h>

#include <gtest/gtest.h>

namespace sconce_test {

/// Whether `body` throws an Exception whose text holds every one of `parts`.
template <class Exception = c10::Error, class Body>
testing::AssertionResult throws(const Body& body, std::initializer_list<std::string> parts = {}) {
  try {
    body();
  } catch (const Exception& error) {
    for (const std::string& part : parts) {
      if (std::string_view(error.what()).find(part) != std::string_view::npos) continue;
      return testing::AssertionFailure() << "'" << part << "' is not in: " << error.what();
    }
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

}  // namespace sconce_test

#define EXPECT_ERROR(Exception, statement, ...) \
  EXPECT_TRUE(::sconce_test::throws<Exception>([&] { statement; }, {__VA_ARGS__}))
