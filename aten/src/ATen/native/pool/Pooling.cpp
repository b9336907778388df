#include <ATen/NativeFunctions.h>
#include <ATen/native/common/Allocate.h>
#include <ATen/native/common/ArgumentChecks.h>
#include <ATen/native/common/Backend.h>
#include <ATen/native/pool/PoolProblem.h>

#include <algorithm>

namespace at::inline sconce::native {
namespace {

void check_images(const Tensor& self, bool may_lack_channels) {
  TORCH_CHECK_INDEX(self.dim() == 3 || self.dim() == 4,
                    "needs an image [C, H, W] or a batch of them, but got sizes ", self.sizes());
  TORCH_CHECK(self.size(-1) > 0 && self.size(-2) > 0 && (may_lack_channels || self.size(-3) > 0),
              "needs images that are not empty, but got sizes ", self.sizes());
}

/// The entry for the height (0) or the width (1) of a list that may give one for both.
int64_t entry(IntArrayRef list, size_t axis, const char* name, int64_t least) {
  TORCH_CHECK(list.size() == 1 || list.size() == 2, name, " must be one or two numbers, but is ",
              list);
  const int64_t value = list[list.size() == 1 ? 0 : axis];
  TORCH_CHECK(value >= least && value <= INT32_MAX, name, " is ", list, ", but must be from ",
              least, " to ", INT32_MAX);
  return value;
}

math::PoolShape sliding_shape(const Tensor& self, IntArrayRef kernel_size, IntArrayRef stride,
                              IntArrayRef padding, IntArrayRef dilation, bool ceil_mode) {
  check_images(self, false);
  const auto axis_of = [&](size_t which) {
    math::PoolAxis axis{.input = self.size(which == 0 ? -2 : -1),
                        .kernel = entry(kernel_size, which, "kernel_size", 1),
                        .stride = entry(stride.empty() ? kernel_size : stride, which, "stride", 1),
                        .padding = entry(padding, which, "padding", 0),
                        .dilation = entry(dilation, which, "dilation", 1)};
    TORCH_CHECK(axis.padding <= axis.kernel / 2, "padding ", padding,
                " is more than half of kernel_size ", kernel_size);
    const int64_t room = axis.input + 2 * axis.padding - ((axis.kernel - 1) * axis.dilation + 1) +
                         (ceil_mode ? axis.stride - 1 : 0);
    TORCH_CHECK(room >= 0, "kernel_size ", kernel_size, " with dilation ", dilation,
                " does not fit an input of sizes ", self.sizes(), " with padding ", padding);
    axis.output = room / axis.stride + 1;
    // Rounding up must not add a window that starts past the input.
    if (ceil_mode && (axis.output - 1) * axis.stride >= axis.input + axis.padding) --axis.output;
    return axis;
  };
  return {.height = axis_of(0), .width = axis_of(1)};
}

MemoryFormat format_of(const Tensor& self) {
  return self.dim() == 4 ? self.suggest_memory_format() : MemoryFormat::Contiguous;
}

/// Fills in the images and channels of `shape`.
Tensor pool(PoolOp op, const Tensor& self, math::PoolShape shape) {
  DimVector sizes(self.sizes().begin(), self.sizes().end() - 2);
  sizes.push_back(shape.height.output);
  sizes.push_back(shape.width.output);
  const MemoryFormat format = format_of(self);
  Tensor result = allocate(sizes, self.scalar_type(), self.device(), format);
  if (result.numel() == 0) return result;

  const Tensor input = self.contiguous(format);
  const int64_t batch = self.dim() == 4 ? self.size(0) : 1;
  const bool channels_last = format == MemoryFormat::ChannelsLast;
  shape.channels = channels_last ? self.size(1) : 1;
  shape.images = channels_last ? batch : batch * self.size(-3);
  execute(self.device(),
          PoolProblem{op, self.scalar_type(), raw_data(input), raw_data(result), shape});
  return result;
}

}  // namespace

Tensor max_pool2d(const Tensor& self, IntArrayRef kernel_size, IntArrayRef stride,
                  IntArrayRef padding, IntArrayRef dilation, bool ceil_mode) {
  TORCH_CHECK(self.scalar_type() != kBool, "does not take a Bool tensor");
  math::PoolShape shape = sliding_shape(self, kernel_size, stride, padding, dilation, ceil_mode);
  const auto bits = static_cast<int32_t>(8 * std::min<int64_t>(self.element_size(), 4));
  shape.lowest = self.scalar_type() == kByte ? 0 : INT32_MIN >> (32 - bits);
  return pool(PoolOp::Max, self, shape);
}

Tensor avg_pool2d(const Tensor& self, IntArrayRef kernel_size, IntArrayRef stride,
                  IntArrayRef padding, bool ceil_mode, bool count_include_pad,
                  std::optional<int64_t> divisor_override) {
  math::PoolShape shape = sliding_shape(self, kernel_size, stride, padding, 1, ceil_mode);
  TORCH_CHECK(self.is_floating_point() || self.scalar_type() == kLong,
              "needs a floating-point or Long tensor, but got ", self.scalar_type());
  TORCH_CHECK(divisor_override != 0, "divisor_override must not be 0");
  shape.divisor = divisor_override.value_or(0);
  shape.count_padding = count_include_pad;
  return pool(PoolOp::Average, self, shape);
}

Tensor adaptive_avg_pool2d(const Tensor& self, IntArrayRef output_size) {
  TORCH_CHECK(output_size.size() == 2, "output_size must be two numbers, but is ", output_size);
  const int64_t height = entry(output_size, 0, "output_size", 0);
  const int64_t width = entry(output_size, 1, "output_size", 0);
  if (height == 1 && width == 1) {
    Tensor means = native::mean(self, IntArrayRef{-2, -1}, true, std::nullopt);
    if (format_of(self) != MemoryFormat::ChannelsLast) return means;
    return make_view(means, means.sizes(), strides_like(means, MemoryFormat::ChannelsLast), 0);
  }
  check_images(self, true);
  if (self.numel() > 0 && height > 0 && width > 0) check_floating(self.scalar_type());
  return pool(PoolOp::AdaptiveAverage, self,
              {.height = {self.size(-2), height}, .width = {self.size(-1), width}});
}

}  // namespace at::inline sconce::native
