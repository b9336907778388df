#include <ATen/Functions.h>
#include <ATen/NativeFunctions.h>
#include <ATen/native/common/Allocate.h>
#include <ATen/native/common/ArgumentChecks.h>
#include <ATen/native/common/Options.h>
#include <ATen/native/elementwise/Elementwise.h>
#include <ATen/native/tensor/Transfer.h>
#include <c10/core/DeviceGuard.h>

namespace at::inline sconce::native {
namespace {

bool same_layout(const Tensor& a, const Tensor& b) {
  if (a.scalar_type() != b.scalar_type() || a.sizes() != b.sizes()) return false;
  return (a.is_contiguous() && b.is_contiguous()) || a.strides() == b.strides();
}

void transfer([[maybe_unused]] const Tensor& to, [[maybe_unused]] const Tensor& from,
              [[maybe_unused]] bool non_blocking) {
#if SCONCE_WITH_CUDA
  const DeviceGuard guard(from.is_cuda() ? from.device() : to.device());
  cuda::run(TransferProblem{*to.unsafeGetTensorImpl(), *from.unsafeGetTensorImpl(), non_blocking});
#endif
}

// Only dense blocks cross between devices; casts and changes of layout happen on a GPU.
void copy_across_devices(const Tensor& self, const Tensor& src, bool non_blocking) {
  check_no_internal_overlap(self);
  TORCH_CHECK(broadcasts_to(src.sizes(), self.sizes()), "a tensor of sizes ", src.sizes(),
              " cannot be copied to one of sizes ", self.sizes());
  // Only a kernel can withhold a write to a GPU.
  if (same_layout(self, src) && self.is_non_overlapping_and_dense() &&
      (self.is_cpu() || begin_write(self) == nullptr)) {
    return transfer(self, src, non_blocking);
  }
  const Tensor& model = self.is_cpu() ? self : src;
  const auto staging = [&](Device device) {
    return allocate(model.sizes(), strides_like(model), model.scalar_type(), device);
  };
  if (self.is_cpu()) {
    const Tensor arranged = staging(src.device()).copy_(src);
    if (self.is_non_overlapping_and_dense()) return transfer(self, arranged, non_blocking);
    self.copy_(staging(kCPU).copy_(arranged));
  } else {
    const Tensor dense = src.is_non_overlapping_and_dense() ? src : src.clone();
    self.copy_(staging(self.device()).copy_(dense, non_blocking));
  }
}

}  // namespace

Tensor& copy_(Tensor& self, const Tensor& src, bool non_blocking) {
  if (self.is_same(src)) {
    begin_write(self);  // Or a graph would take it that failed data had landed.
    return self;
  }
  const bool is_number = src.is_cpu() && src.dim() == 0 && !(non_blocking && src.is_pinned());
  if (self.is_privateuseone() || src.is_privateuseone()) {
    at::_copy_from(src, self, non_blocking);
  } else if (self.device() == src.device() || is_number) {
    convert(src, self.scalar_type(), in_place(self));
  } else if (!self.is_meta()) {
    TORCH_CHECK_NOT_IMPLEMENTED(!src.is_meta(), "a Meta tensor has no data to copy");
    copy_across_devices(self, src, non_blocking);
  }
  return self;
}

Tensor _copy_from(const Tensor& self, const Tensor& dst, bool non_blocking) {
  return dst.copy_(self, non_blocking);
}

Tensor _to_copy(const Tensor& self, std::optional<ScalarType> dtype,
                std::optional<Layout> /*layout*/, std::optional<Device> device,
                std::optional<bool> pin_memory, bool non_blocking,
                std::optional<MemoryFormat> memory_format) {
  Options options = Options(dtype, device, pin_memory).or_those_of(self);
  const MemoryFormat format = memory_format.value_or(MemoryFormat::Preserve);
  const bool elementwise_will_do = options.device() == self.device() && !options.pinned() &&
                                   format == MemoryFormat::Preserve && !self.is_privateuseone();
  if (elementwise_will_do) return convert(self, options.dtype());
  // Only a copy into pinned memory can stay queued.
  if (non_blocking && self.is_cuda() && options.device().is_cpu()) options.pin();
  Tensor result = options.allocate(self.sizes(), strides_like(self, format));
  result.copy_(self, non_blocking);
  return result;
}

Tensor to(const Tensor& self, std::optional<ScalarType> dtype, std::optional<Layout> layout,
          std::optional<Device> device, std::optional<bool> pin_memory, bool non_blocking,
          bool copy, std::optional<MemoryFormat> memory_format) {
  const Options options = Options(dtype, device, pin_memory).or_those_of(self);
  const MemoryFormat format = memory_format.value_or(MemoryFormat::Preserve);
  const bool unchanged =
      options.dtype() == self.scalar_type() && options.device() == self.device() &&
      (format == MemoryFormat::Preserve || format == self.suggest_memory_format());
  if (unchanged && !copy) return self;
  return native::_to_copy(self, dtype, layout, device, pin_memory, non_blocking, memory_format);
}

Tensor to(const Tensor& self, Device device, ScalarType dtype, bool non_blocking, bool copy,
          std::optional<MemoryFormat> memory_format) {
  return native::to(self, dtype, {}, device, {}, non_blocking, copy, memory_format);
}

Tensor to(const Tensor& self, ScalarType dtype, bool non_blocking, bool copy,
          std::optional<MemoryFormat> memory_format) {
  return native::to(self, self.device(), dtype, non_blocking, copy, memory_format);
}

Tensor to(const Tensor& self, const Tensor& other, bool non_blocking, bool copy,
          std::optional<MemoryFormat> memory_format) {
  return native::to(self, other.device(), other.scalar_type(), non_blocking, copy, memory_format);
}

Tensor type_as(const Tensor& self, const Tensor& other) {
  return native::to(self, other, false, false, std::nullopt);
}

Tensor clone(const Tensor& self, std::optional<MemoryFormat> memory_format) {
  return native::_to_copy(self, {}, {}, {}, {}, false, memory_format);
}

Tensor contiguous(const Tensor& self, MemoryFormat memory_format) {
  if (self.is_contiguous(memory_format)) return self;
  TORCH_CHECK(memory_format != MemoryFormat::Preserve,
              "Preserve does not say how to be contiguous");
  return native::clone(self, memory_format);
}

Tensor pin_memory(const Tensor& self, std::optional<Device> device) {
  TORCH_CHECK(!device || device->is_cuda(), "memory is pinned for CUDA, not for ", *device);
  return self.is_pinned() ? self : native::_to_copy(self, {}, {}, {}, true, false, {});
}

Tensor& fill_(Tensor& self, const Scalar& value) {
  // PyTorch lets a single element overflow to infinity, and refuses to do so for more.
  (self.numel() == 1 ? saturated(value, self.scalar_type()) : value).check_fits(self.scalar_type());
  // Elements that share memory all get the same value, so each is written once.
  DimVector sizes(self.sizes());
  for (size_t dim = 0; dim < sizes.size(); ++dim) {
    if (self.strides()[dim] == 0) sizes[dim] = std::min<int64_t>(sizes[dim], 1);
  }
  const Tensor distinct = self.sizes() == IntArrayRef(sizes)
                              ? self
                              : make_view(self, sizes, self.strides(), self.storage_offset());
  convert(value, self.scalar_type(), in_place(distinct));
  return self;
}

Tensor& fill_(Tensor& self, const Tensor& value) {
  TORCH_CHECK(value.dim() == 0, "the value must have no dimensions, but its sizes are ",
              value.sizes());
  return self.copy_(value.is_alias_of(self) ? value.clone() : value);
}

Tensor& zero_(Tensor& self) { return self.fill_(0); }

}  // namespace at::inline sconce::native
