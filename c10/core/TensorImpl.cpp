#include <c10/core/TensorImpl.h>

#include <new>

namespace c10::inline sconce {
namespace {

C10_ALWAYS_INLINE Storage new_storage(Allocator& allocator, size_t bytes) {
  return make_intrusive<StorageImpl>(bytes, &allocator);
}

size_t dense_bytes(const TensorImpl& model, ScalarType dtype) {
  const auto itemsize = static_cast<int64_t>(elementSize(dtype));
  const bool surely_fits = model.numel() > 0 && model.numel() <= INT64_MAX / 8 && itemsize != 0;
  return surely_fits ? model.numel() * itemsize
                     : TensorImpl::required_bytes(model.sizes(), model.strides(), 0, itemsize);
}

}  // namespace

// Built as the library loads, before any program that links it runs, and never destroyed.
alignas(16) unsigned char TensorImpl::undefined_[sizeof(TensorImpl)];
const TensorImpl* const TensorImpl::made_undefined_ = [] {
  auto* impl = ::new (undefined_) TensorImpl(ScalarType::Undefined);
  impl->layout_ = {0, 1};
  return impl;
}();

TensorImpl::TensorImpl(ScalarType dtype)
    : dtype_(dtype), itemsize_(static_cast<uint8_t>(elementSize(dtype))) {}

C10_ALWAYS_INLINE TensorImpl::TensorImpl(Storage&& storage, ScalarType dtype)
    : keys_(detail::keys_of_dtype(dtype).add(detail::backend_key(storage.device().type()))),
      device_(storage.device()),
      dtype_(dtype),
      itemsize_(static_cast<uint8_t>(elementSize(dtype))),
      storage_(std::move(storage)) {}

TensorImpl::TensorImpl(Storage storage, ScalarType dtype, IntArrayRef sizes, IntArrayRef strides,
                       int64_t offset)
    : TensorImpl(std::move(storage), dtype) {
  set_sizes_and_strides(sizes, strides, offset);
}

TensorImpl::TensorImpl(Allocator& allocator, ScalarType dtype, IntArrayRef sizes,
                       IntArrayRef strides)
    : TensorImpl(new_storage(allocator, required_bytes(sizes, strides, 0, elementSize(dtype))),
                 dtype) {
  assign(sizes, strides, 0);
}

TensorImpl::TensorImpl(Allocator& allocator, ScalarType dtype, const TensorImpl& model)
    : TensorImpl(new_storage(allocator, dense_bytes(model, dtype)), dtype) {
  layout_.append(model.layout_.begin(), model.layout_.end());
  numel_ = model.numel_;
  contiguous_ = model.contiguous_;
}

size_t TensorImpl::required_bytes(IntArrayRef sizes, IntArrayRef strides, int64_t offset,
                                  int64_t itemsize) {
  TORCH_CHECK(itemsize != 0, "a tensor needs a dtype that Sconce supports");
  TORCH_CHECK(sizes.size() <= kMaxTensorDims, "a tensor has at most ", kMaxTensorDims,
              " dimensions, not ", sizes.size());
  TORCH_CHECK(sizes.size() == strides.size(), "sizes ", sizes, " and strides ", strides,
              " differ in length");
  TORCH_CHECK(offset >= 0, "the storage offset ", offset, " is negative");
  int64_t volume = itemsize;  // counts a zero size as one, so that strides cannot overflow later
  int64_t last = offset;
  bool empty = false;
  bool negative_stride = false;
  bool overflow = false;
  for (size_t dim = 0; dim < sizes.size(); ++dim) {
    TORCH_CHECK(sizes[dim] >= 0, "sizes ", sizes, " hold a negative one");
    negative_stride |= strides[dim] < 0;
    empty |= sizes[dim] == 0;
    if (sizes[dim] <= 1) continue;
    int64_t reach = 0;
    overflow |= __builtin_mul_overflow(volume, sizes[dim], &volume);
    overflow |= __builtin_mul_overflow(sizes[dim] - 1, strides[dim], &reach);
    overflow |= __builtin_add_overflow(last, reach, &last);
  }
  int64_t bytes = 0;
  overflow |= __builtin_add_overflow(last, 1, &last);
  overflow |= __builtin_mul_overflow(last, itemsize, &bytes);
  TORCH_CHECK(!overflow, "sizes ", sizes, " overflow 64 bits");
  TORCH_CHECK(!negative_stride, "strides ", strides, " hold a negative one");
  return empty ? 0 : static_cast<size_t>(bytes);
}

void TensorImpl::set_sizes_and_strides(IntArrayRef sizes, IntArrayRef strides, int64_t offset) {
  const size_t bytes = required_bytes(sizes, strides, offset, itemsize_);
  TORCH_CHECK(bytes <= storage_.nbytes(), "sizes ", sizes, ", strides ", strides, " and offset ",
              offset, " need ", bytes, " bytes, but the storage has ", storage_.nbytes());
  if (layout_.empty()) return assign(sizes, strides, offset);
  assign(DimVector(sizes), DimVector(strides), offset);  // they may point into the old layout
}

void TensorImpl::set_view_of(const TensorImpl& other) {
  if (this == &other) return;
  assign(other.sizes(), other.strides(), other.offset_);
  storage_ = other.storage_;
}

void TensorImpl::assign(IntArrayRef sizes, IntArrayRef strides, int64_t offset) {
  const size_t rank = sizes.size();
  layout_.resize_for_overwrite(2 * rank);
  int64_t* const layout = layout_.data();
  int64_t numel = 1;
  bool contiguous = true;
  for (size_t dim = rank; dim-- > 0;) {
    const int64_t size = layout[dim] = sizes[dim];
    const int64_t stride = layout[rank + dim] = strides[dim];
    contiguous &= size == 1 || stride == numel;
    numel *= size;
  }
  numel_ = numel;
  offset_ = offset;
  contiguous_ = contiguous || numel == 0;
}

}  // namespace c10::inline sconce
