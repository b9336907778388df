#include <ATen/native/common/ArgumentChecks.h>

#include <ATen/native/common/Allocate.h>

namespace at::inline sconce::native {
namespace {

// The bytes that a tensor spans, modulo `period`: dimensions that step by whole periods add none.
struct ByteSpan {
  uint64_t start;
  uint64_t length;

  ByteSpan(const Tensor& tensor, uint64_t period)
      : start(reinterpret_cast<uintptr_t>(raw_data(tensor)) % period), length(tensor.itemsize()) {
    for (size_t dim = 0; dim < tensor.sizes().size(); ++dim) {
      const uint64_t step = tensor.strides()[dim] * tensor.itemsize();
      if (step % period != 0) length += step * (tensor.sizes()[dim] - 1);
    }
  }
};

bool apart_modulo(uint64_t period, const Tensor& a, const Tensor& b) {
  ByteSpan low(a, period);
  ByteSpan high(b, period);
  if (low.start > high.start) std::swap(low, high);
  const uint64_t gap = high.start - low.start;
  return low.length <= gap && high.length <= period - gap;
}

bool same_elements(const Tensor& a, const Tensor& b) {
  if (raw_data(a) != raw_data(b) || a.itemsize() != b.itemsize() || a.numel() != b.numel()) {
    return false;
  }
  // From the back, as broadcasting lines them up. Equal counts leave only ones in front.
  for (int64_t dim = -1; dim >= -std::min(a.dim(), b.dim()); --dim) {
    if (a.size(dim) != b.size(dim) || (a.size(dim) > 1 && a.stride(dim) != b.stride(dim))) {
      return false;
    }
  }
  return true;
}

// Storages made by from_blob may differ and still share memory.
bool storages_meet(const Storage& a, const Storage& b) {
  const auto start_a = reinterpret_cast<uintptr_t>(a.unsafeGetStorageImpl()->data());
  const auto start_b = reinterpret_cast<uintptr_t>(b.unsafeGetStorageImpl()->data());
  return start_a != 0 && start_a < start_b + b.nbytes() && start_b < start_a + a.nbytes();
}

}  // namespace

void throw_mixed_devices(Device a, Device b) {
  AT_ERROR("expected all tensors on one device, but found ", a, " and ", b);
}

Device common_device(std::initializer_list<const Tensor*> tensors) {
  std::optional<Device> device;
  for (const Tensor* tensor : tensors) {
    if (tensor == nullptr) continue;
    if (device && *device != tensor->device()) throw_mixed_devices(*device, tensor->device());
    device = tensor->device();
  }
  return device.value_or(kCPU);
}

uint64_t dimension_mask(IntArrayRef dims, int64_t rank) {
  uint64_t mask = 0;
  for (const int64_t dim : dims) {
    const uint64_t bit = uint64_t{1} << maybe_wrap_dim(dim, rank);
    TORCH_CHECK((mask & bit) == 0, "dimension ", dim, " appears twice in ", dims);
    mask |= bit;
  }
  return mask;
}

Overlap overlap(const Tensor& a, const Tensor& b) {
  if (!storages_meet(a.storage(), b.storage()) || a.numel() == 0 || b.numel() == 0) {
    return Overlap::None;
  }
  if (a.is_same(b) || same_elements(a, b)) return Overlap::Identical;
  if (apart_modulo(UINT64_MAX, a, b)) return Overlap::None;
  if (a.is_non_overlapping_and_dense() && b.is_non_overlapping_and_dense()) return Overlap::Partial;
  // The left and right halves of a matrix interleave, but never meet within one row's period.
  for (const Tensor* tensor : {&a, &b}) {
    for (const int64_t stride : tensor->strides()) {
      const uint64_t period = stride * tensor->itemsize();
      if (period != 0 && apart_modulo(period, a, b)) return Overlap::None;
    }
  }
  return Overlap::Unknown;
}

void check_no_internal_overlap(const Tensor& out) {
  if (out.is_contiguous()) return;
  for (size_t dim = 0; dim < out.sizes().size(); ++dim) {
    TORCH_CHECK(out.strides()[dim] != 0 || out.sizes()[dim] <= 1, "the output, of sizes ",
                out.sizes(), " and strides ", out.strides(),
                ", has elements that share memory; clone() it first");
  }
}

void throw_overlap(const Tensor& out, const Tensor& input) {
  AT_ERROR("the output (sizes ", out.sizes(), ", strides ", out.strides(),
           ") shares memory with an input (sizes ", input.sizes(), ", strides ", input.strides(),
           "); clone() the input first");
}

void check_no_overlap(const Tensor& out, const Tensor& input) {
  if (overlap(out, input) != Overlap::None) throw_overlap(out, input);
}

}  // namespace at::inline sconce::native
