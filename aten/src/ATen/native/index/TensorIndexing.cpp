#include <ATen/TensorIndexing.h>

#include <ATen/Functions.h>
#include <ATen/native/common/ArgumentChecks.h>

#include <string_view>

namespace at::indexing::inline sconce {

TensorIndex::TensorIndex(const char* ellipsis) : kind_(Kind::Ellipsis) {
  TORCH_CHECK_VALUE(ellipsis != nullptr && std::string_view(ellipsis) == "...",
                    "the only text that is an index is \"...\"");
}

namespace {

bool is_mask(const Tensor& index) {
  return index.scalar_type() == kBool || index.scalar_type() == kByte;
}

int64_t dimensions_taken(const TensorIndex& index) {
  if (index.is_tensor()) return is_mask(index.tensor()) ? index.tensor().dim() : 1;
  return index.is_integer() || index.is_slice() ? 1 : 0;
}

// An index applied as far as views go, and the index tensors that are left.
struct Sliced {
  Sliced(const Tensor& self, ArrayRef<TensorIndex> indices, CallSite site) : view(self) {
    int64_t taken = 0;
    int ellipses = 0;
    for (const TensorIndex& index : indices) {
      taken += dimensions_taken(index);
      ellipses += index.is_ellipsis() ? 1 : 0;
    }
    check(!indices.empty(), "an index cannot be empty", self, site);
    check(taken <= self.dim(), "too many indices", self, site);
    check(ellipses <= 1, "more than one ellipsis", self, site);
    for (const TensorIndex& index : indices) {
      if (index.is_ellipsis()) {
        dim_ += self.dim() - taken;
      } else {
        apply(index, site);
      }
    }
  }

  Tensor view;
  c10::List<std::optional<Tensor>> tensors;

 private:
  static void check(bool condition, const char* problem, const Tensor& self, CallSite site) {
    if (condition) return;
    throw IndexError(str("index: ", problem, " for a tensor of sizes ", self.sizes(),
                         "\n  called at ", site.str()));
  }

  void apply(const TensorIndex& index, CallSite site) {
    if (index.is_integer()) {
      view = view.select(dim_, index.integer(), site);
    } else if (index.is_slice()) {
      const Slice& slice = index.slice();
      view = view.slice(dim_++, slice.start(), slice.stop(), slice.step(), site);
    } else if (index.is_none()) {
      view = view.unsqueeze(dim_++, site);
    } else if (index.is_boolean()) {
      view = view.unsqueeze(dim_, site);
      record(at::zeros({index.boolean() ? 1 : 0}, view.options().dtype(kLong), site), 1);
    } else if (const Tensor& tensor = index.tensor();
               tensor.dim() != 0 || tensor.is_floating_point()) {
      record(tensor, dimensions_taken(index));
    } else if (is_mask(tensor)) {
      apply(tensor.item(site).toBool(), site);
    } else {
      apply(tensor.item(site).toLong(), site);
    }
  }

  void record(const Tensor& tensor, int64_t span) {
    tensors.resize(tensors.size() + (dim_ - recorded_dims_));
    tensors.emplace_back(tensor);
    dim_ += span;
    recorded_dims_ = dim_;
  }

  int64_t dim_ = 0;
  int64_t recorded_dims_ = 0;
};

// As in Python, a value may have more dimensions than its place if the extra ones have size one.
Tensor without_leading_ones(const Tensor& values, CallSite site) {
  IntArrayRef sizes = values.sizes();
  while (!sizes.empty() && sizes[0] == 1) sizes = sizes.slice(1);
  return std::ssize(sizes) == values.dim() ? values : values.view(sizes, site);
}

}  // namespace

}  // namespace at::indexing::inline sconce

namespace at::inline sconce {

Tensor Tensor::index(ArrayRef<indexing::TensorIndex> indices, CallSite site) const {
  const indexing::Sliced sliced(*this, indices, site);
  if (!sliced.tensors.empty()) return at::index(sliced.view, sliced.tensors, site);
  return sliced.view.is_same(*this) ? as_strided(sizes(), strides(), std::nullopt, site)
                                    : sliced.view;
}

Tensor& Tensor::index_put_(ArrayRef<indexing::TensorIndex> indices, const Tensor& values,
                           CallSite site) {
  indexing::Sliced sliced(*this, indices, site);
  const Tensor source = indexing::without_leading_ones(values, site);
  if (sliced.tensors.empty()) {
    source.dim() == 0 ? sliced.view.fill_(source, site) : sliced.view.copy_(source, false, site);
  } else {
    sliced.view.index_put_(sliced.tensors, source, false, site);
  }
  return *this;
}

Tensor& Tensor::index_put_(ArrayRef<indexing::TensorIndex> indices, const Scalar& value,
                           CallSite site) {
  indexing::Sliced sliced(*this, indices, site);
  if (sliced.tensors.empty()) {
    sliced.view.fill_(native::saturated(value, scalar_type()), site);
  } else {
    const Tensor number = at::scalar_tensor(value, TensorOptions(scalar_type()), site);
    sliced.view.index_put_(sliced.tensors, number, false, site);
  }
  return *this;
}

Tensor Tensor::index(std::initializer_list<indexing::TensorIndex> indices, CallSite site) const {
  return index(ArrayRef(indices), site);
}

Tensor& Tensor::index_put_(std::initializer_list<indexing::TensorIndex> indices,
                           const Tensor& values, CallSite site) {
  return index_put_(ArrayRef(indices), values, site);
}

Tensor& Tensor::index_put_(std::initializer_list<indexing::TensorIndex> indices,
                           const Scalar& value, CallSite site) {
  return index_put_(ArrayRef(indices), value, site);
}

}  // namespace at::inline sconce
