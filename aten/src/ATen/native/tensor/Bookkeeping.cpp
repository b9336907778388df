// What exported programs ask and assert about sizes, and the traces of autograd in them.
#include <ATen/NativeFunctions.h>

namespace at::inline sconce::native {

int64_t sym_size(const Tensor& self, int64_t dim) { return self.size(dim); }
int64_t sym_stride(const Tensor& self, int64_t dim) { return self.stride(dim); }
int64_t sym_numel(const Tensor& self) { return self.numel(); }
int64_t sym_storage_offset(const Tensor& self) { return self.storage_offset(); }
bool sym_is_contiguous(const Tensor& self, MemoryFormat memory_format) {
  return self.is_contiguous(memory_format);
}

void sym_constrain_range(const Scalar& size, std::optional<int64_t> min,
                         std::optional<int64_t> max) {
  const int64_t value = size.toLong();
  TORCH_CHECK(value >= min.value_or(value), "expected at least ", min.value_or(0), ", not ", value);
  TORCH_CHECK(value <= max.value_or(value), "expected at most ", max.value_or(0), ", not ", value);
}

void sym_constrain_range_for_size(const Scalar& size, std::optional<int64_t> min,
                                  std::optional<int64_t> max) {
  TORCH_CHECK(!max || *max > 2, "the limit of a size must be above 2, not ", max.value_or(0));
  native::sym_constrain_range(size, min.value_or(0), max);
}

void _assert_scalar(const Scalar& self, std::string_view assert_msg) {
  TORCH_CHECK(self.toBool(), assert_msg.empty() ? "an assertion failed" : assert_msg);
}

void _assert_tensor_metadata(const Tensor& a, OptionalIntArrayRef size, OptionalIntArrayRef stride,
                             std::optional<ScalarType> dtype, std::optional<Device> device,
                             std::optional<Layout> /*layout*/) {
  const auto expect = [](const char* what, const auto& wanted, const auto& found) {
    TORCH_CHECK(wanted == found, "expected ", what, ' ', wanted, ", not ", found);
  };
  if (size) expect("sizes", *size, a.sizes());
  if (stride) expect("strides", *stride, a.strides());
  if (dtype) expect("dtype", *dtype, a.scalar_type());
  if (!device) return;
  const bool lacks_index = !device->has_index() || !a.device().has_index();
  if (!lacks_index || device->type() != a.device().type()) expect("device", *device, a.device());
}

Tensor& detach_(Tensor& self) { return self; }
Tensor lift_fresh(const Tensor& self) { return self; }
Tensor lift_fresh_copy(const Tensor& self) { return native::clone(self, MemoryFormat::Contiguous); }

}  // namespace at::inline sconce::native
