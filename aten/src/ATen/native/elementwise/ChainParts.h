#pragma once

#include <ATen/native/elementwise/Chain.h>

namespace at::inline sconce::native {

/// What `results` need of `whole`, in which the index of an input is its source. An unused input
/// must not take part in broadcasting.
Chain part_of(const Chain& whole, ArrayRef<Expression::Value> results);

/// For each step of such a chain, whether it depends on the anchor's result.
std::vector<bool> find_steps_after_anchor(const Chain& whole);

}  // namespace at::inline sconce::native
