#include <ATen/native/common/DataMovers.h>

#include <algorithm>
#include <bit>

namespace at::inline sconce::native {
namespace {

// A name stands for its in-place and out= forms too. StorageOnlyDtypesTest.cpp tries them.
constexpr std::string_view kDataMovers[] = {
    // Factories
    "empty", "empty_like", "empty_permuted", "empty_strided", "eye", "full", "full_like",
    "new_empty", "new_empty_strided", "new_full", "new_ones", "new_zeros", "ones", "ones_like",
    "scalar_tensor", "zeros", "zeros_like",
    // Views whose schemas do not say so, and questions about layout
    "_assert_tensor_metadata", "_unsafe_view", "broadcast_tensors", "meshgrid", "sym_is_contiguous",
    "sym_numel", "sym_size", "sym_storage_offset", "sym_stride", "unsafe_chunk", "unsafe_split",
    "unsafe_split_with_sizes",
    // Copies
    "_copy_from", "_local_scalar_dense", "_to_copy", "as_strided_scatter", "cat", "channel_shuffle",
    "clone", "concat", "concatenate", "copy", "diag", "diag_embed", "diagonal_scatter", "fill",
    "flip", "hstack", "is_nonzero", "item", "lift_fresh_copy", "pixel_shuffle", "pixel_unshuffle",
    "repeat", "roll", "select_scatter", "slice_scatter", "stack", "tile", "type_as", "vstack",
    "zero",
    // Padding
    "_pad_circular", "constant_pad_nd", "pad", "pad_sequence", "reflection_pad1d",
    "reflection_pad2d", "reflection_pad3d", "replication_pad1d", "replication_pad2d",
    "replication_pad3d",
    // Indexing, whose loop refuses to accumulate
    "_unsafe_index", "embedding", "gather", "index", "index_copy", "index_fill", "index_put",
    "index_select", "masked_scatter", "masked_select", "put", "repeat_interleave", "scatter",
    "take", "take_along_dim"};

}  // namespace

bool takes_stored_dtypes(const FunctionSchema& schema) {
  const std::vector<Argument>& results = schema.returns();
  const bool is_view =
      !results.empty() && results[0].alias_info() != nullptr && !results[0].is_write();
  std::string_view name = schema.name();
  name.remove_prefix(name.rfind(':') + 1);
  if (name.ends_with('_')) name.remove_suffix(1);
  return is_view || name == "_scaled_mm" ||
         std::ranges::find(kDataMovers, name) != std::end(kDataMovers);
}

ScalarType movable_as(ScalarType dtype) {
  constexpr ScalarType kByWidth[] = {kChar, kShort, kInt, kLong};
  return c10::detail::is_storage_only(dtype) ? kByWidth[std::countr_zero(elementSize(dtype))]
                                             : dtype;
}

}  // namespace at::inline sconce::native
