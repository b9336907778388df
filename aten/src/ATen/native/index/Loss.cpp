#include <ATen/native/index/Loss.h>

#include <ATen/Functions.h>
#include <ATen/NativeFunctions.h>
#include <ATen/OpMathType.h>
#include <ATen/native/common/Allocate.h>
#include <ATen/native/common/ArgumentChecks.h>
#include <ATen/native/common/Backend.h>
#include <ATen/native/elementwise/Operand.h>
#include <ATen/native/index/IndexProblem.h>

namespace at::inline sconce::native {
namespace {

int64_t class_dim(const Tensor& input) { return input.dim() == 1 ? 0 : 1; }

void check_arguments(const Tensor& input, const Tensor& target, const Tensor* weight,
                     int64_t reduction) {
  common_device({&input, &target, weight});
  TORCH_CHECK_VALUE(input.dim() >= 1, "the input needs a dimension of classes");
  TORCH_CHECK(input.is_floating_point(), "the input must be floating-point, not ",
              input.scalar_type());
  check_loss_reduction(reduction);
  const int64_t classes = input.size(class_dim(input));
  TORCH_CHECK(weight == nullptr || (weight->dim() <= 1 && weight->numel() == classes),
              "a weight of sizes ", weight->sizes(), " does not fit ", classes, " classes");
}

void check_labels(const Tensor& input, const Tensor& target, const Tensor* weight) {
  TORCH_CHECK(target.scalar_type() == kLong || (target.scalar_type() == kByte && input.dim() <= 2),
              "the labels must be Long, not ", target.scalar_type());
  DimVector expected(input.sizes());
  expected.erase(expected.begin() + class_dim(input));
  const bool one_label = input.dim() == 1 && target.dim() == 1 && target.numel() == 1;
  TORCH_CHECK_VALUE(target.sizes() == IntArrayRef(expected) || one_label, "an input of sizes ",
                    input.sizes(), " needs labels of sizes ", IntArrayRef(expected), ", not ",
                    target.sizes());
  TORCH_CHECK(weight == nullptr || weight->scalar_type() == input.scalar_type(), "the weight is ",
              weight->scalar_type(), " but the input is ", input.scalar_type());
}

Tensor weighted(const Tensor& input, const Tensor* weight) {
  if (weight == nullptr) return input;
  DimVector sizes(input.dim(), 1);
  sizes[class_dim(input)] = weight->numel();
  return input * weight->reshape(sizes);
}

Tensor label_loss(const Tensor& input, const Tensor& target, const Tensor* weight,
                  int64_t reduction, int64_t ignore_index, double smoothing) {
  const int64_t dim = class_dim(input);
  const int64_t classes = input.size(dim);
  const int64_t batch = input.dim() == 1 ? 1 : input.size(0);
  const int64_t places = batch == 0 ? 1 : target.numel() / batch;
  const Tensor planes = input.reshape({batch, classes, places});
  const Tensor labels = target.to(kLong).contiguous();
  const Tensor weights =
      weight != nullptr ? weight->to(input.scalar_type()).contiguous() : Tensor();
  const Tensor class_sums = smoothing > 0
                                ? weighted(input, weight)
                                      .sum({dim}, false, toOpMathType(input.scalar_type()))
                                      .contiguous()
                                : Tensor();
  const bool per_label = reduction == Reduction::None && input.dim() != 1;
  Tensor out =
      allocate(per_label ? target.sizes() : IntArrayRef(), input.scalar_type(), input.device());
  if (out.numel() == 0) return out;

  NllProblem problem{{.input = raw_data(planes),
                      .target = static_cast<const int64_t*>(raw_data(labels)),
                      .weight = weights.defined() ? raw_data(weights) : nullptr,
                      .class_sums = class_sums.defined() ? raw_data(class_sums) : nullptr,
                      .count = labels.numel(),
                      .classes = classes,
                      .places = places,
                      .batch_stride = planes.stride(0),
                      .class_stride = planes.stride(1),
                      .place_stride = planes.stride(2),
                      .ignore_index = ignore_index,
                      .smoothing = smoothing},
                     input.scalar_type(),
                     static_cast<Reduction::Reduction>(reduction),
                     raw_data(out),
                     {}};
  append_index_notes(problem.target_notes, IndexUnit::Classes, dim, labels);
  execute(input.device(), problem);
  return out;
}

Tensor probability_loss(const Tensor& input, const Tensor& target, const Tensor* weight,
                        int64_t reduction, double smoothing) {
  const int64_t dim = class_dim(input);
  const auto classes = static_cast<double>(input.size(dim));
  const Tensor wanted =
      smoothing > 0
          ? target.to(toOpMathType(target.scalar_type())) * (1 - smoothing) + smoothing / classes
          : target;
  const Tensor terms = weighted(input * wanted, weight);
  if (reduction == Reduction::None) return -terms.sum({dim});
  const double positions = static_cast<double>(input.numel()) / classes;
  return terms.sum() / (reduction == Reduction::Mean ? -positions : -1);
}

}  // namespace

void check_loss_reduction(int64_t reduction) {
  TORCH_CHECK_VALUE(reduction >= Reduction::None && reduction <= Reduction::Sum,
                    "reduction must be None (0), Mean (1) or Sum (2), not ", reduction);
}

Tensor nll_loss_nd(const Tensor& self, const Tensor& target, const std::optional<Tensor>& weight,
                   int64_t reduction, int64_t ignore_index) {
  check_arguments(self, target, given(weight), reduction);
  check_labels(self, target, given(weight));
  return label_loss(self, target, given(weight), reduction, ignore_index, 0);
}

Tensor nll_loss(const Tensor& self, const Tensor& target, const std::optional<Tensor>& weight,
                int64_t reduction, int64_t ignore_index) {
  TORCH_CHECK(self.dim() <= 2, "the input must have 1 or 2 dimensions, not sizes ", self.sizes(),
              "; nll_loss_nd takes more");
  return native::nll_loss_nd(self, target, weight, reduction, ignore_index);
}

Tensor cross_entropy_loss(const Tensor& self, const Tensor& target,
                          const std::optional<Tensor>& weight, int64_t reduction,
                          int64_t ignore_index, double label_smoothing) {
  check_arguments(self, target, given(weight), reduction);
  TORCH_CHECK(!(label_smoothing > 1), "label_smoothing must be at most 1, not ", label_smoothing);
  const Tensor* const weights = given(weight);
  const bool has_labels = self.sizes() != target.sizes();
  ScalarType dtype = self.scalar_type();
  // Weights and probabilities can make terms cancel, which would magnify a half's rounding.
  const bool may_cancel = weights != nullptr || !has_labels;
  const Tensor input = self.log_softmax(class_dim(self), may_cancel ? toOpMathType(dtype) : dtype);
  if (has_labels) {
    check_labels(self, target, weights);
    return label_loss(input, target, weights, reduction, ignore_index, label_smoothing).to(dtype);
  }
  TORCH_CHECK(target.is_floating_point(),
              "a target of the input's sizes holds probabilities, so "
              "it must be floating-point, not ",
              target.scalar_type());
  TORCH_CHECK(ignore_index < 0, "ignore_index ", ignore_index, " does not apply to probabilities");
  dtype = promoteTypes(dtype, target.scalar_type());
  if (weights != nullptr) dtype = promoteTypes(dtype, weights->scalar_type());
  return probability_loss(input, target, weights, reduction, label_smoothing).to(dtype);
}

}  // namespace at::inline sconce::native
