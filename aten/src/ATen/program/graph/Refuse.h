#pragma once

#include <ATen/io/internal/File.h>

#include <stdexcept>

namespace at::inline sconce::program {

using io::excerpt;

/// What is wrong with a file. Whoever knows the file's name turns it into an Error.
struct Malformed : std::runtime_error {
  using std::runtime_error::runtime_error;
};

template <class... Reason>
[[noreturn]] void refuse(const Reason&... reason) {
  throw Malformed(str(reason...));
}

}  // namespace at::inline sconce::program
