#include <ATen/core/Tensor.h>

namespace at::inline sconce {

Tensor& Tensor::operator=(detail::TensorAtSite source) && {
  return copy_(source.tensor, false, source.site);
}

Tensor& Tensor::operator=(detail::ScalarAtSite value) && { return fill_(value.scalar, value.site); }

Tensor Tensor::operator[](detail::ScalarAtSite index) const {
  TORCH_CHECK_INDEX(index.scalar.isIntegral(false), "an index must be an integer, not ",
                    index.scalar);
  return select(0, index.scalar.toLong(), index.site);
}

Tensor Tensor::operator[](detail::TensorAtSite index) const {
  TORCH_CHECK_INDEX(index.tensor.dim() == 0, "[] takes a tensor of no dimensions, not of sizes ",
                    index.tensor.sizes(), "; use index()");
  return (*this)[detail::ScalarAtSite(index.tensor.item(index.site), index.site)];
}

}  // namespace at::inline sconce

namespace at::detail::inline sconce {

Tensor wrap_number(const Scalar& number) {
  if (number.exceeds_int64()) return wrap_number(number.toDouble());
  auto impl =
      make_intrusive<TensorImpl>(*GetCPUAllocator(), number.type(), IntArrayRef(), IntArrayRef());
  c10::detail::visit_dtype(number.type(),
                           [&]<class T>() { *static_cast<T*>(impl->raw_data()) = number.to<T>(); });
  impl->set_wrapped_number(true);
  return Tensor(std::move(impl));
}

}  // namespace at::detail::inline sconce
