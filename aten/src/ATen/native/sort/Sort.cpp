#include <ATen/Functions.h>
#include <ATen/NativeFunctions.h>
#include <ATen/native/common/Allocate.h>
#include <ATen/native/common/Backend.h>
#include <ATen/native/reduce/ReductionShape.h>
#include <ATen/native/sort/SortProblem.h>

#include <algorithm>
#include <cmath>

namespace at::inline sconce::native {
namespace {

/// Contiguous results. `dim` is wrapped already.
std::tuple<Tensor, Tensor> first_in_order(const Tensor& self, int64_t dim, int64_t keep,
                                          bool descending, bool needs_only_last = false) {
  DimVector sizes(self.sizes().begin(), self.sizes().end());
  if (!sizes.empty()) sizes[dim] = keep;
  Tensor values = allocate(sizes, self.scalar_type(), self.device());
  Tensor indices = allocate(sizes, kLong, self.device());
  if (values.numel() > 0) {
    const Tensor input = self.contiguous();
    execute(self.device(),
            SortProblem{self.scalar_type(), raw_data(input), raw_data(values),
                        static_cast<int64_t*>(raw_data(indices)), lines_of(self.sizes(), dim),
                        sizes.empty() ? 1 : keep, descending, needs_only_last});
  }
  return {std::move(values), std::move(indices)};
}

/// The length of the lines that one element is to be picked from.
int64_t check_pickable(const Tensor& self, int64_t dim) {
  const int64_t length = lines_of(self.sizes(), dim).length;
  TORCH_CHECK_INDEX(length != 0, "dimension ", dim, " of a tensor of sizes ", self.sizes(),
                    " has no elements");
  TORCH_CHECK_NOT_IMPLEMENTED(self.scalar_type() != kBool, "does not take a Bool tensor");
  return length;
}

/// The k-th smallest of each line, counting from 1.
std::tuple<Tensor, Tensor> kth_in_order(const Tensor& self, int64_t k, int64_t dim, bool keepdim) {
  const auto [values, indices] = first_in_order(self, dim, k, false, true);
  const auto last_of = [&](const Tensor& kept) {
    if (kept.dim() == 0) return kept;
    return (keepdim ? kept.narrow(dim, k - 1, 1) : kept.select(dim, k - 1))
        .clone(MemoryFormat::Contiguous);
  };
  return {last_of(values), last_of(indices)};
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

std::tuple<Tensor, Tensor> kthvalue(const Tensor& self, int64_t k, int64_t dim, bool keepdim) {
  dim = maybe_wrap_dim(dim, self.dim());
  const int64_t length = check_pickable(self, dim);
  TORCH_CHECK(k >= 1 && k <= length, "k is ", k, ", but must be from 1 to ", length,
              " for dimension ", dim, " of a tensor of sizes ", self.sizes());
  return kth_in_order(self, k, dim, keepdim);
}

std::tuple<Tensor, Tensor> median(const Tensor& self, int64_t dim, bool keepdim) {
  dim = maybe_wrap_dim(dim, self.dim());
  auto [values, indices] = kth_in_order(self, (check_pickable(self, dim) + 1) / 2, dim, keepdim);
  if (self.is_floating_point()) {
    // A line's first NaN is its median, as it is its maximum.
    const auto [largest, places] = self.max(dim, keepdim);
    const Tensor has_nan = largest.isnan();
    at::where_out(values, has_nan, largest, values);
    at::where_out(indices, has_nan, places, indices);
  }
  return {std::move(values), std::move(indices)};
}

Tensor median(const Tensor& self) {
  if (self.numel() != 0) return std::get<0>(native::median(self.reshape({-1}), 0, false));
  // What a NaN becomes in PyTorch.
  const ScalarType dtype = self.scalar_type();
  const Scalar lowest = dtype == kLong ? INT64_MIN : dtype == kInt ? INT32_MIN : 0;
  return at::scalar_tensor(self.is_floating_point() ? Scalar(NAN) : lowest, self.options());
}

}  // namespace at::inline sconce::native
