#include <ATen/NativeFunctions.h>
#include <ATen/native/common/Allocate.h>
#include <ATen/native/common/ArgumentChecks.h>
#include <ATen/native/common/Backend.h>
#include <ATen/native/pool/PoolGeometry.h>
#include <ATen/native/pool/PoolProblem.h>

#include <algorithm>
#include <array>

namespace at::inline sconce::native {
namespace {

using ValuesAndIndices = std::tuple<Tensor, Tensor>;
enum class Indices : bool { Unwanted, Wanted };

MemoryFormat format_of(const Tensor& self, int64_t rank) {
  return self.dim() == rank + 2 ? self.suggest_memory_format() : MemoryFormat::Contiguous;
}

ValuesAndIndices pool(PoolOp op, const Tensor& self, PoolGeometry geometry, Indices wanted) {
  auto& [rank, depth, shape] = geometry;
  // A signal is an image of one row, which may have its channels last.
  const Tensor images = rank == 1 ? self.unsqueeze(-2) : self;
  const int64_t axes = std::max<int64_t>(rank, 2);
  DimVector sizes(images.sizes().begin(), images.sizes().end() - axes);
  if (rank == 3) sizes.push_back(depth.output);
  sizes.push_back(shape.height.output);
  sizes.push_back(shape.width.output);
  const bool locates = wanted == Indices::Wanted;
  // PyTorch's max_pool1d alone is contiguous whatever the input.
  const bool keeps_format = rank != 1 || op != PoolOp::Max || locates;
  const MemoryFormat format = keeps_format ? format_of(images, axes) : MemoryFormat::Contiguous;
  const auto make = [&](ScalarType type) {
    Tensor made = allocate(sizes, type, self.device(), format);
    return rank == 1 ? made.squeeze(-2) : made;
  };
  const Tensor values = make(self.scalar_type());
  const Tensor indices = locates ? make(kLong) : Tensor();
  if (values.numel() == 0) return {values, indices};

  const Tensor input = images.contiguous(format);
  const int64_t batch = self.dim() == rank + 2 ? self.size(0) : 1;
  const bool channels_last = format != MemoryFormat::Contiguous;
  shape.channels = channels_last ? self.size(1) : 1;
  shape.images = channels_last ? batch : batch * self.size(-rank - 1);
  execute(self.device(),
          PoolProblem{op, self.scalar_type(), raw_data(input), raw_data(values), shape, depth, rank,
                      locates ? static_cast<int64_t*>(raw_data(indices)) : nullptr});
  return {values, indices};
}

ValuesAndIndices max_pool(const Tensor& self, PoolGeometry geometry, Indices wanted) {
  TORCH_CHECK(self.scalar_type() != kBool, "does not take a Bool tensor");
  const auto bits = static_cast<int32_t>(8 * std::min<int64_t>(self.element_size(), 4));
  geometry.shape.lowest = self.scalar_type() == kByte ? 0 : INT32_MIN >> (32 - bits);
  return pool(PoolOp::Max, self, geometry, wanted);
}

Tensor avg_pool(const Tensor& self, PoolGeometry geometry, bool count_include_pad,
                std::optional<int64_t> divisor_override) {
  TORCH_CHECK(self.is_floating_point() || self.scalar_type() == kLong,
              "needs a floating-point or Long tensor, but got ", self.scalar_type());
  TORCH_CHECK(divisor_override != 0, "divisor_override must not be 0");
  geometry.shape.divisor = divisor_override.value_or(0);
  geometry.shape.count_padding = count_include_pad;
  return std::get<0>(pool(PoolOp::Average, self, geometry, Indices::Unwanted));
}

ValuesAndIndices adaptive_pool(PoolOp op, const Tensor& self, int64_t rank,
                               IntArrayRef output_size) {
  const bool averages = op == PoolOp::AdaptiveAverage;
  check_images(self, rank, self.dim() == rank + 1 || (averages && rank < 3));
  const PoolGeometry geometry = adaptive_geometry(self, rank, output_size);
  if (self.numel() > 0 && std::ranges::min(output_size) > 0) check_floating(self.scalar_type());
  return pool(op, self, geometry, averages ? Indices::Unwanted : Indices::Wanted);
}

bool is_global(IntArrayRef output_size, int64_t rank) {
  return std::ssize(output_size) == rank && std::ranges::count(output_size, 1) == rank;
}

/// A reduction shares one large window among many more threads than a pooling would.
Tensor global_average(const Tensor& self, int64_t rank) {
  static constexpr std::array<int64_t, 3> kLastDims = {-1, -2, -3};
  Tensor means = native::mean(self, IntArrayRef(kLastDims.data(), rank), true, std::nullopt);
  const MemoryFormat format = format_of(self, rank);
  if (format == MemoryFormat::Contiguous) return means;
  return make_view(means, means.sizes(), strides_like(means, format), 0);
}

}  // namespace

#define SCONCE_MAX_POOLS(rank)                                                                 \
  Tensor max_pool##rank##d(const Tensor& self, IntArrayRef kernel_size, IntArrayRef stride,    \
                           IntArrayRef padding, IntArrayRef dilation, bool ceil_mode) {        \
    const PoolGeometry geometry =                                                              \
        sliding_geometry(self, rank, kernel_size, stride, padding, dilation, ceil_mode);       \
    return std::get<0>(max_pool(self, geometry, Indices::Unwanted));                           \
  }                                                                                            \
  ValuesAndIndices max_pool##rank##d_with_indices(const Tensor& self, IntArrayRef kernel_size, \
                                                  IntArrayRef stride, IntArrayRef padding,     \
                                                  IntArrayRef dilation, bool ceil_mode) {      \
    const PoolGeometry geometry =                                                              \
        sliding_geometry(self, rank, kernel_size, stride, padding, dilation, ceil_mode);       \
    return max_pool(self, geometry, Indices::Wanted);                                          \
  }
