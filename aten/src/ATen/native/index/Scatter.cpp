// Ops that write one element for each index.

#include <ATen/Functions.h>
#include <ATen/NativeFunctions.h>
#include <ATen/OpMathType.h>
#include <ATen/native/common/Allocate.h>
#include <ATen/native/index/IndexProblem.h>

namespace at::inline sconce::native {
namespace {

IndexAction parse_reduce(std::string_view reduce) {
  TORCH_CHECK(reduce == "add" || reduce == "multiply",
              "reduce must be \"add\" or \"multiply\", not \"", reduce, "\"");
  return reduce == "add" ? IndexAction::Add : IndexAction::Multiply;
}

IndexAction parse_reduction(std::string_view reduce, ScalarType dtype) {
  using enum IndexAction;
  TORCH_CHECK_NOT_IMPLEMENTED(reduce != "mean" || dtype != kBool, "a Bool tensor has no mean");
  if (reduce == "sum" || reduce == "mean") return Add;
  if (reduce == "prod") return Multiply;
  if (reduce == "amax" || reduce == "max") return dtype == kBool ? Add : Maximum;
  if (reduce == "amin" || reduce == "min") return dtype == kBool ? Multiply : Minimum;
  AT_ERROR(R"(reduce must be "sum", "prod", "mean", "amax" or "amin", not ")", reduce, "\"");
}

// Without a `source`, every index writes `value`.
Tensor& scatter_into(Tensor& self, IndexAction action, int64_t dim, const Tensor& index,
                     const Tensor* source, const Scalar& value = 1) {
  dim = maybe_wrap_dim(dim, self.dim());
  const Device device = check_indexed_write(self, index, source);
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

Tensor& scatter_reduce_(Tensor& self, int64_t dim, const Tensor& index, const Tensor& src,
                        std::string_view reduce, bool include_self) {
  dim = maybe_wrap_dim(dim, self.dim());
  const IndexAction action = parse_reduction(reduce, self.scalar_type());
  const Device device = check_indexed_write(self, index, &src);
  if (index.numel() == 0) return self;
  IndexProblem problem = elementwise_index_problem(action, self, dim, index, &src);
  problem.target = &self;
  if (!include_self) {
    // An extreme can start from any of its terms.
    const bool is_extreme = action == IndexAction::Maximum || action == IndexAction::Minimum;
    scatter_into(self, IndexAction::Assign, dim, index, is_extreme ? &src : nullptr,
                 action == IndexAction::Add ? 0 : 1);
  }
  run_index_loop(device, problem);
  if (reduce != "mean") return self;

  Tensor terms = at::full(self.sizes(), include_self ? 1 : 0, self.options().dtype(kLong));
  scatter_into(terms, IndexAction::Add, dim, index, nullptr).clamp_min_(1);
  // As floats, since a half cannot hold every count.
  return self.is_floating_point() ? self.div_(terms.to(toOpMathType(self.scalar_type())))
                                  : self.div_(terms, "floor");
}

Tensor scatter_reduce(const Tensor& self, int64_t dim, const Tensor& index, const Tensor& src,
                      std::string_view reduce, bool include_self) {
  Tensor out = contiguous_copy(self);
  return native::scatter_reduce_(out, dim, index, src, reduce, include_self);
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
