#pragma once

#include <ATen/core/Tensor.h>
#include <c10/core/detail/TicketFlow.h>

namespace at::inline sconce::native {

/// A new tensor with unset contents, made without a trip through the dispatcher.
Tensor allocate(IntArrayRef sizes, IntArrayRef strides, ScalarType dtype, Device device);
Tensor allocate(IntArrayRef sizes, ScalarType dtype, Device device,
                MemoryFormat format = MemoryFormat::Contiguous);

/// The same with the sizes and strides of `model`, which must be dense.
Tensor allocate_like(const Tensor& model, ScalarType dtype, Device device);

/// For an op that may launch nothing: refuses memory that a graph unknown to Sconce would keep
/// using.
Tensor check_stream_of(Tensor made);

/// The strides of a copy of `model`. Preserve keeps the order of its dimensions, without gaps.
DimVector strides_like(const Tensor& model, MemoryFormat format = MemoryFormat::Preserve);

/// The strides of a dense tensor whose dimensions run in `order`, fastest first.
DimVector strides_in_order(IntArrayRef sizes, IntArrayRef order);

/// Another view of the storage of `base`. Throws unless it lies inside that storage.
Tensor make_view(const Tensor& base, IntArrayRef sizes, IntArrayRef strides, int64_t offset);

/// Gives `tensor` this layout, growing its storage if need be and keeping the old bytes.
void resize(const Tensor& tensor, IntArrayRef sizes, IntArrayRef strides);

/// Resizes an out= argument unless it has these sizes, warning if it held elements. The default
/// strides are contiguous.
void resize_output(const Tensor& out, IntArrayRef sizes, OptionalIntArrayRef strides = {});

/// The first element, without the checks of Tensor::data_ptr(). Null if empty or on Meta.
inline void* raw_data(const Tensor& tensor) { return tensor.unsafeGetTensorImpl()->raw_data(); }

/// As c10::detail::begin_write. The storage for LaunchConfig::withheld, or null if the write may go
/// ahead as it is. On the CPU, where nothing is pending, it throws instead.
inline StorageImpl* begin_write(const Tensor& target,
                                c10::detail::CanFail can_fail = c10::detail::CanFail::No) {
  const TensorImpl& impl = *target.unsafeGetTensorImpl();
  const bool on_gpu = target.is_cuda();
  if (!c10::detail::begin_write(impl, on_gpu ? can_fail : c10::detail::CanFail::No)) return nullptr;
  if (on_gpu) return impl.storage().unsafeGetStorageImpl();
  c10::detail::throw_if_withheld(impl);
  return nullptr;
}

/// The tensor that an optional argument holds, or null. An undefined one counts as none.
inline const Tensor* given(const std::optional<Tensor>& tensor) {
  return tensor && tensor->defined() ? &*tensor : nullptr;
}

}  // namespace at::inline sconce::native
