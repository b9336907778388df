#include <ATen/Functions.h>
#include <ATen/NativeFunctions.h>
#include <ATen/native/common/ArgumentChecks.h>
#include <ATen/native/index/IndexProblem.h>

namespace at::inline sconce::native {
namespace {

// The tensor whose slices are repeated, and the dimension along which they lie.
std::pair<Tensor, int64_t> slices_to_repeat(const Tensor& self, std::optional<int64_t> dim) {
  if (!dim) return {self.reshape({-1}), 0};
  TORCH_CHECK_INDEX(self.dim() != 0, "a 0-dimensional tensor has no dimension ", *dim);
  return {self, maybe_wrap_dim(*dim, self.dim())};
}

}  // namespace

Tensor repeat_interleave(const Tensor& repeats, std::optional<int64_t> output_size) {
  TORCH_CHECK(repeats.dim() == 1, "the repeats must be a vector, not of sizes ", repeats.sizes());
  TORCH_CHECK(repeats.scalar_type() == kLong || repeats.scalar_type() == kInt,
              "the repeats must be Long or Int, not ", repeats.scalar_type());
  if (repeats.numel() == 0) return repeats.new_empty({0});
  TORCH_CHECK(output_size.value_or(0) >= 0, "output_size is negative: ", *output_size);
  TORCH_CHECK_NOT_IMPLEMENTED(output_size || !repeats.is_meta(),
                              "a Meta tensor has no repeats to add up, so give output_size");
  check_range(repeats, INT64_MAX / repeats.numel(), IndexUnit::Repeats);  // so that the sum fits
  const Tensor ends = repeats.cumsum(0, kLong);
  const Tensor total = ends.select(0, -1);
  if (output_size) check_range(total - *output_size, 1, IndexUnit::Surplus);
  const Tensor positions =
      at::arange(output_size ? *output_size : total.item<int64_t>(), ends.options());
  // Without the last end, every result is a valid index even if a check has failed.
  return at::searchsorted(ends.slice(0, 0, -1), positions, repeats.scalar_type() == kInt, true);
}

Tensor repeat_interleave(const Tensor& self, const Tensor& repeats, std::optional<int64_t> dim,
                         std::optional<int64_t> output_size) {
  common_device({&self, &repeats});
  TORCH_CHECK(repeats.dim() <= 1, "the repeats must be a vector, not of sizes ", repeats.sizes());
  const auto [slices, along] = slices_to_repeat(self, dim);
  const int64_t count = slices.size(along);
  TORCH_CHECK(repeats.numel() == 1 || repeats.numel() == count, repeats.numel(),
              " repeats do not fit the ", count, " slices of a tensor of sizes ", self.sizes());
  return slices.index_select(along,
                             native::repeat_interleave(repeats.expand({count}), output_size));
}

Tensor repeat_interleave(const Tensor& self, int64_t repeats, std::optional<int64_t> dim,
                         std::optional<int64_t> output_size) {
  const auto [slices, along] = slices_to_repeat(self, dim);
  int64_t total = 0;
  TORCH_CHECK(repeats >= 0 && !__builtin_mul_overflow(slices.size(along), repeats, &total),
              "cannot repeat ", repeats, " times");
  TORCH_CHECK(output_size.value_or(total) == total, "the repeats add up to ", total,
              ", but output_size is ", *output_size);
  const Tensor once = slices.unsqueeze(along + 1);
  DimVector sizes(once.sizes());
  sizes[along + 1] = repeats;
  return once.expand(sizes).clone(MemoryFormat::Contiguous).flatten(along, along + 1);
}

}  // namespace at::inline sconce::native
