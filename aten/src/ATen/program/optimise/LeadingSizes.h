#pragma once

// Matrices whose leading dimensions a model splits or joins, as it does batches and heads.

#include <ATen/program/optimise/Editor.h>

namespace at::inline sconce::program {

/// One dimension of some sizes that is `count` neighbours in others.
struct Split {
  int64_t dim;
  int64_t count;
};

/// For two shapes of the same matrices. None unless they differ by just that, if at all, and at
/// most one of the neighbours varies.
std::optional<Split> split_between(IntArrayRef a, IntArrayRef b);

/// Whether `slot`, which broadcasts to the sizes `from`, can be made to broadcast to `to`.
bool can_regroup(const Editor& editor, Slot slot, IntArrayRef from, IntArrayRef to);

/// Inserts the calls that do so before `where`. `model` has the leading sizes of `to`.
Slot regroup(Editor& editor, const Node& where, Slot slot, IntArrayRef from, IntArrayRef to,
             Slot model);

/// The call that turns all of `slot` to the leading sizes of `to`, which must be other ones.
Node regrouping(const Editor& editor, Slot slot, IntArrayRef to);

}  // namespace at::inline sconce::program
