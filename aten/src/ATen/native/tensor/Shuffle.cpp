// Ops that move elements between the channels of images, or between channels and pixels.
#include <ATen/NativeFunctions.h>
#include <ATen/native/common/Allocate.h>
#include <ATen/native/tensor/Sizes.h>

namespace at::inline sconce::native {
namespace {

// Allocates images like `self`, whose channels, height and width are given.
Tensor images_like(const Tensor& self, IntArrayRef image) {
  DimVector sizes(self.sizes());
  std::ranges::copy(image, sizes.end() - 3);
  const bool is_batch = self.dim() == 4;
  return allocate(sizes, self.scalar_type(), self.device(),
                  is_batch ? self.suggest_memory_format() : MemoryFormat::Contiguous);
}

void check_images(const Tensor& self, int64_t factor) {
  TORCH_CHECK(self.dim() >= 3, "expected at least 3 dimensions, but the sizes are ", self.sizes());
  TORCH_CHECK(factor > 0, "the factor must be positive, not ", factor);
}

// Both of these give [..., channel, row in a cell, column in a cell, cell's row, cell's column].
Tensor cells_in_channels(const Tensor& coarse, int64_t factor) {
  return native::unflatten(coarse, -3, {-1, factor, factor});
}

Tensor cells_in_pixels(const Tensor& fine, int64_t factor) {
  const Tensor split =
      native::unflatten(native::unflatten(fine, -2, {-1, factor}), -1, {-1, factor});
  return native::movedim(split, {-3, -1}, {-4, -3});
}

}  // namespace

Tensor pixel_shuffle(const Tensor& self, int64_t upscale_factor) {
  const int64_t factor = upscale_factor;
  check_images(self, factor);
  const int64_t area = checked_product(factor, factor);
  TORCH_CHECK(self.size(-3) % area == 0, "the channels of sizes ", self.sizes(),
              " do not divide into squares of ", factor, " by ", factor);
  Tensor result = images_like(self, {self.size(-3) / area, checked_product(self.size(-2), factor),
                                     checked_product(self.size(-1), factor)});
  if (result.numel() > 0) cells_in_pixels(result, factor).copy_(cells_in_channels(self, factor));
  return result;
}

Tensor pixel_unshuffle(const Tensor& self, int64_t downscale_factor) {
  const int64_t factor = downscale_factor;
  check_images(self, factor);
  TORCH_CHECK(self.size(-2) % factor == 0 && self.size(-1) % factor == 0, "images of sizes ",
              self.sizes(), " do not divide into squares of ", factor, " by ", factor);
  const int64_t channels = checked_product(self.size(-3), checked_product(factor, factor));
  Tensor result = images_like(self, {channels, self.size(-2) / factor, self.size(-1) / factor});
  if (result.numel() > 0) cells_in_channels(result, factor).copy_(cells_in_pixels(self, factor));
  return result;
}

Tensor channel_shuffle(const Tensor& self, int64_t groups) {
  check_images(self, groups);
  TORCH_CHECK(self.size(1) % groups == 0, "the channels of sizes ", self.sizes(),
              " do not divide into ", groups, " groups");
  Tensor result =
      allocate(self.sizes(), self.scalar_type(), self.device(), self.suggest_memory_format());
  if (result.numel() == 0) return result;
  native::unflatten(result, 1, {-1, groups})
      .copy_(native::unflatten(self, 1, {groups, -1}).transpose(1, 2));
  return result;
}

}  // namespace at::inline sconce::native
