#include <ATen/Functions.h>
#include <ATen/NativeFunctions.h>

namespace at::inline sconce::native {

Tensor max_unpool2d(const Tensor& self, const Tensor& indices, IntArrayRef output_size) {
  TORCH_CHECK((self.dim() == 3 || self.dim() == 4) && indices.sizes() == self.sizes(),
              "expected 3-D or 4-D values and indices of equal sizes, but got ", self.sizes(),
              " and ", indices.sizes());
  TORCH_CHECK(output_size.size() == 2, "expected a height and a width, but got ", output_size);
  DimVector sizes(self.sizes().slice(0, self.dim() - 2));
  sizes.append(output_size.begin(), output_size.end());
  Tensor result = self.new_zeros(sizes);
  result.flatten(-2).scatter_(-1, indices.flatten(-2), self.flatten(-2));
  return result;
}

}  // namespace at::inline sconce::native
