#include <ATen/Functions.h>
#include <ATen/NativeFunctions.h>
#include <ATen/native/common/Options.h>

#include <algorithm>

namespace at::inline sconce::native {
namespace {

// Where the elements of the diagonals from `lowest` to `highest` are, row by row.
Tensor band_indices(int64_t rows, int64_t columns, int64_t lowest, int64_t highest,
                    SCONCE_FACTORY_PARAMETERS) {
  TORCH_CHECK(std::min(rows, columns) >= 0 && std::max(rows, columns) <= INT32_MAX,
              "a matrix cannot have ", rows, " rows and ", columns, " columns");
  lowest = std::clamp(lowest, -rows, columns);
  highest = std::clamp(highest, -rows, columns);
  const int64_t first_row = std::max<int64_t>(-highest, 0);
  const int64_t end_row = columns == 0 ? first_row : std::clamp(columns - lowest, first_row, rows);
  int64_t count = 0;
  for (int64_t row = first_row; row < end_row; ++row)
    count += std::min(row + highest + 1, columns) - std::max<int64_t>(row + lowest, 0);

  dtype = dtype.value_or(kLong);
  Tensor result = SCONCE_FACTORY_OPTIONS.allocate({2, count});
  if (count == 0) return result;
  const TensorOptions longs = result.options().dtype(kLong);
  const Tensor each_row = at::arange(first_row, end_row, longs);
  const Tensor ends = each_row.add(highest + 1).clamp_max_(columns);
  const Tensor totals = ends.sub(each_row.add(lowest).clamp_min_(0)).cumsum(0);
  const Tensor positions = at::arange(count, longs);
  const Tensor owners = at::bucketize(positions, totals, false, true);
  result.select(0, 0).copy_(owners.add(first_row));
  result.select(0, 1).copy_(positions.add(ends.sub(totals).index_select(0, owners)));
  return result;
}

}  // namespace

Tensor tril_indices(int64_t row, int64_t col, int64_t offset, SCONCE_FACTORY_PARAMETERS) {
  return band_indices(row, col, INT64_MIN, offset, SCONCE_FACTORY_ARGUMENTS);
}

Tensor triu_indices(int64_t row, int64_t col, int64_t offset, SCONCE_FACTORY_PARAMETERS) {
  return band_indices(row, col, offset, INT64_MAX, SCONCE_FACTORY_ARGUMENTS);
}

}  // namespace at::inline sconce::native
