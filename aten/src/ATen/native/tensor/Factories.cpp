#include <ATen/NativeFunctions.h>
#include <ATen/OpMathType.h>
#include <ATen/native/common/ArgumentChecks.h>
#include <ATen/native/common/Options.h>
#include <ATen/native/elementwise/Elementwise.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace at::inline sconce::native {
namespace {

using Format = std::optional<MemoryFormat>;

Tensor filled(Tensor tensor, const Scalar& value) {
  tensor.fill_(value);
  return tensor;
}

int64_t integer_range_length(int64_t start, int64_t end, int64_t step) {
  __extension__ using Wide = __int128;
  const Wide length = (Wide{end} - start + step + (step > 0 ? -1 : 1)) / step;
  return static_cast<int64_t>(std::min<Wide>(length, INT64_MAX));
}

Scalar end_of_range(const Tensor& end) {
  TORCH_CHECK(end.dim() == 0, "an end must have no dimensions, but its sizes are ", end.sizes());
  return end.item();
}

}  // namespace

Tensor empty(IntArrayRef size, SCONCE_FACTORY_PARAMETERS, Format memory_format) {
  return SCONCE_FACTORY_OPTIONS.allocate(size, memory_format.value_or(MemoryFormat::Contiguous));
}

Tensor empty_strided(IntArrayRef size, IntArrayRef stride, SCONCE_FACTORY_PARAMETERS) {
  return SCONCE_FACTORY_OPTIONS.allocate(size, stride);
}

Tensor empty_permuted(IntArrayRef size, IntArrayRef physical_layout, SCONCE_FACTORY_PARAMETERS) {
  DimVector dims(size.size());
  std::iota(dims.begin(), dims.end(), 0);
  TORCH_CHECK(std::ranges::is_permutation(physical_layout, dims), physical_layout,
              " is not an order of the dimensions of ", size);
  std::ranges::reverse_copy(physical_layout, dims.begin());
  return SCONCE_FACTORY_OPTIONS.allocate(size, strides_in_order(size, dims));
}

Tensor zeros(IntArrayRef size, SCONCE_FACTORY_PARAMETERS) {
  return filled(SCONCE_FACTORY_OPTIONS.allocate(size), 0);
}

Tensor ones(IntArrayRef size, SCONCE_FACTORY_PARAMETERS) {
  return filled(SCONCE_FACTORY_OPTIONS.allocate(size), 1);
}

Tensor full(IntArrayRef size, const Scalar& fill_value, SCONCE_FACTORY_PARAMETERS) {
  const ScalarType inferred = promoted_type(Operand(fill_value));
  return filled(SCONCE_FACTORY_OPTIONS.or_dtype(inferred).allocate(size), fill_value);
}

Tensor scalar_tensor(const Scalar& s, SCONCE_FACTORY_PARAMETERS) {
  return filled(SCONCE_FACTORY_OPTIONS.allocate({}), s);
}

Tensor empty_like(const Tensor& self, SCONCE_FACTORY_PARAMETERS, Format memory_format) {
  const DimVector strides = strides_like(self, memory_format.value_or(MemoryFormat::Preserve));
  return SCONCE_FACTORY_OPTIONS.or_those_of(self).allocate(self.sizes(), strides);
}

Tensor full_like(const Tensor& self, const Scalar& fill_value, SCONCE_FACTORY_PARAMETERS,
                 Format memory_format) {
  return filled(native::empty_like(self, SCONCE_FACTORY_ARGUMENTS, memory_format), fill_value);
}

Tensor zeros_like(const Tensor& self, SCONCE_FACTORY_PARAMETERS, Format memory_format) {
  return native::full_like(self, 0, SCONCE_FACTORY_ARGUMENTS, memory_format);
}

Tensor ones_like(const Tensor& self, SCONCE_FACTORY_PARAMETERS, Format memory_format) {
  return native::full_like(self, 1, SCONCE_FACTORY_ARGUMENTS, memory_format);
}

Tensor new_empty(const Tensor& self, IntArrayRef size, SCONCE_FACTORY_PARAMETERS) {
  return SCONCE_FACTORY_OPTIONS.or_those_of(self).allocate(size);
}

Tensor new_empty_strided(const Tensor& self, IntArrayRef size, IntArrayRef stride,
                         SCONCE_FACTORY_PARAMETERS) {
  return SCONCE_FACTORY_OPTIONS.or_those_of(self).allocate(size, stride);
}

