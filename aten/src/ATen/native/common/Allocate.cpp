#include <ATen/native/common/Allocate.h>

#include <ATen/EmptyTensor.h>
#include <ATen/native/common/Geometry.h>
#include <c10/core/DeviceGuard.h>
#include <c10/util/ScopeGuard.h>

#if SCONCE_WITH_CUDA
#include <c10/cuda/CUDAStream.h>
#include <c10/cuda/detail/CUDAFailureHooks.h>
#include <c10/cuda/internal/launch/CUDALaunch.h>
#endif

namespace at::inline sconce {

namespace native {

Tensor allocate(IntArrayRef sizes, IntArrayRef strides, ScalarType dtype, Device device) {
  if (C10_UNLIKELY(device.is_privateuseone())) {
    return _ops::empty_strided::call(sizes, strides, dtype, {}, device, {});
  }
  const DeviceGuard guard(device);
  return Tensor(make_intrusive<TensorImpl>(*GetAllocator(device.type()), dtype, sizes, strides));
}

Tensor allocate(IntArrayRef sizes, ScalarType dtype, Device device, MemoryFormat format) {
  return allocate(sizes, c10::detail::strides_for(sizes, format), dtype, device);
}

Tensor allocate_like(const Tensor& model, ScalarType dtype, Device device) {
  if (C10_UNLIKELY(device.is_privateuseone()))
    return allocate(model.sizes(), model.strides(), dtype, device);
  const DeviceGuard guard(device);
  return Tensor(make_intrusive<TensorImpl>(*GetAllocator(device.type()), dtype,
                                           *model.unsafeGetTensorImpl()));
}

Tensor check_stream_of(Tensor made) {
#if SCONCE_WITH_CUDA
  if (made.is_cuda() && !c10::cuda::current_stream_is_capturing())
    c10::cuda::detail::check_work_on(c10::cuda::getCurrentCUDAStream(made.get_device()));
#endif
  return made;
}

DimVector strides_in_order(IntArrayRef sizes, IntArrayRef order) {
  DimVector strides(sizes.size());
  uint64_t stride = 1;  // may wrap: the tensor refuses such sizes itself
  for (const int64_t dim : order) {
    strides[dim] = static_cast<int64_t>(stride);
    stride *= std::max<int64_t>(sizes[dim], 1);
  }
  return strides;
}

DimVector strides_like(const Tensor& model, MemoryFormat format) {
  if (format != MemoryFormat::Preserve) return c10::detail::strides_for(model.sizes(), format);
  if (model.is_non_overlapping_and_dense()) return DimVector(model.strides());
  Geometry geometry(model.sizes(), 1);
  geometry.set_strides(0, model.sizes(), model.strides());
  return strides_in_order(model.sizes(), geometry.memory_order());
}

Tensor make_view(const Tensor& base, IntArrayRef sizes, IntArrayRef strides, int64_t offset) {
  return Tensor(
      make_intrusive<TensorImpl>(base.storage(), base.scalar_type(), sizes, strides, offset));
}

void resize(const Tensor& tensor, IntArrayRef sizes, IntArrayRef strides) {
  const int64_t offset = tensor.storage_offset();
  const size_t bytes = TensorImpl::required_bytes(sizes, strides, offset, tensor.element_size());
  StorageImpl& storage = *tensor.storage().unsafeGetStorageImpl();
  if (bytes > storage.nbytes()) {
    TORCH_CHECK(storage.resizable(), "sizes ", sizes, " do not fit in ", storage.nbytes(),
                " bytes of memory that the tensor does not own");
    const DeviceGuard guard(tensor.device());
    const auto total = static_cast<int64_t>(bytes);
    const auto kept = static_cast<int64_t>(storage.nbytes());
    const Tensor larger(make_intrusive<TensorImpl>(*storage.allocator(), kByte, total, 1));
    if (kept > 0) {
      // Under a storage of its own, so that the op does not inherit the old data's failures.
      const Tensor old(make_intrusive<TensorImpl>(*storage.allocator(), kByte, 0, 1));
      const auto lend = [&] { storage.swap_data(*old.storage().unsafeGetStorageImpl()); };
      lend();
      const auto take_back = c10::make_scope_exit(lend);
      make_view(larger, kept, 1, 0).copy_(make_view(old, kept, 1, 0));
    }
    storage.swap_data(*larger.storage().unsafeGetStorageImpl());
  }
  tensor.unsafeGetTensorImpl()->set_sizes_and_strides(sizes, strides, offset);
}

void resize_output(const Tensor& out, IntArrayRef sizes, OptionalIntArrayRef strides) {
  if (out.sizes() == sizes) return;
  if (out.numel() != 0) {
    TORCH_WARN("an out= tensor of sizes ", out.sizes(), " was resized to ", sizes);
  }
  resize(out, sizes, strides ? DimVector(*strides) : c10::detail::strides_for(sizes));
}

}  // namespace native

}  // namespace at::inline sconce

namespace at::detail::inline sconce {

TensorBase empty_strided_generic(IntArrayRef sizes, IntArrayRef strides, Allocator* allocator,
                                 DispatchKeySet /*keys*/, ScalarType dtype) {
  return TensorBase(make_intrusive<TensorImpl>(*allocator, dtype, sizes, strides));
}

TensorBase empty_generic(IntArrayRef sizes, Allocator* allocator, DispatchKeySet keys,
                         ScalarType dtype, std::optional<MemoryFormat> format) {
  const DimVector strides =
      c10::detail::strides_for(sizes, format.value_or(MemoryFormat::Contiguous));
  return empty_strided_generic(sizes, strides, allocator, keys, dtype);
}

}  // namespace at::detail::inline sconce
