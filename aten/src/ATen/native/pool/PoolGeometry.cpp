#include <ATen/native/pool/PoolGeometry.h>

#include <array>

namespace at::inline sconce::native {
namespace {

/// The entry for dimension `dim`, counted from -1 backwards.
int64_t entry(IntArrayRef list, int64_t rank, int64_t dim, const char* name, int64_t least) {
  TORCH_CHECK(list.size() == 1 || std::ssize(list) == rank, name,
              " must be one number, or one for each of ", rank, " dimensions, but is ", list);
  const int64_t value = list[list.size() == 1 ? 0 : rank + dim];
  TORCH_CHECK(value >= least && value <= INT32_MAX, name, " is ", list, ", but must be from ",
              least, " to ", INT32_MAX);
  return value;
}

template <class AxisOf>
PoolGeometry geometry_of(int64_t rank, const AxisOf& axis_of) {
  const auto axis = [&](int64_t dim) { return dim < -rank ? math::PoolAxis{1, 1} : axis_of(dim); };
  return {rank, axis(-3), {.height = axis(-2), .width = axis(-1)}};
}

}  // namespace

void check_images(const Tensor& self, int64_t rank, bool may_lack_channels) {
  static constexpr std::array kImages = {"a signal [C, L]", "an image [C, H, W]",
                                         "a volume [C, D, H, W]"};
  TORCH_CHECK_INDEX(self.dim() == rank + 1 || self.dim() == rank + 2, "needs ",
                    kImages.at(rank - 1), " or a batch of them, but got sizes ", self.sizes());
  for (int64_t dim = may_lack_channels ? -rank : -rank - 1; dim < 0; ++dim) {
    TORCH_CHECK(self.size(dim) > 0, "needs images that are not empty, but got sizes ",
                self.sizes());
  }
}

PoolGeometry sliding_geometry(const Tensor& self, int64_t rank, IntArrayRef kernel_size,
                              IntArrayRef stride, IntArrayRef padding, IntArrayRef dilation,
                              bool ceil_mode) {
  check_images(self, rank, false);
  return geometry_of(rank, [&](int64_t dim) {
    math::PoolAxis axis{
        .input = self.size(dim),
        .kernel = entry(kernel_size, rank, dim, "kernel_size", 1),
        .stride = entry(stride.empty() ? kernel_size : stride, rank, dim, "stride", 1),
        .padding = entry(padding, rank, dim, "padding", 0),
        .dilation = entry(dilation, rank, dim, "dilation", 1)};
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
  });
}

PoolGeometry adaptive_geometry(const Tensor& self, int64_t rank, IntArrayRef output_size) {
  TORCH_CHECK(std::ssize(output_size) == rank, "output_size must have a number for each of ", rank,
              " dimensions, but is ", output_size);
  return geometry_of(rank, [&](int64_t dim) {
    return math::PoolAxis{self.size(dim), entry(output_size, rank, dim, "output_size", 0)};
  });
}

}  // namespace at::inline sconce::native
