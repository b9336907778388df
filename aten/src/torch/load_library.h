#pragma once

#include <c10/macros/Macros.h>

#include <string>

namespace torch::inline sconce {

/// Opens a shared library that registers operators, for the life of the process. It may have been
/// built against Sconce, or against PyTorch's stable ABI. Throws if libtorch is in the process, if
/// the library needs a function that Sconce lacks, or if a registration fails. See
/// docs/extensions.md.
TORCH_API void load_library(const std::string& path);

}  // namespace torch::inline sconce
