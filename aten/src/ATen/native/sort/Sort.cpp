#include <ATen/NativeFunctions.h>
#include <ATen/native/common/Allocate.h>
#include <ATen/native/common/Backend.h>
#include <ATen/native/reduce/ReductionShape.h>
#include <ATen/native/sort/SortProblem.h>

#include <algorithm>

namespace at::inline sconce::native {
namespace {

/// Contiguous results. `dim` is wrapped already.
std::tuple<Tensor, Tensor> first_in_order(const Tensor& self, int64_t dim, int64_t keep,
                                          bool descending) {
  DimVector sizes(self.sizes().begin(), self.sizes().end());
  if (!sizes.empty()) sizes[dim] = keep;
  Tensor values = allocate(sizes, self.scalar_type(), self.device());
  Tensor indices = allocate(sizes, kLong, self.device());
  if (values.numel() > 0) {
    const Tensor input = self.contiguous();
    execute(self.device(),
            SortProblem{self.scalar_type(), raw_data(input), raw_data(values),
                        static_cast<int64_t*>(raw_data(indices)), lines_of(self.sizes(), dim),
                        sizes.empty() ? 1 : keep, descending});
  }
  return {std::move(values), std::move(indices)};
}

}  // namespace

std::tuple<Tensor, Tensor> topk(const Tensor& self, int64_t k, int64_t dim, bool largest,
                                bool /*sorted*/) {
  dim = maybe_wrap_dim(dim, self.dim());
  const int64_t length = lines_of(self.sizes(), dim).length;
  TORCH_CHECK(k >= 0 && k <= length, "k is ", k, ", but dimension ", dim, " of a tensor of sizes ",
              self.sizes(), " has ", length, " elements");
  TORCH_CHECK(self.scalar_type() != kBool, "does not take a Bool tensor");
  return first_in_order(self, dim, k, largest);
}

std::tuple<Tensor, Tensor> sort(const Tensor& self, int64_t dim, bool descending) {
  dim = maybe_wrap_dim(dim, self.dim());
  const int64_t length = lines_of(self.sizes(), dim).length;
  if (self.is_contiguous() || !self.is_non_overlapping_and_dense()) {
    return first_in_order(self, dim, length, descending);
  }
  // The results keep a dense input's layout, so sort the view of it that is contiguous.
  DimVector order(self.dim());
  for (int64_t d = 0; d < self.dim(); ++d) order[d] = d;
  std::sort(order.begin(), order.end(),
            [&](int64_t a, int64_t b) { return self.stride(a) > self.stride(b); });
  const auto [values, indices] = first_in_order(
      self.permute(order), std::find(order.begin(), order.end(), dim) - order.begin(), length,
      descending);
  return {values.as_strided(self.sizes(), self.strides()),
          indices.as_strided(self.sizes(), self.strides())};
}

std::tuple<Tensor, Tensor> sort(const Tensor& self, std::optional<bool> /*stable*/, int64_t dim,
                                bool descending) {
  return native::sort(self, dim, descending);
}

Tensor argsort(const Tensor& self, int64_t dim, bool descending) {
  return std::get<1>(native::sort(self, dim, descending));
}

Tensor argsort(const Tensor& self, bool /*stable*/, int64_t dim, bool descending) {
  return native::argsort(self, dim, descending);
}

}  // namespace at::inline sconce::native
