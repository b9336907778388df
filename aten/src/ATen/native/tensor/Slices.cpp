// Views of a part of one dimension.
#include <ATen/NativeFunctions.h>
#include <ATen/native/common/Allocate.h>
#include <ATen/native/common/ArgumentChecks.h>

namespace at::inline sconce::native {
namespace {

Tensor part(const Tensor& self, int64_t dim, int64_t start, int64_t length, int64_t step = 1) {
  DimVector sizes(self.sizes());
  DimVector strides(self.strides());
  const int64_t offset = self.storage_offset() + start * strides[dim];
  sizes[dim] = length;
  // A huge step leaves one element at most, whose stride does not matter.
  if (__builtin_mul_overflow(strides[dim], step, &strides[dim])) strides[dim] = 1;
  return make_view(self, sizes, strides, offset);
}

int64_t dimension_to_split(const Tensor& self, int64_t dim) {
  check_has_dimensions(self);
  return maybe_wrap_dim(dim, self.dim());
}

}  // namespace

Tensor slice(const Tensor& self, int64_t dim, std::optional<int64_t> start,
             std::optional<int64_t> end, int64_t step) {
  dim = maybe_wrap_dim(dim, self.dim(), false);
  TORCH_CHECK(step > 0, "the step must be positive, not ", step);
  const int64_t size = self.sizes()[dim];
  const auto clip = [&](int64_t index) {
    return std::clamp<int64_t>(index < 0 ? index + size : index, 0, size);
  };
  const int64_t first = clip(start.value_or(0));
  const int64_t span = clip(end.value_or(size)) - first;
  return part(self, dim, first, span > 0 ? (span - 1) / step + 1 : 0, step);
}

Tensor narrow(const Tensor& self, int64_t dim, int64_t start, int64_t length) {
  TORCH_CHECK(length >= 0, "the length cannot be negative, but is ", length);
  dim = dimension_to_split(self, dim);
  const int64_t size = self.sizes()[dim];
  TORCH_CHECK_INDEX(start >= -size && start <= size, "start ", start,
                    " is out of range for dimension ", dim, " of sizes ", self.sizes());
  if (start < 0) start += size;
  TORCH_CHECK(length <= size - start, length, " elements from ", start, " run past dimension ", dim,
              " of sizes ", self.sizes());
  return part(self, dim, start, length);
}

Tensor narrow(const Tensor& self, int64_t dim, const Tensor& start, int64_t length) {
  TORCH_CHECK(start.dim() == 0 && isIntegralType(start.scalar_type(), false),
              "start must be an integer of no dimensions, not ", start.scalar_type(),
              start.sizes());
  return native::narrow(self, dim, start.item<int64_t>(), length);
}

Tensor select(const Tensor& self, int64_t dim, int64_t index) {
  dim = maybe_wrap_dim(dim, self.dim(), false);
  const int64_t size = self.sizes()[dim];
  TORCH_CHECK_INDEX(index >= -size && index < size, "index ", index,
                    " is out of range for dimension ", dim, " of sizes ", self.sizes());
  DimVector sizes(self.sizes());
  DimVector strides(self.strides());
  const int64_t offset = self.storage_offset() + (index < 0 ? index + size : index) * strides[dim];
  sizes.erase(sizes.begin() + dim);
  strides.erase(strides.begin() + dim);
  return make_view(self, sizes, strides, offset);
}

std::vector<Tensor> unbind(const Tensor& self, int64_t dim) {
  std::vector<Tensor> parts(self.size(dim));
  for (int64_t i = 0; i < self.size(dim); ++i) parts[i] = native::select(self, dim, i);
  return parts;
}

std::vector<Tensor> split_with_sizes(const Tensor& self, IntArrayRef split_sizes, int64_t dim) {
  dim = dimension_to_split(self, dim);
  std::vector<Tensor> parts;
  int64_t left = self.sizes()[dim];
  for (const int64_t length : split_sizes) {
    if (length < 0 || length > left) break;
    parts.push_back(part(self, dim, self.sizes()[dim] - left, length));
    left -= length;
  }
  TORCH_CHECK(left == 0 && parts.size() == split_sizes.size(), "lengths ", split_sizes,
              " do not make up dimension ", dim, " of sizes ", self.sizes());
  return parts;
}

std::vector<Tensor> split(const Tensor& self, IntArrayRef split_size, int64_t dim) {
  return native::split_with_sizes(self, split_size, dim);
}

std::vector<Tensor> split(const Tensor& self, int64_t split_size, int64_t dim) {
  dim = dimension_to_split(self, dim);
  const int64_t size = self.sizes()[dim];
  TORCH_CHECK(split_size > 0 || (split_size == 0 && size == 0), "dimension ", dim, " of sizes ",
              self.sizes(), " cannot be split into parts of ", split_size);
  std::vector<Tensor> parts;
  for (int64_t start = 0; start < size || parts.empty(); start += parts.back().sizes()[dim]) {
    parts.push_back(part(self, dim, start, std::min(split_size, size - start)));
  }
  return parts;
}

std::vector<Tensor> chunk(const Tensor& self, int64_t chunks, int64_t dim) {
  TORCH_CHECK(chunks > 0, "the number of chunks must be positive, not ", chunks);
  const int64_t size = self.sizes()[dimension_to_split(self, dim)];
  if (size == 0) return native::split_with_sizes(self, DimVector(chunks), dim);
  return native::split(self, (size - 1) / chunks + 1, dim);
}

std::vector<Tensor> tensor_split(const Tensor& self, int64_t sections, int64_t dim) {
  const int64_t size = self.sizes()[dimension_to_split(self, dim)];
  TORCH_CHECK(sections > 0, "the number of sections must be positive, not ", sections);
  std::vector<int64_t> lengths(sections, size / sections);
  std::fill_n(lengths.begin(), size % sections, size / sections + 1);
  return native::split_with_sizes(self, lengths, dim);
}

std::vector<Tensor> tensor_split(const Tensor& self, IntArrayRef indices, int64_t dim) {
  dim = dimension_to_split(self, dim);
  std::vector<Tensor> parts;
  parts.reserve(indices.size() + 1);
  int64_t start = 0;
  for (const int64_t end : indices)
    parts.push_back(native::slice(self, dim, std::exchange(start, end), end, 1));
  parts.push_back(native::slice(self, dim, start, std::nullopt, 1));
  return parts;
}

std::vector<Tensor> tensor_split(const Tensor& self, const Tensor& tensor_indices_or_sections,
                                 int64_t dim) {
  const Tensor& cuts = tensor_indices_or_sections;
  TORCH_CHECK(cuts.is_cpu() && cuts.scalar_type() == kLong && cuts.dim() <= 1,
              "expected a Long number or vector on the CPU, not ", cuts.scalar_type(), cuts.sizes(),
              " on ", cuts.device());
  if (cuts.dim() == 0) return native::tensor_split(self, cuts.item<int64_t>(), dim);
  const Tensor indices = cuts.contiguous();
  return native::tensor_split(self, IntArrayRef(indices.const_data_ptr<int64_t>(), indices.numel()),
                              dim);
}

// These differ from the safe ones only for autograd.
std::vector<Tensor> unsafe_chunk(const Tensor& self, int64_t chunks, int64_t dim) {
  return native::chunk(self, chunks, dim);
}

std::vector<Tensor> unsafe_split(const Tensor& self, int64_t split_size, int64_t dim) {
  return native::split(self, split_size, dim);
}

std::vector<Tensor> unsafe_split_with_sizes(const Tensor& self, IntArrayRef split_sizes,
                                            int64_t dim) {
  return native::split_with_sizes(self, split_sizes, dim);
}

}  // namespace at::inline sconce::native
