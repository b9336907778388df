#pragma once

#include <string_view>

namespace at::inline sconce::program {

/// "in encoder.norm, at model.py:12: x = self.norm(x)", from a node's metadata, or null if that
/// names no place. Records of launches outlive programs, so each distinct text is kept for good.
const char* origin_of(std::string_view stack_trace, std::string_view module_stack);

}  // namespace at::inline sconce::program