SCONCE_MAX_POOLS(1)
SCONCE_MAX_POOLS(2)
SCONCE_MAX_POOLS(3)
#undef SCONCE_MAX_POOLS

Tensor avg_pool1d(const Tensor& self, IntArrayRef kernel_size, IntArrayRef stride,
                  IntArrayRef padding, bool ceil_mode, bool count_include_pad) {
  return avg_pool(self, sliding_geometry(self, 1, kernel_size, stride, padding, 1, ceil_mode),
                  count_include_pad, std::nullopt);
}

Tensor avg_pool2d(const Tensor& self, IntArrayRef kernel_size, IntArrayRef stride,
                  IntArrayRef padding, bool ceil_mode, bool count_include_pad,
                  std::optional<int64_t> divisor_override) {
  return avg_pool(self, sliding_geometry(self, 2, kernel_size, stride, padding, 1, ceil_mode),
                  count_include_pad, divisor_override);
}

// PyTorch gives this and the adaptive poolings of volumes contiguous results, whatever the input.
Tensor avg_pool3d(const Tensor& self, IntArrayRef kernel_size, IntArrayRef stride,
                  IntArrayRef padding, bool ceil_mode, bool count_include_pad,
                  std::optional<int64_t> divisor_override) {
  const PoolGeometry geometry =
      sliding_geometry(self, 3, kernel_size, stride, padding, 1, ceil_mode);
  for (const math::PoolAxis& axis : {geometry.depth, geometry.shape.height, geometry.shape.width}) {
    TORCH_CHECK(axis.kernel <= axis.input, "kernel_size ", kernel_size,
                " is larger than an input of sizes ", self.sizes());
  }
  return avg_pool(self, geometry, count_include_pad, divisor_override).contiguous();
}

Tensor _adaptive_avg_pool2d(const Tensor& self, IntArrayRef output_size) {
  check_images(self, 2, true);
  return native::adaptive_avg_pool2d(self, output_size);
}

Tensor _adaptive_avg_pool3d(const Tensor& self, IntArrayRef output_size) {
  check_images(self, 3, self.dim() == 4);
  return native::adaptive_avg_pool3d(self, output_size).contiguous();
}

Tensor adaptive_avg_pool1d(const Tensor& self, IntArrayRef output_size) {
  if (is_global(output_size, 1) && (self.dim() == 2 || self.dim() == 3))
    return global_average(self, 1);
  return std::get<0>(adaptive_pool(PoolOp::AdaptiveAverage, self, 1, output_size));
}

Tensor adaptive_avg_pool2d(const Tensor& self, IntArrayRef output_size) {
  if (is_global(output_size, 2)) return global_average(self, 2);
  return std::get<0>(adaptive_pool(PoolOp::AdaptiveAverage, self, 2, output_size));
}

Tensor adaptive_avg_pool3d(const Tensor& self, IntArrayRef output_size) {
  if (is_global(output_size, 3)) return global_average(self, 3);
  return std::get<0>(adaptive_pool(PoolOp::AdaptiveAverage, self, 3, output_size)).contiguous();
}

ValuesAndIndices adaptive_max_pool1d(const Tensor& self, IntArrayRef output_size) {
  return adaptive_pool(PoolOp::AdaptiveMax, self, 1, output_size);
}

ValuesAndIndices adaptive_max_pool2d(const Tensor& self, IntArrayRef output_size) {
  return adaptive_pool(PoolOp::AdaptiveMax, self, 2, output_size);
}

ValuesAndIndices adaptive_max_pool3d(const Tensor& self, IntArrayRef output_size) {
  const auto [values, indices] = adaptive_pool(PoolOp::AdaptiveMax, self, 3, output_size);
  return {values.contiguous(), indices.contiguous()};
}

}  // namespace at::inline sconce::native
