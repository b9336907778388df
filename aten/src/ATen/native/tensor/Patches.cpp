// Between images, and columns that each hold what a sliding window covers.
#include <ATen/NativeFunctions.h>
#include <ATen/OpMathType.h>
#include <ATen/native/common/Allocate.h>
#include <ATen/native/tensor/Sizes.h>

#include <numeric>

namespace at::inline sconce::native {
namespace {

struct SlidingWindow {
  SlidingWindow(IntArrayRef image, IntArrayRef kernel, IntArrayRef dilation, IntArrayRef padding,
                IntArrayRef stride)
      : kernel(kernel), dilation(dilation), stride(stride) {
    const auto check_pair = [](const char* name, IntArrayRef pair, int64_t least) {
      TORCH_CHECK(pair.size() == 2 && pair[0] >= least && pair[1] >= least, "the ", name,
                  " must be two numbers of at least ", least, ", not ", pair);
    };
    check_pair("size of an image", image, 0);
    check_pair("kernel size", kernel, 1);
    check_pair("dilation", dilation, 1);
    check_pair("padding", padding, 0);
    check_pair("stride", stride, 1);
    for (size_t axis = 0; axis < 2; ++axis) {
      padded[axis] = checked_sum(image[axis], checked_product(2, padding[axis]));
      const int64_t reach = checked_product(kernel[axis] - 1, dilation[axis]);
      TORCH_CHECK(reach < padded[axis], "a kernel of ", kernel, " with dilation ", dilation,
                  " does not fit in an image of ", image, " with padding ", padding);
      places[axis] = (padded[axis] - 1 - reach) / stride[axis] + 1;
    }
  }

  /// Views padded images as [batch, channel, kernel's row and column, window's row and column].
  Tensor over(const Tensor& images) const {
    const IntArrayRef steps = images.strides();
    // A stride or dilation beyond the image is never taken.
    const auto step = [&](IntArrayRef of, size_t axis) {
      return std::min(of[axis], padded[axis]) * steps[2 + axis];
    };
    return make_view(images,
                     {images.size(0), images.size(1), kernel[0], kernel[1], places[0], places[1]},
                     {steps[0], steps[1], step(dilation, 0), step(dilation, 1), step(stride, 0),
                      step(stride, 1)},
                     images.storage_offset());
  }

  /// How many neighbouring taps of the kernel never meet on a pixel, wherever the window is.
  int64_t taps_apart(size_t axis) const {
    if (places[axis] == 1) return kernel[axis];
    return std::min(kernel[axis], stride[axis] / std::gcd(stride[axis], dilation[axis]));
  }

  IntArrayRef kernel, dilation, stride;
  std::array<int64_t, 2> padded{};
  std::array<int64_t, 2> places{};
};

Tensor as_batch(const Tensor& self, int64_t item_rank) {
  TORCH_CHECK_NOT_IMPLEMENTED(!isIntegralType(self.scalar_type(), false), "not implemented for ",
                              self.scalar_type());
  Tensor batch = self.dim() == item_rank ? native::unsqueeze(self, 0) : self;
  TORCH_CHECK(batch.dim() == item_rank + 1 && std::ranges::count(batch.sizes().slice(1), 0) == 0,
              "expected ", item_rank,
              " dimensions that are not empty, or a batch of such, but the sizes are ",
              self.sizes());
  return batch;
}

}  // namespace

Tensor im2col(const Tensor& self, IntArrayRef kernel_size, IntArrayRef dilation,
              IntArrayRef padding, IntArrayRef stride) {
  Tensor images = as_batch(self, 3);
  const SlidingWindow window(images.sizes().slice(2), kernel_size, dilation, padding, stride);
  if (padding[0] != 0 || padding[1] != 0)
    images = native::constant_pad_nd(images, {padding[1], padding[1], padding[0], padding[0]}, 0);
  const Tensor columns =
      window.over(images).clone(MemoryFormat::Contiguous).flatten(4).flatten(1, 3);
  return self.dim() == 3 ? native::squeeze(columns, 0) : columns;
}

Tensor col2im(const Tensor& self, IntArrayRef output_size, IntArrayRef kernel_size,
              IntArrayRef dilation, IntArrayRef padding, IntArrayRef stride) {
  const Tensor columns = as_batch(self, 2);
  const SlidingWindow window(output_size, kernel_size, dilation, padding, stride);
  const int64_t taps = checked_product(kernel_size[0], kernel_size[1]);
  TORCH_CHECK(columns.size(1) % taps == 0 &&
                  columns.size(2) == checked_product(window.places[0], window.places[1]),
              "sizes ", self.sizes(), " are not those of a kernel of ", kernel_size, " at ",
              IntArrayRef(window.places), " places");
  const ScalarType dtype = self.scalar_type();
  const Tensor sums =
      self.new_zeros({columns.size(0), columns.size(1) / taps, window.padded[0], window.padded[1]},
                     toOpMathType(dtype));
  const Tensor targets = window.over(sums);
  const Tensor terms = native::view(columns, targets.sizes());
  const int64_t rows = window.taps_apart(0);
  const int64_t across = window.taps_apart(1);
  for (int64_t row = 0; row < kernel_size[0]; row += rows) {
    for (int64_t column = 0; column < kernel_size[1]; column += across) {
      const auto group = [&](const Tensor& all) {
        return all.slice(2, row, row + rows).slice(3, column, column + across);
      };
      group(targets).add_(group(terms));
    }
  }
  const Tensor inside =
      sums.narrow(2, padding[0], output_size[0]).narrow(3, padding[1], output_size[1]);
  const Tensor images =
      inside.to(dtype, false, inside.numel() != sums.numel(), MemoryFormat::Contiguous);
  return self.dim() == 2 ? native::squeeze(images, 0) : images;
}

}  // namespace at::inline sconce::native
