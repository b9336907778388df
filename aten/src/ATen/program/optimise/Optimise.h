#pragma once

// The optimiser's passes. Each keeps a graph's answers to within rounding, and its failures.

#include <ATen/program/optimise/Draft.h>

namespace at::inline sconce::program {

/// The export takes no varying size to be 1, so after a squeeze or a slice its sizes may be wrong.
void forget_unsure_sizes(Graph& graph);
/// Dropout at rest, casts and copies that change nothing, and results that nothing takes.
void drop_idle_work(Draft& draft);
/// Computes once what is computed twice.
void share_common_values(Draft& draft);
/// Makes `linear` and `matmul` of their decompositions.
void recognise_products(Draft& draft);
void recognise_activations(Draft& draft);
void recognise_norms(Draft& draft);
void recognise_attention(Draft& draft);
/// Rotary positions, as elementwise ops alone.
void recognise_rotations(Draft& draft);

/// Computes now what depends on no input.
void fold_constants(Draft& draft);
/// Drops a constant mask that hides nothing, or only what causality does.
void simplify_masks(Draft& draft);
/// Into the weights of the convolution before it.
void fold_batch_norms(Draft& draft);
/// Gives convolutions channels-last weights, which their results then follow.
void choose_layouts(Draft& draft);
/// One product for those of one input whose weights lie back to back.
void merge_siblings(Draft& draft);
/// Moves biases, residuals and activations into products and convolutions.
void fuse_epilogues(Draft& draft);
void fuse_chains(Draft& draft);

/// The one pass that changes answers, and runs only if asked for. Weights that only products and
/// lookups read go to 4 bits in groups of this size, or with 0 to 8 bits.
void quantize_weights(Draft& draft, int64_t group_size);

/// The weights that merge_siblings() would like to find back to back.
std::vector<std::vector<Slot>> sibling_weights(Draft& draft);

/// The passes that need no weights.
inline void simplify(Draft& draft) {
  forget_unsure_sizes(draft.model.graph);
  drop_idle_work(draft);
  share_common_values(draft);
  recognise_products(draft);
  recognise_activations(draft);
  recognise_norms(draft);
  recognise_attention(draft);
  if (draft.target.fuses_chains) recognise_rotations(draft);
  share_common_values(draft);
}

/// The rest, once the draft has its constants.
inline void specialise(Draft& draft) {
  fold_constants(draft);
  simplify_masks(draft);
  fold_batch_norms(draft);
  choose_layouts(draft);
  merge_siblings(draft);
  fuse_epilogues(draft);
  if (draft.target.fuses_chains) fuse_chains(draft);
}

}  // namespace at::inline sconce::program
