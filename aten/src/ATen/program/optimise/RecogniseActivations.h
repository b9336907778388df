#pragma once

#include <ATen/program/optimise/Match.h>

namespace at::inline sconce::program {

/// The x of which `root` ends x * sigmoid(1.702 x), or none. `match` then holds its other calls.
Slot take_quick_gelu(Editor& editor, Match& match, const Node& root);

}  // namespace at::inline sconce::program
