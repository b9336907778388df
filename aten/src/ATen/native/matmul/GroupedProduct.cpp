// The products of a mixture of experts.
#include <ATen/Functions.h>
#include <ATen/NativeFunctions.h>
#include <ATen/native/common/Allocate.h>
#include <ATen/native/common/ArgumentChecks.h>
#include <ATen/native/matmul/Product.h>

namespace at::inline sconce::native {

// A 3-D operand has a matrix for each group, and a 2-D one is cut at `offs`. The host reads those,
// since they are the sizes of the products.
Tensor _grouped_mm(const Tensor& self, const Tensor& mat2, const std::optional<Tensor>& offs,
                   const std::optional<Tensor>& bias, std::optional<ScalarType> out_dtype) {
  const Tensor* const ends = given(offs);
  check_factors(self, {&mat2});
  common_device({&self, ends});
  const bool cuts_left = self.dim() == 2;
  const bool cuts_right = mat2.dim() == 2;
  TORCH_CHECK((cuts_left || self.dim() == 3) && (cuts_right || mat2.dim() == 3) &&
                  self.size(-1) == mat2.size(-2),
              "cannot multiply groups of sizes ", self.sizes(), " and ", mat2.sizes());
  TORCH_CHECK(given(bias) == nullptr, "takes no bias yet, as in PyTorch");
  TORCH_CHECK(out_dtype.value_or(self.scalar_type()) == self.scalar_type(),
              "out_dtype must be the operands' ", self.scalar_type());
  TORCH_CHECK((ends != nullptr) == (cuts_left || cuts_right),
              "offs must be given if an operand is 2-D, and only then");
  if (ends == nullptr) return self.bmm(mat2);
  TORCH_CHECK(ends->dim() == 1 && ends->scalar_type() == kInt, "offs must be a vector of Int, not ",
              ends->scalar_type(), ends->sizes());
  const int64_t groups = ends->size(0);
  const bool cuts_sums = cuts_left && cuts_right;
  const Tensor& stacked = cuts_left ? mat2 : self;
  TORCH_CHECK(cuts_sums || stacked.size(0) == groups, "there are ", groups, " offsets for ",
              stacked.size(0), " matrices");

  Tensor result = cuts_sums ? self.new_zeros({groups, self.size(0), mat2.size(1)})
                            : self.new_zeros({self.size(-2), mat2.size(-1)});
  if (result.is_meta()) return result;
  const int64_t length = cuts_sums ? self.size(1) : result.size(cuts_left ? 0 : 1);
  const Tensor on_host = ends->cpu().contiguous();
  for (int64_t group = 0, start = 0; group < groups; ++group) {
    const int64_t end = static_cast<const int32_t*>(raw_data(on_host))[group];
    TORCH_CHECK(end >= start && end <= length, "offs[", group, "] is ", end, ", but must be from ",
                start, " to ", length);
    if (end == start) continue;
    const auto part = [&](const Tensor& whole, int64_t dim) {
      return whole.dim() == 3 ? whole.select(0, group) : whole.slice(dim, start, end);
    };
    Tensor out = part(result, cuts_left ? 0 : 1);
    at::mm_out(out, part(self, cuts_sums ? 1 : 0), part(mat2, cuts_sums ? 0 : 1));
    start = end;
  }
  return result;
}

}  // namespace at::inline sconce::native
