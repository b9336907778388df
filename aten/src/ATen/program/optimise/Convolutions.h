#pragma once

#include <ATen/program/optimise/Match.h>

namespace at::inline sconce::program {

/// A batched convolution of floats that is not transposed, in any spelling. Its first operands are
/// the input, the weight and the bias.
inline bool is_plain_convolution(const Editor& editor, const Node& call) {
  return is_call(call, {"conv1d", "conv2d", "conv3d", "convolution"}) &&
         has_number(call, "transposed", 0) && !call.operand_named("padding")->constant.isString() &&
         isFloatingType(editor.dtype(call.result())) && editor.rank(call.operands[1].slot) >= 3 &&
         editor.rank(call.operands[0].slot) == editor.rank(call.operands[1].slot);
}

}  // namespace at::inline sconce::program
