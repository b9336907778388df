// Views that change how elements are grouped into dimensions.
#include <ATen/NativeFunctions.h>
#include <ATen/native/common/Allocate.h>
#include <ATen/native/common/ArgumentChecks.h>

namespace at::inline sconce::native {
namespace {

// Replaces a size of -1 with what makes up `numel`.
DimVector infer_sizes(IntArrayRef wanted, int64_t numel) {
  TORCH_CHECK(wanted.size() <= kMaxTensorDims, "a tensor has at most ", kMaxTensorDims,
              " dimensions, not ", wanted.size());
  DimVector sizes(wanted);
  int64_t* unknown = nullptr;
  int64_t known = 1;
  for (int64_t& size : sizes) {
    if (size == -1 && unknown == nullptr) {
      unknown = &size;
      continue;
    }
    TORCH_CHECK(size >= 0, "sizes ", wanted, " may hold one -1 and no other negative number");
    TORCH_CHECK(!__builtin_mul_overflow(known, size, &known), "sizes ", wanted,
                " overflow 64 bits");
  }
  TORCH_CHECK(unknown != nullptr ? known != 0 && numel % known == 0 : known == numel, "sizes ",
              wanted, " do not make exactly ", numel, " elements");
  if (unknown != nullptr) *unknown = numel / known;
  return sizes;
}

// Each run of old dimensions that is contiguous within itself must become whole new dimensions.
bool find_view_strides(const Tensor& self, IntArrayRef sizes, DimVector& strides) {
  const IntArrayRef old_sizes = self.sizes();
  const IntArrayRef old_strides = self.strides();
  if (self.numel() == 0 || old_sizes.empty()) {
    strides = sizes == old_sizes ? DimVector(old_strides) : c10::detail::strides_for(sizes);
    return true;
  }
  strides.resize(sizes.size());
  size_t unassigned = sizes.size();
  for (size_t old = old_sizes.size(); old > 0;) {
    const int64_t step = old_strides[old - 1];
    int64_t run = old_sizes[--old];
    while (old > 0 && (old_sizes[old - 1] == 1 || old_strides[old - 1] == run * step)) {
      run *= old_sizes[--old];
    }
    int64_t covered = 1;
    while (unassigned > 0 && (covered < run || sizes[unassigned - 1] == 1)) {
      strides[--unassigned] = covered * step;
      covered *= sizes[unassigned];
    }
    if (covered != run) return false;
  }
  return true;
}

Tensor without_dimensions(const Tensor& self, uint64_t candidates) {
  DimVector sizes;
  DimVector strides;
  for (int64_t dim = 0; dim < self.dim(); ++dim) {
    if ((candidates >> dim & 1) != 0 && self.sizes()[dim] == 1) continue;
    sizes.push_back(self.sizes()[dim]);
    strides.push_back(self.strides()[dim]);
  }
  return make_view(self, sizes, strides, self.storage_offset());
}

}  // namespace

Tensor view(const Tensor& self, IntArrayRef size) {
  const DimVector sizes = infer_sizes(size, self.numel());
  DimVector strides;
  TORCH_CHECK(find_view_strides(self, sizes, strides), "sizes ", self.sizes(), " with strides ",
              self.strides(), " cannot be viewed as ", sizes, "; use reshape()");
  return make_view(self, sizes, strides, self.storage_offset());
}

Tensor view(const Tensor& self, ScalarType dtype) {
  const int64_t old_bytes = self.element_size();
  const auto new_bytes = static_cast<int64_t>(elementSize(dtype));
  DimVector sizes(self.sizes());
  DimVector strides(self.strides());
  int64_t offset = self.storage_offset();
  if (old_bytes != new_bytes) {
    bool whole =
        new_bytes != 0 && self.dim() > 0 && strides.back() == 1 &&
        reinterpret_cast<uintptr_t>(self.storage().unsafeGetStorageImpl()->data()) % new_bytes == 0;
    const auto rescale = [&](int64_t& count) {
      whole = whole && count * old_bytes % new_bytes == 0;
      if (whole) count = count * old_bytes / new_bytes;
    };
    rescale(offset);
    for (size_t dim = 0; dim < sizes.size(); ++dim)
      rescale(dim + 1 < sizes.size() ? strides[dim] : sizes[dim]);
    TORCH_CHECK(whole, self.scalar_type(), " of sizes ", self.sizes(), ", strides ", self.strides(),
                " and offset ", self.storage_offset(), " cannot be viewed as ", dtype);
  }
  return Tensor(make_intrusive<TensorImpl>(self.storage(), dtype, sizes, strides, offset));
}

Tensor reshape(const Tensor& self, IntArrayRef shape) {
  const DimVector sizes = infer_sizes(shape, self.numel());
  DimVector strides;
  if (find_view_strides(self, sizes, strides))
    return make_view(self, sizes, strides, self.storage_offset());
  return native::view(self.clone(MemoryFormat::Contiguous), sizes);
}

Tensor _unsafe_view(const Tensor& self, IntArrayRef size) { return native::view(self, size); }

Tensor view_as(const Tensor& self, const Tensor& other) {
  return native::view(self, other.sizes());
}

Tensor reshape_as(const Tensor& self, const Tensor& other) {
  return native::reshape(self, other.sizes());
}

Tensor ravel(const Tensor& self) { return native::view(self.contiguous(), -1); }

Tensor flatten(const Tensor& self, int64_t start_dim, int64_t end_dim) {
  const int64_t first = maybe_wrap_dim(start_dim, self.dim());
  const int64_t last = maybe_wrap_dim(end_dim, self.dim());
  TORCH_CHECK(first <= last, "start_dim ", start_dim, " comes after end_dim ", end_dim);
  if (self.dim() == 0) return native::reshape(self, 1);
  if (first == last) return self;
  DimVector sizes(self.sizes());
  for (int64_t dim = first + 1; dim <= last; ++dim) sizes[first] *= sizes[dim];
  sizes.erase(sizes.begin() + first + 1, sizes.begin() + last + 1);
  return native::reshape(self, sizes);
}

Tensor unflatten(const Tensor& self, int64_t dim, IntArrayRef sizes) {
  TORCH_CHECK(!sizes.empty(), "a dimension cannot be split into none");
  dim = maybe_wrap_dim(dim, self.dim(), false);
  DimVector all(self.sizes().slice(0, dim));
  for (const int64_t size : infer_sizes(sizes, self.size(dim))) all.push_back(size);
  all.append(self.sizes().begin() + dim + 1, self.sizes().end());
  return native::view(self, all);
}

Tensor squeeze(const Tensor& self) { return without_dimensions(self, ~uint64_t{0}); }

Tensor squeeze(const Tensor& self, int64_t dim) { return native::squeeze(self, IntArrayRef(dim)); }

Tensor squeeze(const Tensor& self, IntArrayRef dim) {
  return without_dimensions(self, dimension_mask(dim, self.dim()));
}

Tensor unsqueeze(const Tensor& self, int64_t dim) {
  dim = maybe_wrap_dim(dim, self.dim() + 1);
  DimVector sizes(self.sizes());
  DimVector strides(self.strides());
  strides.insert(strides.begin() + dim, dim < self.dim() ? sizes[dim] * strides[dim] : 1);
  sizes.insert(sizes.begin() + dim, 1);
  return make_view(self, sizes, strides, self.storage_offset());
}

Tensor& resize_(Tensor& self, IntArrayRef size, std::optional<MemoryFormat> memory_format) {
  if (self.sizes() == size && !memory_format) return self;
  resize(self, size,
         c10::detail::strides_for(size, memory_format.value_or(MemoryFormat::Contiguous)));
  return self;
}

Tensor& resize_as_(Tensor& self, const Tensor& the_template,
                   std::optional<MemoryFormat> memory_format) {
  if (memory_format == MemoryFormat::Preserve) memory_format = the_template.suggest_memory_format();
  return native::resize_(self, the_template.sizes(), memory_format);
}

}  // namespace at::inline sconce::native
