// NumPy's ops for vertical, horizontal and depth axes: dimensions 0, 1 and 2.
#include <ATen/NativeFunctions.h>
#include <ATen/native/common/ArgumentChecks.h>

#include <algorithm>

namespace at::inline sconce::native {
namespace {

std::vector<Tensor> each(TensorList tensors, Tensor (*change)(const Tensor&)) {
  std::vector<Tensor> changed(tensors.size());
  std::ranges::transform(tensors, changed.begin(), change);
  return changed;
}

Tensor as_columns(const Tensor& self) {
  return self.dim() >= 2 ? self : native::unsqueeze(native::atleast_1d(self), 1);
}

int64_t horizontal(const Tensor& self) { return self.dim() == 1 ? 0 : 1; }

std::vector<Tensor> split_evenly(const Tensor& self, int64_t sections, int64_t dim) {
  TORCH_CHECK(sections > 0 && self.size(dim) % sections == 0, "dimension ", dim, " of ",
              self.sizes(), " cannot be split into ", sections, " equal parts");
  return native::tensor_split(self, sections, dim);
}

}  // namespace

Tensor atleast_1d(const Tensor& self) {
  return self.dim() >= 1 ? self : native::unsqueeze(self, 0);
}
Tensor atleast_2d(const Tensor& self) {
  return self.dim() >= 2 ? self : native::unsqueeze(native::atleast_1d(self), 0);
}
Tensor atleast_3d(const Tensor& self) {
  return self.dim() >= 3 ? self : native::unsqueeze(native::atleast_2d(self), 2);
}
std::vector<Tensor> atleast_1d(TensorList tensors) { return each(tensors, native::atleast_1d); }
std::vector<Tensor> atleast_2d(TensorList tensors) { return each(tensors, native::atleast_2d); }
std::vector<Tensor> atleast_3d(TensorList tensors) { return each(tensors, native::atleast_3d); }

Tensor vstack(TensorList tensors) { return native::cat(native::atleast_2d(tensors), 0); }
Tensor hstack(TensorList tensors) {
  const std::vector<Tensor> parts = native::atleast_1d(tensors);
  return native::cat(parts, parts.empty() ? 0 : horizontal(parts[0]));
}
Tensor dstack(TensorList tensors) { return native::cat(native::atleast_3d(tensors), 2); }
Tensor column_stack(TensorList tensors) { return native::cat(each(tensors, as_columns), 1); }

std::vector<Tensor> vsplit(const Tensor& self, int64_t sections) {
  check_has_rows_and_columns(self);
  return split_evenly(self, sections, 0);
}
std::vector<Tensor> vsplit(const Tensor& self, IntArrayRef indices) {
  check_has_rows_and_columns(self);
  return native::tensor_split(self, indices, 0);
}
std::vector<Tensor> hsplit(const Tensor& self, int64_t sections) {
  return split_evenly(self, sections, horizontal(self));
}
std::vector<Tensor> hsplit(const Tensor& self, IntArrayRef indices) {
  return native::tensor_split(self, indices, horizontal(self));
}
std::vector<Tensor> dsplit(const Tensor& self, int64_t sections) {
  return split_evenly(self, sections, 2);
}
std::vector<Tensor> dsplit(const Tensor& self, IntArrayRef indices) {
  return native::tensor_split(self, indices, 2);
}

Tensor flipud(const Tensor& self) {
  check_has_dimensions(self);
  return self.flip(0);
}
Tensor fliplr(const Tensor& self) {
  check_has_rows_and_columns(self);
  return self.flip(1);
}

}  // namespace at::inline sconce::native
