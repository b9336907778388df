#pragma once

#include <matmul/Support.h>

namespace sconce_test {

/// A weight whose every element is exact in any dtype, packed as the manual says.
struct PackedWeight {
  PackedWeight(int64_t rows, int64_t depth, int64_t group_size) {
    if (group_size == 0) {
      values = at::randint(-128, 128, {rows, depth}).to(at::kChar);
      scales = at::exp2(whole_numbers({rows, 1}) - 4);
      exact = values * scales;
      return;
    }
    const at::Tensor codes = at::randint(0, 16, {rows, depth / 8, 8}, at::kLong);
    const at::Tensor words =
        at::bitwise_left_shift(codes, at::tensor({0, 16, 4, 20, 8, 24, 12, 28})).sum(-1, true);
    values =
        (at::bitwise_right_shift(words, at::tensor({0, 8, 16, 24})) & 255).flatten(1).to(at::kByte);
    const at::Tensor steps = at::exp2(whole_numbers({rows, depth / group_size, 1}).sign());
    const at::Tensor offsets = whole_numbers(steps.sizes());
    scales = at::cat({steps, offsets}, -1).flatten(1);
    exact = ((codes.view({rows, -1, group_size}) - 8) * steps + offsets).flatten(1);
  }

  at::Tensor values, scales, exact;
};

}  // namespace sconce_test
