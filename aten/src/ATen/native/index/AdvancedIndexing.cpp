// Indexing by lists of index tensors and masks.

#include <ATen/Functions.h>
#include <ATen/NativeFunctions.h>
#include <ATen/native/common/Allocate.h>
#include <ATen/native/common/ArgumentChecks.h>
#include <ATen/native/common/DataMovers.h>
#include <ATen/native/index/IndexProblem.h>

namespace at::inline sconce::native {
namespace {

using IndexList = c10::List<std::optional<Tensor>>;

bool is_mask(const Tensor& index) {
  return index.scalar_type() == kBool || index.scalar_type() == kByte;
}

// The index tensors of one call, as integers on the device of the indexed tensor.
class Selection {
 public:
  Selection(const Tensor& self, const IndexList& list) : self_(self) {
    TORCH_CHECK_INDEX(!list.empty(), "at least one index is needed");
    int64_t dim = 0;
    for (const std::optional<Tensor>& entry : list) {
      const Tensor* const index = given(entry);
      if (index != nullptr && is_mask(*index) && index->dim() == 0) self_ = self_.unsqueeze(dim);
      const int64_t span =
          index != nullptr && is_mask(*index) ? std::max<int64_t>(index->dim(), 1) : 1;
      TORCH_CHECK_INDEX(dim + span <= self_.dim(), "too many indices for a tensor of sizes ",
                        self.sizes());
      if (index != nullptr) add(*index, dim, span);
      dim += span;
    }
    TORCH_CHECK_INDEX(!indices_.empty(), "at least one index must be a tensor");
    lay_out();
  }

  IntArrayRef sizes() const { return sizes_; }

  // All but the direct operand.
  IndexProblem problem(IndexAction action) const {
    IndexProblem problem{.action = action,
                         .dtype = self_.scalar_type(),
                         .loop = Geometry(sizes_, IndexProblem::kFirstIndex + indices_.size()),
                         .indexed = raw_data(self_),
                         .negative_counts_from_end = true,
                         .row_dim = picked_begin_};
    for (size_t i = 0; i < sizes_.size(); ++i) {
      problem.loop.stride(i, IndexProblem::kIndexed) = strides_[i];
    }
    for (const auto& [dim, index] : indices_) {
      const size_t operand = IndexProblem::kFirstIndex + problem.indices.size();
      for (int64_t i = 0; i < index.dim(); ++i) {
        problem.loop.stride(picked_end_ - index.dim() + i, operand) =
            index.sizes()[i] == 1 ? 0 : index.strides()[i];
      }
      problem.indices.push_back({&index, dim, self_.sizes()[dim], self_.strides()[dim]});
    }
    return problem;
  }

 private:
  struct Pick {
    int64_t dim;
    Tensor index;
  };

  void add(const Tensor& index, int64_t dim, int64_t span) {
    if (!index.is_cpu()) common_device({&self_, &index});
    if (!is_mask(index)) {
      TORCH_CHECK_INDEX(index.scalar_type() == kLong || index.scalar_type() == kInt,
                        "indices must be Long, Int, Bool or Byte, not ", index.scalar_type());
      indices_.push_back(
          {dim, index.device() == self_.device() ? index : index.to(self_.device())});
      return;
    }
    const Tensor mask = index.dim() == 0 ? index.unsqueeze(0) : index;
    TORCH_CHECK_INDEX(mask.sizes() == self_.sizes().slice(dim, span), "a mask of sizes ",
                      mask.sizes(), " does not match ", self_.sizes(), " from dimension ", dim);
    const Tensor coordinates = mask.nonzero().to(self_.device());
    for (int64_t i = 0; i < span; ++i) indices_.push_back({dim + i, coordinates.select(1, i)});
  }

  // The indices' dimensions take the place of adjacent indexed ones, and otherwise come first.
  void lay_out() {
    DimVector picked;
    for (const auto& [dim, index] : indices_) {
      try {
        picked = broadcast_sizes(picked, index.sizes());
      } catch (const Error&) {
        TORCH_CHECK_INDEX(false, "indices of sizes ", IntArrayRef(picked), " and ", index.sizes(),
                          " cannot be broadcast together");
      }
    }
    const int64_t first = indices_.front().dim;
    const bool adjacent = indices_.back().dim - first + 1 == std::ssize(indices_);
    const Pick* next = indices_.begin();
    for (int64_t dim = 0; dim < self_.dim(); ++dim) {
      if (dim == (adjacent ? first : 0)) {
        picked_begin_ = sizes_.size();
        sizes_.append(picked.begin(), picked.end());
        strides_.resize(sizes_.size());
        picked_end_ = std::ssize(sizes_);
      }
      if (next != indices_.end() && next->dim == dim) {
        ++next;
      } else {
        sizes_.push_back(self_.sizes()[dim]);
        strides_.push_back(self_.strides()[dim]);
      }
    }
  }

