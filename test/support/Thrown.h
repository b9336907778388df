#pragma once

#include <gtest/gtest.h>

#include <initializer_list>
#include <stdexcept>
#include <string_view>

namespace sconce_test {

// The exception that `action` throws. Any other outcome fails the test.
template <class Exception, class Action>
Exception thrown(Action&& action) {
  try {
    action();
  } catch (const Exception& error) {
    return error;
  }
  throw std::logic_error("nothing was thrown");
}

inline testing::AssertionResult mentions(std::string_view text,
                                         std::initializer_list<std::string_view> parts) {
  for (const std::string_view part : parts) {
    if (text.find(part) == std::string_view::npos) {
      return testing::AssertionFailure() << "no '" << part << "' in:\n" << text;
    }
  }
  return testing::AssertionSuccess();
}

}  // namespace sconce_test
