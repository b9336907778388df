#pragma once

#include <ATen/program/optimise/Draft.h>

namespace at::inline sconce::program {

/// In a float32 program that runs in 16 bits, the values that are sure to have 16. By slot.
std::vector<bool> find_narrow_values(const Draft& draft);

}  // namespace at::inline sconce::program
