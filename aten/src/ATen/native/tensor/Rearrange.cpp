// Ops that copy elements to new places.
#include <ATen/NativeFunctions.h>
#include <ATen/native/common/Allocate.h>
#include <ATen/native/common/ArgumentChecks.h>
#include <ATen/native/elementwise/Elementwise.h>

namespace at::inline sconce::native {
namespace {

// PyTorch lets a tensor of sizes [0] join tensors of any sizes.
bool is_placeholder(const Tensor& tensor) { return tensor.dim() == 1 && tensor.numel() == 0; }

int64_t checked_sum(int64_t a, int64_t b) {
  int64_t sum = 0;
  TORCH_CHECK(!__builtin_add_overflow(a, b, &sum), "a size of ", a, " + ", b, " overflows 64 bits");
  return sum;
}

Tensor triangle(FunctorId functor, const Tensor& self, int64_t diagonal) {
  TORCH_CHECK(self.dim() >= 2, "expected at least 2 dimensions, but the sizes are ", self.sizes());
  Tensor result = allocate(self.sizes(), self.scalar_type(), self.device());
  const ScalarType dtype = self.scalar_type();
  elementwise(Computation{functor, dtype, compute_type(dtype), dtype}, in_place(result),
              {self, position(self.dim() - 2), position(self.dim() - 1), Scalar(diagonal)});
  return result;
}

}  // namespace

Tensor cat(TensorList tensors, int64_t dim) {
  TORCH_CHECK_VALUE(!tensors.empty(), "there are no tensors to join");
  ScalarType dtype = tensors[0].scalar_type();
  MemoryFormat format = tensors[0].suggest_memory_format();
  for (const Tensor& tensor : tensors) {
    TORCH_CHECK(tensor.dim() > 0, "tensor ", &tensor - tensors.begin(),
                " has no dimension to join along");
    common_device({&tensors[0], &tensor});
    dtype = promoteTypes(dtype, tensor.scalar_type());
    if (tensor.suggest_memory_format() != format) format = MemoryFormat::Contiguous;
  }
  const Tensor* model = std::find_if_not(tensors.begin(), tensors.end(), is_placeholder);
  if (model == tensors.end()) return allocate(0, dtype, tensors[0].device());

  dim = maybe_wrap_dim(dim, model->dim());
  DimVector sizes(model->sizes());
  int64_t total = 0;
  for (const Tensor& tensor : tensors) {
    if (is_placeholder(tensor)) continue;
    if (tensor.dim() == model->dim()) sizes[dim] = tensor.sizes()[dim];
    TORCH_CHECK(tensor.sizes() == IntArrayRef(sizes), "sizes ", model->sizes(), " and ",
                tensor.sizes(), " (tensor ", &tensor - tensors.begin(),
                ") cannot be joined along dimension ", dim);
    total = checked_sum(total, sizes[dim]);
  }
  sizes[dim] = total;
  Tensor result = allocate(sizes, dtype, model->device(), format);
  int64_t offset = 0;
  for (const Tensor& tensor : tensors) {
    if (tensor.numel() == 0) continue;
    make_view(result, tensor.sizes(), result.strides(), offset).copy_(tensor);
    offset += tensor.sizes()[dim] * result.strides()[dim];
  }
  return result;
}

Tensor stack(TensorList tensors, int64_t dim) {
  TORCH_CHECK(!tensors.empty(), "there are no tensors to stack");
  const Tensor& first = tensors[0];
  dim = maybe_wrap_dim(dim, first.dim() + 1);
  std::vector<Tensor> layers;
  for (const Tensor& tensor : tensors) {
    TORCH_CHECK(tensor.sizes() == first.sizes(), "tensor ", layers.size(), " has sizes ",
                tensor.sizes(), ", but the first has ", first.sizes());
    // Joining along an existing dimension, and splitting it after, keeps channels last.
    layers.push_back(dim < first.dim() ? tensor : native::unsqueeze(tensor, dim));
  }
  DimVector sizes(first.sizes());
  sizes.insert(sizes.begin() + dim, static_cast<int64_t>(tensors.size()));
  return native::view(native::cat(layers, dim), sizes);
}

Tensor repeat(const Tensor& self, IntArrayRef repeats) {
  TORCH_CHECK(repeats.size() >= self.sizes().size(), "sizes ", self.sizes(),
              " need more repeats than ", repeats);
  DimVector pairs;
  DimVector strides;
  DimVector sizes;
  for (auto dim = self.dim() - static_cast<int64_t>(repeats.size());
       const int64_t count : repeats) {
    const int64_t size = dim >= 0 ? self.sizes()[dim] : 1;
    TORCH_CHECK(count >= 0 && !__builtin_mul_overflow(count, size, &sizes.emplace_back()), "sizes ",
                self.sizes(), " cannot be repeated ", repeats, " times");
    pairs.push_back(count);
    strides.push_back(0);
    pairs.push_back(size);
    strides.push_back(dim >= 0 ? self.strides()[dim] : 0);
    ++dim;
  }
  return make_view(self, pairs, strides, self.storage_offset())
      .clone(MemoryFormat::Contiguous)
      .view(sizes);
}

Tensor constant_pad_nd(const Tensor& self, IntArrayRef pad, const Scalar& value) {
  TORCH_CHECK(pad.size() % 2 == 0 && pad.size() / 2 <= self.sizes().size(), "padding ", pad,
              " must be pairs, at most one for each dimension of ", self.sizes());
  // Negative padding crops.
  Tensor kept = self;
  DimVector sizes(self.sizes());
  for (size_t i = 0; i < pad.size(); ++i) {
    const int64_t dim = self.dim() - 1 - static_cast<int64_t>(i / 2);
    sizes[dim] = checked_sum(sizes[dim], pad[i]);
    TORCH_CHECK(pad[i] >= -kept.sizes()[dim], "padding ", pad, " crops more than sizes ",
                self.sizes(), " hold");
    if (pad[i] < 0)
      kept = native::narrow(kept, dim, i % 2 == 0 ? -pad[i] : 0, kept.sizes()[dim] + pad[i]);
  }
  if (std::all_of(pad.begin(), pad.end(), [](int64_t width) { return width <= 0; }))
    return kept.clone();

  Tensor result = allocate(sizes, self.scalar_type(), self.device(), self.suggest_memory_format());
  result.fill_(value);
  int64_t offset = 0;
  for (size_t i = 0; i < pad.size(); i += 2) {
    offset += std::max<int64_t>(pad[i], 0) * result.strides()[sizes.size() - 1 - i / 2];
  }
  make_view(result, kept.sizes(), result.strides(), offset).copy_(kept);
  return result;
}

Tensor flip(const Tensor& self, IntArrayRef dims) {
  return convert(reversed(self, dimension_mask(dims, self.dim())), self.scalar_type());
}

Tensor tril(const Tensor& self, int64_t diagonal) {
  return triangle(FunctorId::Tril, self, diagonal);
}

Tensor triu(const Tensor& self, int64_t diagonal) {
  return triangle(FunctorId::Triu, self, diagonal);
}

}  // namespace at::inline sconce::native
