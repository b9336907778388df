// Ops that find distinct values, or count them.

#include <ATen/Functions.h>
#include <ATen/NativeFunctions.h>
#include <ATen/native/common/Allocate.h>
#include <ATen/native/common/ArgumentChecks.h>

namespace at::inline sconce::native {
namespace {

using Distinct = std::tuple<Tensor, Tensor, Tensor>;

// Along dimension 0, whether each element differs from the one before. A NaN always does.
Tensor differs_from_previous(const Tensor& lines) {
  Tensor differs = lines.new_ones(lines.sizes(), kBool);
  Tensor rest = differs.slice(0, 1);
  at::ne_out(rest, lines.slice(0, 1), lines.slice(0, 0, -1));
  return differs;
}

// Merges equal neighbours along dimension 0. If `order` is defined, it says where each slice stood
// before they were sorted. What is not asked for is empty.
Distinct merge_neighbours(const Tensor& slices, const Tensor& order, bool with_inverse,
                          bool with_counts) {
  const int64_t count = slices.size(0);
  Tensor inverse = slices.new_empty({0}, kLong);
  Tensor counts = slices.new_empty({0}, kLong);
  if (count == 0) return {slices.clone(), inverse, counts};
  Tensor is_first = differs_from_previous(slices);
  if (slices.dim() > 1) is_first = is_first.view({count, -1}).any(1);
  const Tensor firsts = is_first.nonzero().select(1, 0);
  if (with_inverse) {
    inverse = is_first.cumsum(0).sub_(1);
    if (order.defined()) inverse = at::empty_like(inverse).scatter_(0, order, inverse);
  }
  if (with_counts) counts = at::cat({firsts.slice(0, 1), firsts.new_full({1}, count)}) - firsts;
  return {slices.index_select(0, firsts), inverse, counts};
}

Distinct distinct_elements(const Tensor& self, bool sorts, bool with_inverse, bool with_counts) {
  const Tensor flat = self.reshape({-1});
  const auto [line, order] = sorts ? flat.sort() : std::tuple(flat, Tensor());
  auto [values, inverse, counts] = merge_neighbours(line, order, with_inverse, with_counts);
  return {values, with_inverse ? inverse.view(self.sizes()) : inverse, counts};
}

// The order of a matrix's rows, as of words. Each round replaces two columns by one of their ranks.
Tensor order_of_rows(Tensor rows) {
  const int64_t count = rows.size(0);
  TORCH_CHECK(count <= INT32_MAX, "cannot order as many as ", count, " slices");
  while (rows.size(1) > 1) {
    const auto [sorted, order] = rows.sort(0);
    const Tensor ranks =
        at::empty_like(order).scatter_(0, order, differs_from_previous(sorted).cumsum(0));
    const Tensor seconds = ranks.slice(1, 1, std::nullopt, 2);
    rows = ranks.slice(1, 0, std::nullopt, 2) * (count + 1);
    rows.slice(1, 0, seconds.size(1)).add_(seconds);
  }
  return rows.select(1, 0).argsort();
}

Distinct distinct_slices(const Tensor& self, int64_t dim, bool sorts) {
  TORCH_CHECK_INDEX(self.dim() != 0, "a 0-dimensional tensor has no dimension ", dim);
  dim = maybe_wrap_dim(dim, self.dim());
  DimVector to_front{dim};
  DimVector back;
  for (int64_t d = 0; d < self.dim(); ++d) {
    back.push_back(d == dim ? 0 : std::ssize(to_front));
    if (d == dim) continue;
    to_front.push_back(d);
    TORCH_CHECK(self.size(d) != 0, "the slices along dimension ", dim, " of a tensor of sizes ",
                self.sizes(), " are empty");
  }
  Tensor slices = self.permute(to_front);
  Tensor order;
  if (sorts && self.numel() != 0) {
    order = order_of_rows(slices.reshape({self.size(dim), -1}));
    slices = slices.index_select(0, order);
  }
  const auto [values, inverse, counts] = merge_neighbours(slices, order, true, true);
  return {values.permute(back), inverse, counts};
}

}  // namespace

// As in PyTorch, the results are sorted even if they need not be.
Distinct _unique2(const Tensor& self, bool /*sorted*/, bool return_inverse, bool return_counts) {
  return distinct_elements(self, true, return_inverse, return_counts);
}

std::tuple<Tensor, Tensor> _unique(const Tensor& self, bool /*sorted*/, bool return_inverse) {
  const auto [values, inverse, counts] = distinct_elements(self, true, return_inverse, false);
  return {values, inverse};
}

// Along a dimension, PyTorch gives all three results whatever is asked for.
Distinct unique_dim(const Tensor& self, int64_t dim, bool /*sorted*/, bool /*return_inverse*/,
                    bool /*return_counts*/) {
  return distinct_slices(self, dim, true);
}

Distinct unique_consecutive(const Tensor& self, bool return_inverse, bool return_counts,
                            std::optional<int64_t> dim) {
  if (dim && (*dim != 0 || self.dim() != 1)) return distinct_slices(self, *dim, false);
  return distinct_elements(self, false, return_inverse, return_counts);
}

Tensor bincount(const Tensor& self, const std::optional<Tensor>& weights, int64_t minlength) {
  const Tensor* const terms = given(weights);
  common_device({&self, terms});
  TORCH_CHECK_NOT_IMPLEMENTED(isIntegralType(self.scalar_type(), false), "counts integers, not ",
                              self.scalar_type());
  TORCH_CHECK(minlength >= 0, "minlength is negative: ", minlength);
  TORCH_CHECK(self.dim() == 1, "the input must be a vector, not of sizes ", self.sizes());
  if (self.numel() == 0) return self.new_zeros({minlength}, kLong);
  TORCH_CHECK(terms == nullptr || terms->sizes() == self.sizes(), "weights of sizes ",
              terms->sizes(), " do not fit an input of sizes ", self.sizes());
  TORCH_CHECK_NOT_IMPLEMENTED(!self.is_meta(),
                              "the result's size depends on data, which a Meta tensor lacks");
  const Tensor bins = self.scalar_type() == kInt ? self : self.to(kLong);
  const Tensor extremes = at::stack({bins.min(), bins.max()}).cpu();
  const auto smallest = extremes.select(0, 0).item<int64_t>();
  const auto largest = extremes.select(0, 1).item<int64_t>();
  TORCH_CHECK(smallest >= 0, "cannot count the negative value ", smallest);
  TORCH_CHECK(largest != INT64_MAX, "the value ", largest, " is too large to count");
  const int64_t size = std::max(largest + 1, minlength);
  if (terms == nullptr) return self.new_zeros({size}, kLong).scatter_(0, bins, 1, "add");
  const ScalarType dtype = terms->scalar_type() == kFloat ? kFloat : kDouble;
  return self.new_zeros({size}, dtype).scatter_add_(0, bins, terms->to(dtype));
}

}  // namespace at::inline sconce::native
