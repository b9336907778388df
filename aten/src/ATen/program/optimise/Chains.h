#pragma once

// Finding elementwise calls that can run as one, and making a node of them.

#include <ATen/program/optimise/Match.h>

namespace at::inline sconce::program {

/// A recording is kept by its tensors alone, so numbers must be constant.
bool takes_only_tensors_and_constants(const Editor& editor, const Node& call);

bool can_join_chain(const Editor& editor, const Node& call);

/// Whether a call that others use too may join, and have its result written out.
using MayKeep = std::function<bool(const Node&, const Match& so_far)>;

/// `match`, and then ever longer ones, with the elementwise calls that lead to `ends` and have the
/// sizes of `like`. They need not be closed.
std::vector<Match> chains_to(const Editor& editor, Match match, ArrayRef<Operand> ends, Slot like,
                             const MayKeep& may_keep = nullptr);

/// Those of `root` and the elementwise calls that only it needs.
std::vector<Match> chains_to(Editor& editor, const Node& root);

/// The first if none is.
Match longest_closed(ArrayRef<Match> chains);

/// One kernel for elementwise calls, or the call itself if it is alone.
Node chain_of(const Editor& editor, std::vector<const Node*> calls, ArrayRef<Slot> results);

/// A node that tries the kernel of the anchor among `parts`, and otherwise runs them in turn.
Node anchored_chain_of(const Editor& editor, ArrayRef<const Node*> parts, ArrayRef<Slot> results);

}  // namespace at::inline sconce::program
