#include <ATen/core/TensorBase.h>

#include <c10/core/detail/DeviceBackend.h>

#if SCONCE_WITH_CUDA
#include <c10/cuda/CUDACachingAllocator.h>
#endif

namespace at::inline sconce {

void TensorBase::release(TensorImpl* impl) noexcept { intrusive_ptr<TensorImpl>::reclaim(impl); }

MemoryFormat TensorBase::suggest_memory_format(bool exact_match) const {
  const MemoryFormat nearest = c10::detail::nearest_format(sizes(), strides());
  return !exact_match || is_contiguous(nearest) ? nearest : MemoryFormat::Contiguous;
}

bool TensorBase::is_pinned() const {
  return is_cpu() && c10::detail::has_cuda_device() &&
         c10::detail::cuda_backend().is_pinned(storage().unsafeGetStorageImpl()->data());
}

void TensorBase::record_stream([[maybe_unused]] Stream stream) const {
  TORCH_CHECK(is_cuda(), "only a CUDA tensor can record a stream, not one on ", device());
#if SCONCE_WITH_CUDA
  cuda::CUDACachingAllocator::recordStream(storage().unsafeGetStorageImpl()->data_ptr(),
                                           cuda::CUDAStream(stream));
#endif
}

void TensorBase::expose() const {
  TORCH_CHECK(defined(), "an undefined tensor has no data");
  c10::detail::expose(*impl_);
}

void TensorBase::check_needs_no_memory() const {
  TORCH_CHECK(numel() == 0 || !(is_cpu() || is_cuda()), "a tensor of sizes ", sizes(), " on ",
              device(), " has no memory; those inside at::fuse are stand-ins");
}

void TensorBase::check_accessor(size_t rank, int64_t largest_offset) const {
  TORCH_CHECK(sizes().size() == rank, "an accessor of ", rank, " dimensions cannot view sizes ",
              sizes());
  const auto span = static_cast<int64_t>(TensorImpl::required_bytes(sizes(), strides(), 0, 1));
  TORCH_CHECK(std::max(span, numel()) <= largest_offset, "sizes ", sizes(), " and strides ",
              strides(), " are too large for a 32-bit accessor");
}

void TensorBase::throw_wrong_dtype(ScalarType wanted) const {
  AT_ERROR("expected scalar type ", wanted, " but found ", scalar_type());
}

}  // namespace at::inline sconce
