#include <ATen/native/index/Search.h>

#include <ATen/Functions.h>
#include <ATen/NativeFunctions.h>
#include <ATen/native/common/Allocate.h>
#include <ATen/native/common/ArgumentChecks.h>
#include <ATen/native/common/Backend.h>
#include <ATen/native/elementwise/Operand.h>

namespace at::inline sconce::native {
namespace {

using math::SearchGoal;

// `sorted` is one line, or has one for each line of `values`. They are compared as `dtype`.
Tensor search_lines(const Tensor& sorted, const Tensor& values, ScalarType dtype, SearchGoal goal,
                    ScalarType result_type) {
  Tensor out = allocate(values.sizes(), result_type, values.device());
  if (out.numel() == 0) return out;
  const Tensor lines = sorted.to(dtype).contiguous();
  const Tensor sought = values.to(dtype).contiguous();
  execute(out.device(),
          SearchProblem{dtype,
                        {.lines = raw_data(lines),
                         .values = raw_data(sought),
                         .results = raw_data(out),
                         .length = sorted.size(-1),
                         .count = values.numel(),
                         .values_per_line = sorted.dim() == 1 ? values.numel() : values.size(-1),
                         .goal = goal,
                         .int32_places = result_type == kInt}});
  return out;
}

Tensor find_places(const Tensor& sorted, const Tensor& values, ScalarType dtype, bool out_int32,
                   bool right, std::optional<std::string_view> side, const Tensor* sorter) {
  common_device({&sorted, &values, sorter});
  TORCH_CHECK(!side || side == "left" || side == "right",
              R"(side must be "left" or "right", not ")", *side, "\"");
  TORCH_CHECK(!right || side != "left", R"(side is "left", but right is true)");
  TORCH_CHECK(sorted.dim() != 0, "the sorted sequence needs a dimension");
  const size_t batch_rank = sorted.dim() - 1;
  TORCH_CHECK(batch_rank == 0 ||
                  (values.dim() == sorted.dim() &&
                   values.sizes().slice(0, batch_rank) == sorted.sizes().slice(0, batch_rank)),
              "values of sizes ", values.sizes(), " must match a sorted sequence of sizes ",
              sorted.sizes(), " in all but the last dimension");
  TORCH_CHECK(!out_int32 || sorted.size(-1) < INT32_MAX, "places among ", sorted.size(-1),
              " elements do not fit an Int");
  TORCH_CHECK_NOT_IMPLEMENTED(dtype != kBool, "does not compare Bool with Bool");
  if (sorter != nullptr) {
    TORCH_CHECK(sorter->scalar_type() == kLong && sorter->sizes() == sorted.sizes(),
                "the sorter must be Long and of sizes ", sorted.sizes(), ", not ",
                sorter->scalar_type(), " and ", sorter->sizes());
  }
  return search_lines(sorter != nullptr ? sorted.gather(-1, *sorter) : sorted, values, dtype,
                      right || side == "right" ? SearchGoal::Right : SearchGoal::Left,
                      out_int32 ? kInt : kLong);
}

void check_boundaries(const Tensor& boundaries) {
  TORCH_CHECK(boundaries.dim() == 1, "the boundaries must be a vector, not of sizes ",
              boundaries.sizes());
}

void check_member_types(ScalarType elements, ScalarType tests) {
  TORCH_CHECK(elements != kBool && tests != kBool, "does not take Bool values");
}

}  // namespace

Tensor searchsorted(const Tensor& sorted_sequence, const Tensor& self, bool out_int32, bool right,
                    std::optional<std::string_view> side, const std::optional<Tensor>& sorter) {
  return find_places(sorted_sequence, self, promoted_type({sorted_sequence, self}), out_int32,
                     right, side, given(sorter));
}

Tensor searchsorted(const Tensor& sorted_sequence, const Scalar& self, bool out_int32, bool right,
                    std::optional<std::string_view> side, const std::optional<Tensor>& sorter) {
  const Tensor value = at::scalar_tensor(self, sorted_sequence.options().dtype(self.type()));
  return find_places(sorted_sequence, value, promoted_type({sorted_sequence, self}), out_int32,
                     right, side, given(sorter));
}

Tensor bucketize(const Tensor& self, const Tensor& boundaries, bool out_int32, bool right) {
  check_boundaries(boundaries);
  return native::searchsorted(boundaries, self, out_int32, right, std::nullopt, std::nullopt);
}

Tensor bucketize(const Scalar& self, const Tensor& boundaries, bool out_int32, bool right) {
  check_boundaries(boundaries);
  return native::searchsorted(boundaries, self, out_int32, right, std::nullopt, std::nullopt);
}

Tensor isin(const Tensor& elements, const Tensor& test_elements, bool /*assume_unique*/,
            bool invert) {
  common_device({&elements, &test_elements});
  check_member_types(elements.scalar_type(), test_elements.scalar_type());
  const ScalarType dtype = promoted_type({elements, test_elements});
  return search_lines(std::get<0>(test_elements.to(dtype).reshape({-1}).sort()), elements, dtype,
                      invert ? SearchGoal::Lacks : SearchGoal::Contains, kBool);
}

Tensor isin(const Tensor& elements, const Scalar& test_element, bool /*assume_unique*/,
            bool invert) {
  check_member_types(elements.scalar_type(), test_element.type());
  return (invert ? elements.ne(test_element) : elements.eq(test_element)).contiguous();
}

Tensor isin(const Scalar& element, const Tensor& test_elements, bool /*assume_unique*/,
            bool invert) {
  check_member_types(element.type(), test_elements.scalar_type());
  return invert ? test_elements.ne(element).all() : test_elements.eq(element).any();
}

}  // namespace at::inline sconce::native
