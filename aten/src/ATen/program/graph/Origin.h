#pragma once

#include <string>

namespace at::inline sconce::program {

/// "encoder.norm", from a node's nn_module_stack.
std::string module_path(std::string_view stack);

/// "in encoder.norm, at model.py:12: x = self.norm(x)", from that and its stack_trace, or null if
/// they name no place. Records of launches outlive programs, so each distinct text is kept for
/// good.
const char* origin_of(std::string_view stack_trace, const std::string& module);

}  // namespace at::inline sconce::program
