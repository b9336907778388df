// Ops that write through one index tensor.

#include <ATen/Functions.h>
#include <ATen/NativeFunctions.h>
#include <ATen/native/common/Allocate.h>
#include <ATen/native/common/ArgumentChecks.h>
#include <ATen/native/index/IndexProblem.h>

namespace at::inline sconce::native {
namespace {

IndexAction parse_reduce(std::string_view reduce) {
  TORCH_CHECK(reduce == "add" || reduce == "multiply",
              "reduce must be \"add\" or \"multiply\", not \"", reduce, "\"");
  return reduce == "add" ? IndexAction::Add : IndexAction::Multiply;
}

Device check_in_place(const Tensor& self, const Tensor& index, const Tensor* source) {
  const Device device = common_device({&self, &index, source});
  check_no_internal_overlap(self);
  check_no_overlap(self, index);
  if (source != nullptr) {
    TORCH_CHECK(source->scalar_type() == self.scalar_type(), "cannot write a ",
                source->scalar_type(), " source into a ", self.scalar_type(), " tensor");
    check_no_overlap(self, *source);
  }
  return device;
}

// Without a `source`, every index writes `value`.
Tensor& scatter_into(Tensor& self, IndexAction action, int64_t dim, const Tensor& index,
                     const Tensor* source, const Scalar& value = 1) {
  dim = maybe_wrap_dim(dim, self.dim());
  const Device device = check_in_place(self, index, source);
  if (index.numel() == 0) return self;
  value.check_fits(self.scalar_type());
  IndexProblem problem = elementwise_index_problem(action, self, dim, index, source);
  problem.factor = value;
  problem.target = &self;
  run_index_loop(device, problem);
  return self;
}

Tensor contiguous_copy(const Tensor& self) { return self.clone(MemoryFormat::Contiguous); }

}  // namespace

Tensor& scatter_(Tensor& self, int64_t dim, const Tensor& index, const Tensor& src) {
  return scatter_into(self, IndexAction::Assign, dim, index, &src);
}

Tensor& scatter_(Tensor& self, int64_t dim, const Tensor& index, const Scalar& value) {
  return scatter_into(self, IndexAction::Assign, dim, index, nullptr, value);
}

Tensor& scatter_(Tensor& self, int64_t dim, const Tensor& index, const Tensor& src,
                 std::string_view reduce) {
  return scatter_into(self, parse_reduce(reduce), dim, index, &src);
}

Tensor& scatter_(Tensor& self, int64_t dim, const Tensor& index, const Scalar& value,
                 std::string_view reduce) {
  return scatter_into(self, parse_reduce(reduce), dim, index, nullptr, value);
}

Tensor& scatter_add_(Tensor& self, int64_t dim, const Tensor& index, const Tensor& src) {
  return scatter_into(self, IndexAction::Add, dim, index, &src);
}

Tensor scatter(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& src) {
  Tensor out = contiguous_copy(self);
  return native::scatter_(out, dim, index, src);
}

Tensor scatter(const Tensor& self, int64_t dim, const Tensor& index, const Scalar& value) {
  Tensor out = contiguous_copy(self);
  return native::scatter_(out, dim, index, value);
}

Tensor scatter(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& src,
               std::string_view reduce) {
  Tensor out = contiguous_copy(self);
  return native::scatter_(out, dim, index, src, reduce);
}

Tensor scatter(const Tensor& self, int64_t dim, const Tensor& index, const Scalar& value,
               std::string_view reduce) {
  Tensor out = contiguous_copy(self);
  return native::scatter_(out, dim, index, value, reduce);
}

Tensor scatter_add(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& src) {
  Tensor out = contiguous_copy(self);
  return native::scatter_add_(out, dim, index, src);
}

Tensor& index_add_(Tensor& self, int64_t dim, const Tensor& index, const Tensor& source,
                   const Scalar& alpha) {
  dim = maybe_wrap_dim(dim, self.dim());
  TORCH_CHECK_INDEX(index.dim() <= 1, "the indices must be a vector, not of sizes ", index.sizes());
  check_index_dtype(index);
  const Device device = check_in_place(self, index, &source);
  DimVector expected(self.sizes());
  if (self.dim() != 0) expected[dim] = index.numel();
  TORCH_CHECK(source.sizes() == IntArrayRef(expected) && size_or_one(source, dim) == index.numel(),
              "a source of sizes ", source.sizes(), " does not fit ", index.numel(),
              " indices into dimension ", dim, " of ", self.sizes());
  alpha.check_fits(self.scalar_type());

  IndexProblem problem{.action = IndexAction::Add,
                       .dtype = self.scalar_type(),
                       .loop = Geometry(source.sizes(), 3),
                       .indexed = raw_data(self),
                       .direct = raw_data(source),
                       .factor = alpha,
                       .row_dim = static_cast<size_t>(dim),
                       .target = &self};
  problem.indices.push_back({&index, dim, size_or_one(self, dim), stride_or_zero(self, dim)});
  problem.loop.set_strides(IndexProblem::kDirect, source.sizes(), source.strides());
  for (int64_t i = 0; i < self.dim(); ++i) {
    problem.loop.stride(i, IndexProblem::kIndexed) = i == dim ? 0 : self.strides()[i];
    problem.loop.stride(i, IndexProblem::kFirstIndex) = i == dim ? stride_or_zero(index, 0) : 0;
  }
  run_index_loop(device, problem);
  return self;
}

Tensor index_add(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& source,
                 const Scalar& alpha) {
  Tensor out = contiguous_copy(self);
  return native::index_add_(out, dim, index, source, alpha);
}

Tensor one_hot(const Tensor& self, int64_t num_classes) {
  TORCH_CHECK(self.scalar_type() == kLong, "the labels must be Long, not ", self.scalar_type());
  if (num_classes == -1 && self.numel() != 0) {
    const auto largest = self.max().item<int64_t>();
    TORCH_CHECK(largest != INT64_MAX, "class ", largest, " is too large");
    num_classes = std::max<int64_t>(largest + 1, 1);
  }
  TORCH_CHECK(num_classes > 0,
              "the number of classes must be positive, or -1 to take it from "
              "labels that are not empty; got ",
              num_classes, " for labels of sizes ", self.sizes());
  DimVector sizes(self.sizes());
  sizes.push_back(num_classes);
  Tensor out = at::zeros(sizes, self.options());

  IndexProblem problem{.action = IndexAction::Assign,
                       .dtype = kLong,
                       .loop = Geometry(self.sizes(), 3),
                       .indexed = raw_data(out),
                       .unit = IndexUnit::Classes};
  problem.indices.push_back({&self, self.dim(), num_classes, 1});
  problem.loop.set_strides(IndexProblem::kIndexed, self.sizes(),
                           out.strides().slice(0, self.dim()));
  problem.loop.set_strides(IndexProblem::kFirstIndex, self.sizes(), self.strides());
  run_index_loop(self.device(), problem);
  return out;
}

}  // namespace at::inline sconce::native