Tensor new_full(const Tensor& self, IntArrayRef size, const Scalar& fill_value,
                SCONCE_FACTORY_PARAMETERS) {
  return filled(native::new_empty(self, size, SCONCE_FACTORY_ARGUMENTS), fill_value);
}

Tensor new_zeros(const Tensor& self, IntArrayRef size, SCONCE_FACTORY_PARAMETERS) {
  return native::new_full(self, size, 0, SCONCE_FACTORY_ARGUMENTS);
}

Tensor new_ones(const Tensor& self, IntArrayRef size, SCONCE_FACTORY_PARAMETERS) {
  return native::new_full(self, size, 1, SCONCE_FACTORY_ARGUMENTS);
}

Tensor arange(const Scalar& end, SCONCE_FACTORY_PARAMETERS) {
  return native::arange(0, end, 1, SCONCE_FACTORY_ARGUMENTS);
}

Tensor arange(const Scalar& start, const Scalar& end, SCONCE_FACTORY_PARAMETERS) {
  return native::arange(start, end, 1, SCONCE_FACTORY_ARGUMENTS);
}

Tensor arange(const Scalar& start, const Scalar& end, const Scalar& step,
              SCONCE_FACTORY_PARAMETERS) {
  const bool whole = !start.isFloatingPoint() && !end.isFloatingPoint() && !step.isFloatingPoint();
  const Options options = SCONCE_FACTORY_OPTIONS.or_dtype(whole ? kLong : kFloat);
  const ScalarType result = options.dtype();
  TORCH_CHECK_NOT_IMPLEMENTED(result != kBool, "not implemented for ", result);
  const double steps = (end.toDouble() - start.toDouble()) / step.toDouble();
  TORCH_CHECK(steps >= 0 && steps < 0x1p63, "cannot go from ", start, " to ", end, " in steps of ",
              step);
  TORCH_CHECK(isFloatingType(result) || step.toLong() != 0, "steps of ", step,
              " are too small for ", result);
  const bool counts_in_integers =
      result == kLong || (whole && start.fits(kLong) && end.fits(kLong) && step.fits(kLong));
  const int64_t length = counts_in_integers
                             ? integer_range_length(start.toLong(), end.toLong(), step.toLong())
                             : static_cast<int64_t>(std::ceil(steps));
  Tensor range = options.allocate(length);
  const ScalarType compute = isFloatingType(result) ? kDouble : kLong;
  elementwise(Computation{FunctorId::Arange, compute, compute, result}, in_place(range),
              {position(), start, step});
  return range;
}

Tensor linspace(const Scalar& start, const Scalar& end, int64_t steps, SCONCE_FACTORY_PARAMETERS) {
  TORCH_CHECK(steps >= 0, "the number of steps cannot be negative, but is ", steps);
  Tensor range = SCONCE_FACTORY_OPTIONS.allocate(steps);
  if (steps == 1) return filled(std::move(range), start);
  // An integer range runs between its ends as that dtype would hold them.
  const auto end_point = [&](const Scalar& value) {
    value.check_fits(range.scalar_type());
    return range.is_floating_point() ? value : Scalar(value.toLong());
  };
  elementwise(Computation{FunctorId::Linspace, kDouble, kDouble, range.scalar_type()},
              in_place(range), {position(), Scalar(steps), end_point(start), end_point(end)});
  return range;
}

Tensor linspace(const Scalar& start, const Tensor& end, int64_t steps, SCONCE_FACTORY_PARAMETERS) {
  return native::linspace(start, end_of_range(end), steps, SCONCE_FACTORY_ARGUMENTS);
}

Tensor linspace(const Tensor& start, const Scalar& end, int64_t steps, SCONCE_FACTORY_PARAMETERS) {
  return native::linspace(end_of_range(start), end, steps, SCONCE_FACTORY_ARGUMENTS);
}

Tensor linspace(const Tensor& start, const Tensor& end, int64_t steps, SCONCE_FACTORY_PARAMETERS) {
  return native::linspace(end_of_range(start), end, steps, SCONCE_FACTORY_ARGUMENTS);
}

Tensor eye(int64_t n, SCONCE_FACTORY_PARAMETERS) {
  return native::eye(n, n, SCONCE_FACTORY_ARGUMENTS);
}

Tensor eye(int64_t n, int64_t m, SCONCE_FACTORY_PARAMETERS) {
  Tensor matrix = native::zeros({n, m}, SCONCE_FACTORY_ARGUMENTS);
  matrix.diagonal().fill_(1);
  return matrix;
}

}  // namespace at::inline sconce::native
