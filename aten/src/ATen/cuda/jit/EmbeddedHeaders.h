#pragma once

#include <span>
#include <string_view>

namespace at::cuda::inline sconce::jit {

struct EmbeddedHeader {
  const char* name;
  const char* text;
};

/// The device headers, as cmake/EmbedKernels.cmake found them at build time.
std::span<const EmbeddedHeader> embedded_headers();

/// A SHA-256 of all their names and texts.
std::string_view embedded_headers_digest();

}  // namespace at::cuda::inline sconce::jit
