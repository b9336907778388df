#include <ATen/ATen.h>
#include <ATen/NativeFunctions.h>
#include <ATen/native/common/ArgumentChecks.h>
#include <ATen/native/matmul/QuantizedProblem.h>

namespace at::inline sconce::native {
namespace {

// The temporaries are several times the size of what they are made from.
constexpr int64_t kQuantizedAtOnce = 1 << 20;

// Measured with the scales as they will be stored. A scale that is 0 or not finite makes its own
// results so, whatever the values are.
Tensor nearest_steps(const Tensor& distances, const Tensor& scales, int lowest, int highest) {
  return (distances / scales.to(kFloat)).round_().nan_to_num_(0).clamp_(lowest, highest);
}

void quantize_to_int8(const Tensor& weights, const Tensor& values, const Tensor& scales) {
  scales.copy_(weights.abs().amax(1, true) / INT8_MAX);
  values.copy_(nearest_steps(weights, scales, -INT8_MAX, INT8_MAX));
}

void quantize_to_int4(const Tensor& weights, int64_t group_size, const Tensor& values,
                      const Tensor& scales) {
  const Tensor groups = weights.view({-1, group_size});
  const Tensor steps = scales.view({-1, 2}).narrow(1, 0, 1);
  const Tensor offsets = scales.view({-1, 2}).narrow(1, 1, 1);
  const Tensor least = groups.amin(1, true);
  steps.copy_(groups.amax(1, true) / 15 - least / 15);
  offsets.copy_(least + math::kInt4Zero * steps.to(kFloat));
  const Tensor codes =
      nearest_steps(groups - offsets.to(kFloat), steps, -math::kInt4Zero, math::kInt4Zero - 1)
          .add_(math::kInt4Zero)
          .view({-1, 2, 2, 2});
  // As math::int4_shift(): value 4j + 2h + p of a word is half h of its byte 2p + j.
  values.view({-1, 2, 2}).copy_(codes.select(2, 0).add(codes.select(2, 1), 16).mT());
}

}  // namespace

std::tuple<Tensor, Tensor> quantize_rows(const Tensor& self, int64_t bits, int64_t group_size,
                                         std::optional<ScalarType> dtype) {
  check_floating(self.scalar_type());
  const ScalarType scale_type = dtype.value_or(self.scalar_type());
  TORCH_CHECK(self.dim() == 2, "expected a matrix, but the sizes are ", self.sizes());
  TORCH_CHECK_VALUE(bits == 8 || bits == 4, "bits must be 8 or 4, but is ", bits);
  TORCH_CHECK_VALUE(is_scale_type(scale_type),
                    "the scales can be Float, Half or BFloat16, but not ", scale_type);
  const math::QuantizedRows shape{.values = nullptr,
                                  .scales = nullptr,
                                  .rows = self.size(0),
                                  .depth = self.size(1),
                                  .group_size = bits == 4 ? group_size : 0};
  TORCH_CHECK_VALUE(bits == 8 || (group_size > 0 && group_size % math::kInt4Run == 0 &&
                                  shape.depth % group_size == 0),
                    "group_size must be a multiple of 32 that divides a row of ", shape.depth,
                    ", but is ", group_size);
  const TensorOptions options = self.options();
  Tensor values =
      at::empty({shape.rows, shape.row_bytes()}, options.dtype(bits == 8 ? kChar : kByte));
  Tensor scales = at::zeros({shape.rows, shape.row_scales()}, options.dtype(scale_type));
  if (self.numel() == 0 || self.is_meta()) return {values, scales};

  const int64_t rows_at_once = std::max<int64_t>(kQuantizedAtOnce / shape.depth, 1);
  for (int64_t first = 0; first < shape.rows; first += rows_at_once) {
    const auto part = [&](const Tensor& all) { return all.slice(0, first, first + rows_at_once); };
    const Tensor weights = part(self).to(kFloat).contiguous();
    bits == 8 ? quantize_to_int8(weights, part(values), part(scales))
              : quantize_to_int4(weights, group_size, part(values), part(scales));
  }
  return {values, scales};
}

}  // namespace at::inline sconce::native
