#include <ATen/FromData.h>

#include <c10/core/detail/DeviceBackend.h>
#include <c10/core/detail/OpFrame.h>

namespace at::detail::inline sconce {

Tensor from_blob(DataPtr owner, IntArrayRef sizes, OptionalIntArrayRef strides,
                 const TensorOptions& options, CallSite site, bool device_is_known) {
  const c10::detail::OpFrame frame("from_blob", site);
  Device device = options.device();
  if (device.is_cpu()) device = kCPU;
  const ScalarType dtype = options.dtype().toScalarType();
  const auto itemsize = static_cast<int64_t>(elementSize(dtype));
  const DimVector steps = strides ? DimVector(*strides) : c10::detail::strides_for(sizes);
  const size_t bytes = TensorImpl::required_bytes(sizes, steps, 0, itemsize);
  void* const data = owner.get();
  TORCH_CHECK(data != nullptr || bytes == 0 || device.is_meta(), "the data of sizes ", sizes,
              " is a null pointer");
  TORCH_CHECK(reinterpret_cast<uintptr_t>(data) % itemsize == 0, "the address ", data,
              " is not aligned for ", dtype);
  if (!device_is_known) device = c10::detail::locate_memory(data, bytes, device);
  DataPtr placed(data, owner.release_context(), owner.get_deleter(), device);
  return Tensor(
      make_intrusive<TensorImpl>(Storage({}, bytes, std::move(placed)), dtype, sizes, steps, 0));
}

Tensor from_values(const void* values, size_t count, ScalarType dtype, const TensorOptions& options,
                   CallSite site) {
  const Tensor borrowed = from_blob({const_cast<void*>(values), kCPU}, static_cast<int64_t>(count),
                                    std::nullopt, dtype, site, /*device_is_known=*/true);
  return borrowed.to(options, false, true, std::nullopt, site);
}

}  // namespace at::detail::inline sconce
