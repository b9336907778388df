#include <ATen/Functions.h>
#include <ATen/NativeFunctions.h>
#include <ATen/native/common/Allocate.h>
#include <ATen/native/common/ArgumentChecks.h>

namespace at::inline sconce::native {

Tensor bilinear(const Tensor& input1, const Tensor& input2, const Tensor& weight,
                const std::optional<Tensor>& bias) {
  const int64_t last = input1.dim() - 1;
  TORCH_CHECK(last >= 0 && input2.dim() == input1.dim() && weight.dim() == 3 &&
                  input1.sizes().slice(0, last) == input2.sizes().slice(0, last) &&
                  input1.size(last) == weight.size(1) && input2.size(last) == weight.size(2),
              "inputs of sizes ", input1.sizes(), " and ", input2.sizes(),
              " do not suit a weight of sizes ", weight.sizes());
  const Tensor* const addend = given(bias);
  TORCH_CHECK(addend == nullptr || addend->sizes() == weight.sizes().slice(0, 1),
              "a bias of sizes ", addend->sizes(), " does not suit a weight of sizes ",
              weight.sizes());
  Tensor result = at::einsum("...i,oij,...j->...o", {input1, weight, input2});
  return addend != nullptr ? result.add(*addend) : result;
}

Tensor _trilinear(const Tensor& i1, const Tensor& i2, const Tensor& i3, IntArrayRef expand1,
                  IntArrayRef expand2, IntArrayRef expand3, IntArrayRef sumdim,
                  int64_t /*unroll_dim*/) {
  const int64_t rank = i1.dim() + std::ssize(expand1);
  TORCH_CHECK(rank <= 26, "cannot multiply in as many as ", rank, " dimensions");
  const auto letters_without = [&](IntArrayRef dims) {
    const uint64_t absent = dimension_mask(dims, rank);
    std::string letters;
    for (int64_t dim = 0; dim < rank; ++dim) {
      if ((absent >> dim & 1) == 0) letters += static_cast<char>('a' + dim);
    }
    return letters;
  };
  return at::einsum(str(letters_without(expand1), ',', letters_without(expand2), ',',
                        letters_without(expand3), "->", letters_without(sumdim)),
                    {i1, i2, i3});
}

}  // namespace at::inline sconce::native
