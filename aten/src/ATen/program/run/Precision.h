#pragma once

// Casts of a call's operands, for autocast regions and for programs that run in 16 bits.

#include <ATen/program/graph/Graph.h>

namespace at::inline sconce::program {

/// Casts every floating operand but the doubles.
void autocast(Stack& operands, ScalarType dtype, CallSite site);

/// In a float32 program whose weights and inputs are now `narrow`, whatever is computed without
/// them stays float32, as positions and masks must. This casts the operands where the two meet.
/// `recorded` is the dtype that the export saw for the first.
void reconcile(Stack& operands, const Node& call, ScalarType recorded, ScalarType narrow,
               CallSite site);

/// A cast from float32 in which masks stay finite.
Tensor narrowed(const Tensor& tensor, ScalarType narrow, CallSite site);

}  // namespace at::inline sconce::program