  Tensor self_;
  SmallVector<Pick, 4> indices_;
  DimVector sizes_;    // of the selected elements
  DimVector strides_;  // of self_, over those sizes
  size_t picked_begin_ = 0;
  int64_t picked_end_ = 0;
};

// One mask and one value need no list of positions, and so no wait for the device.
std::optional<Tensor> as_fill_mask(const Tensor& self, const IndexList& indices) {
  const auto is_given = [](const std::optional<Tensor>& entry) { return given(entry) != nullptr; };
  if (std::ranges::count_if(indices, is_given) != 1) return std::nullopt;
  const auto entry = std::ranges::find_if(indices, is_given);
  const int64_t dim = entry - indices.begin();
  Tensor mask = **entry;
  if (mask.scalar_type() != kBool || mask.device() != self.device() ||
      std::ssize(indices) - 1 + mask.dim() > self.dim() ||
      mask.sizes() != self.sizes().slice(dim, mask.dim())) {
    return std::nullopt;
  }
  while (dim + mask.dim() < self.dim()) mask = mask.unsqueeze(-1);
  return mask;
}

}  // namespace

Tensor index(const Tensor& self, const IndexList& indices) {
  const Selection selection(self, indices);
  IndexProblem problem = selection.problem(IndexAction::Gather);
  const DimVector order = problem.loop.memory_order();
  Tensor out = allocate(selection.sizes(), strides_in_order(selection.sizes(), order),
                        self.scalar_type(), self.device());
  problem.direct = raw_data(out);
  problem.loop.set_strides(IndexProblem::kDirect, out.sizes(), out.strides());
  run_index_loop(self.device(), problem, order);
  return out;
}

Tensor _unsafe_index(const Tensor& self, const IndexList& indices) {
  return native::index(self, indices);
}

Tensor& index_put_(Tensor& self, const IndexList& indices, const Tensor& values, bool accumulate) {
  const bool is_number = values.dim() == 0 && values.is_cpu();
  if (!is_number) common_device({&self, &values});
  check_no_internal_overlap(self);
  if (!accumulate && values.dim() == 0 && !c10::detail::is_storage_only(self.scalar_type())) {
    if (const auto mask = as_fill_mask(self, indices)) return self.masked_fill_(*mask, values);
  }
  check_no_overlap(self, values);
  TORCH_CHECK(values.scalar_type() == self.scalar_type(), "cannot put ", values.scalar_type(),
              " values into a ", self.scalar_type(), " tensor");
  for (const std::optional<Tensor>& entry : indices) {
    if (given(entry) != nullptr && !is_mask(*entry)) check_no_overlap(self, *entry);
  }

  const Selection selection(self, indices);
  TORCH_CHECK(broadcasts_to(values.sizes(), selection.sizes()), "values of sizes ", values.sizes(),
              " cannot be broadcast to the selected ", selection.sizes());
  IndexProblem problem = selection.problem(accumulate ? IndexAction::Add : IndexAction::Assign);
  problem.target = &self;
  if (is_number) {
    problem.factor = values.item();
  } else {
    problem.direct = raw_data(values);
    problem.loop.set_strides(IndexProblem::kDirect, values.sizes(), values.strides());
  }
  run_index_loop(self.device(), problem);
  return self;
}

Tensor index_put(const Tensor& self, const IndexList& indices, const Tensor& values,
                 bool accumulate) {
  Tensor out = self.clone();
  return native::index_put_(out, indices, values, accumulate);
}

Tensor masked_select(const Tensor& self, const Tensor& mask) {
  TORCH_CHECK(mask.scalar_type() == kBool, "the mask must be Bool, not ", mask.scalar_type());
  common_device({&self, &mask});
  const DimVector sizes = broadcast_sizes(self.sizes(), mask.sizes());
  return native::index(self.expand(sizes).reshape({-1}), {mask.expand(sizes).reshape({-1})});
}

Tensor& masked_scatter_(Tensor& self, const Tensor& mask, const Tensor& source) {
  TORCH_CHECK(mask.scalar_type() == kBool, "the mask must be Bool, not ", mask.scalar_type());
  common_device({&self, &mask, &source});
  check_no_internal_overlap(self);
  TORCH_CHECK(source.scalar_type() == self.scalar_type(), "cannot write a ", source.scalar_type(),
              " source into a ", self.scalar_type(), " tensor");
  TORCH_CHECK(broadcasts_to(mask.sizes(), self.sizes()), "a mask of sizes ", mask.sizes(),
              " cannot be broadcast to ", self.sizes());
  if (self.numel() == 0) return self;
  // A running count places each element, so the host need not wait to learn how many there are.
  const Tensor taken =
      mask.expand(self.sizes()).reshape({-1}).cumsum(0, self.numel() <= INT32_MAX ? kInt : kLong);
  check_range(taken.select(0, -1), source.numel() + 1, IndexUnit::Selected);
  if (source.numel() == 0) return self.copy_(self.clone());  // for the check's failure to reach it
  const Tensor picks = (taken - 1).clamp_(0, std::min(source.numel(), self.numel()) - 1);
  const Tensor values = source.reshape({-1}).index_select(0, picks).view(self.sizes());
  const ScalarType moved = movable_as(self.scalar_type());
  return self.copy_(at::where(mask, values.view(moved), self.view(moved)).view(self.scalar_type()));
}

Tensor masked_scatter(const Tensor& self, const Tensor& mask, const Tensor& source) {
  Tensor out =
      self.expand(broadcast_sizes(self.sizes(), mask.sizes())).clone(MemoryFormat::Contiguous);
  return native::masked_scatter_(out, mask, source);
}

}  // namespace at::inline sconce::native
