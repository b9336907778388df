#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace at::cuda::inline sconce::jit {

/// The headers that some source names. It may list too many, as it evaluates no condition.
struct HeaderNames {
  std::vector<std::string> included;
  /// Whatever could reach __has_include, directly or through a macro.
  std::vector<std::string> probed;
  /// Some name is known only once macros are expanded.
  bool computed = false;
};

HeaderNames header_names_in(std::string_view source);

}  // namespace at::cuda::inline sconce::jit
