#include <ATen/native/common/DataMovers.h>

#include <algorithm>

namespace at::inline sconce::native {
namespace {

// A name stands for its in-place and out= forms too. StorageOnlyDtypesTest.cpp tries them.
constexpr std::string_view kDataMovers[] = {
    // Factories
    "empty", "empty_like", "empty_strided", "eye", "full", "full_like", "new_empty",
    "new_empty_strided", "new_full", "new_ones", "new_zeros", "ones", "ones_like", "scalar_tensor",
    "zeros", "zeros_like",
    // Copies
    "_copy_from", "_to_copy", "cat", "clone", "constant_pad_nd", "copy", "fill", "flip", "item",
    "repeat", "stack", "type_as", "zero",
    // Indexing, whose loop refuses to accumulate
    "embedding", "gather", "index", "index_put", "index_select", "masked_select", "scatter"};

}  // namespace

bool only_moves_data(const FunctionSchema& schema) {
  const std::vector<Argument>& results = schema.returns();
  const bool is_view =
      !results.empty() && results[0].alias_info() != nullptr && !results[0].is_write();
  std::string_view name = schema.name();
  name.remove_prefix(name.rfind(':') + 1);
  if (name.ends_with('_')) name.remove_suffix(1);
  return is_view || std::ranges::find(kDataMovers, name) != std::end(kDataMovers);
}

}  // namespace at::inline sconce::native
