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
/// Has attention read once the keys and values that a model repeats for each head.
void group_heads(Draft& draft);
/// In 16 bits, rounds before an RMS norm or a rotation what would be rounded after it.
void narrow_early(Draft& draft);
/// What reads state of one Long takes the value that was last stored there.
void forward_counters(Draft& draft);
/// One launch for the stores of one value to such state.
void merge_counter_stores(Draft& draft);
/// The rotation of queries and keys, with the writes to the cache.
void fuse_cache_writes(Draft& draft);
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
/// A residual that is a pointwise convolution joins the sums of the one that adds it.
void join_residuals(Draft& draft);
/// Gives the norms that fuse_cache_writes() took weights of their heads' dtype, if it holds them.
void pack_head_norms(Draft& draft);
/// Moves norms and gates into products that may have a few rows.
void fuse_projections(Draft& draft);
/// Moves elementwise calls into the norm, softmax or reduction that they feed or follow.
void fuse_into_anchors(Draft& draft);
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
  if (draft.target.fuses_chains) {
    narrow_early(draft);
    forward_counters(draft);
    share_common_values(draft);
    fuse_cache_writes(draft);
    merge_counter_stores(draft);
    recognise_rotations(draft);
  }
  share_common_values(draft);
}

/// The rest, once the draft has its constants.
inline void specialise(Draft& draft) {
  fold_constants(draft);
  // Some scales and fills are tensors, whose values are known only now.
  recognise_attention(draft);
  share_common_values(draft);
  fold_constants(draft);
  simplify_masks(draft);
  fold_batch_norms(draft);
  choose_layouts(draft);
  merge_siblings(draft);
  fuse_epilogues(draft);
  if (draft.target.needs_channels_last) join_residuals(draft);
  if (!draft.target.fuses_chains) return;
  pack_head_norms(draft);
  fuse_projections(draft);
  fuse_into_anchors(draft);
  fuse_chains(draft);
}

}  // namespace at::inline sconce::program
