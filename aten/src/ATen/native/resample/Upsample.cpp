#include <ATen/NativeFunctions.h>
#include <ATen/native/common/Allocate.h>
#include <ATen/native/common/Backend.h>
#include <ATen/native/resample/ResampleProblem.h>

#include <algorithm>
#include <array>

namespace at::inline sconce::native {
namespace {

using Scale = std::optional<double>;
using ScaleFactors = std::optional<ArrayRef<double>>;

struct Method {
  ResampleFilter filter;
  int64_t rank;
  bool centred;  ///< Whether a pixel's value lies at its centre, or else at its start.
  bool align_corners = false;
};

Method nearest(int64_t rank) { return {ResampleFilter::Nearest, rank, false}; }
Method nearest_exact(int64_t rank) { return {ResampleFilter::Nearest, rank, true}; }
Method blend(ResampleFilter filter, int64_t rank, bool align_corners) {
  return {filter, rank, !align_corners || is_smooth(filter), align_corners};
}

/// Input pixels for each output pixel. The exceptions are those of PyTorch on the CPU.
double scale_of(const Method& method, int64_t input, int64_t output, Scale factor,
                ScalarType type) {
  const bool picks = method.filter == ResampleFilter::Nearest;
  const bool picks_in_image = picks && method.rank == 2;
  if (picks_in_image && !method.centred && (output == input || output == 2 * input)) factor.reset();
  if (!picks && method.filter != ResampleFilter::Cubic && output == input) return 1;

  const auto ratio = [&](int64_t a, int64_t b) {
    return static_cast<double>(a) / static_cast<double>(b);
  };
  if (method.align_corners) return output > 1 ? ratio(input - 1, output - 1) : 0;
  // The limit keeps every coordinate finite.
  const double scale = factor > 0 ? std::min(1 / *factor, 0x1p62) : ratio(input, output);
  return picks_in_image || type != kDouble ? static_cast<float>(scale) : scale;
}

void check_input(const Tensor& self, const Method& method) {
  static constexpr std::array kBatches = {"signals [N, C, L]", "images [N, C, H, W]",
                                          "volumes [N, C, D, H, W]"};
  TORCH_CHECK(self.dim() == method.rank + 2, "needs a batch of ", kBatches.at(method.rank - 1),
              ", but got sizes ", self.sizes());
  TORCH_CHECK(std::ranges::min(self.sizes().slice(1)) > 0,
              "only the batch may be empty, but got sizes ", self.sizes());
  const bool takes_bytes = method.filter == ResampleFilter::Nearest || method.rank == 2;
  TORCH_CHECK(self.is_floating_point() || (takes_bytes && self.scalar_type() == kByte),
              "needs a floating-point", takes_bytes ? " or Byte" : "", " tensor, but got ",
              self.scalar_type());
}

Tensor resample(const Tensor& self, const Method& method, IntArrayRef output_size,
                const std::array<Scale, 3>& factors) {
  check_input(self, method);
  TORCH_CHECK(std::ssize(output_size) == method.rank && std::ranges::min(output_size) > 0,
              "the output needs a positive size for each of ", method.rank,
              " dimensions, but would have ", output_size);
  const ScalarType type = self.scalar_type();
  if (type == kByte && method.filter != ResampleFilter::Nearest) {
    return resample(self.to(kFloat), method, output_size, factors)
        .round_()
        .clamp_(0, 255)
        .to(kByte);
  }

  DimVector sizes(self.sizes().slice(0, 2));
  std::array<math::ResampleAxis, 3> axes;
  for (int64_t dim = 0; dim < method.rank; ++dim) {
    const int64_t input = self.size(2 + dim);
    const int64_t output = output_size[dim];
    axes.at(3 - method.rank + dim) = {input, output,
                                      scale_of(method, input, output, factors.at(dim), type),
                                      method.centred ? 0.5 : 0};
    sizes.push_back(output);
  }
  const MemoryFormat format = self.suggest_memory_format();
  Tensor result = allocate(sizes, type, self.device(), format);
  if (result.numel() == 0) return result;
  if (std::ranges::all_of(axes, &math::ResampleAxis::is_unchanged)) return result.copy_(self);

  const Tensor input = self.contiguous(format);
  const int64_t channels = format == MemoryFormat::Contiguous ? 1 : sizes[1];
  const math::ResampleShape shape{sizes[0] * sizes[1] / channels, axes[0], axes[1], axes[2],
                                  channels};
  execute(self.device(), ResampleProblem{method.filter, type, method.rank, raw_data(input),
                                         raw_data(result), shape});
  return result;
}

Tensor resample_to_either(const Tensor& input, const Method& method,
                          OptionalIntArrayRef output_size, ScaleFactors scale_factors) {
  TORCH_CHECK(output_size.has_value() != scale_factors.has_value(),
              "needs either output_size or scale_factors, but got ",
              scale_factors ? "both" : "neither");
  if (output_size.has_value()) return resample(input, method, *output_size, {});
  check_input(input, method);
  TORCH_CHECK(std::ssize(*scale_factors) == method.rank, "needs a scale factor for each of ",
              method.rank, " dimensions, but got ", scale_factors->size());
  DimVector sizes;
  std::array<Scale, 3> factors;
  for (int64_t dim = 0; dim < method.rank; ++dim) {
    const double factor = (*scale_factors)[dim];
    const double size = static_cast<double>(input.size(2 + dim)) * factor;
    TORCH_CHECK(size >= 1 && size < 0x1p63, "the scale factor ", factor, " turns a size of ",
                input.size(2 + dim), " into ", size);
    sizes.push_back(static_cast<int64_t>(size));
    factors.at(dim) = factor;
  }
  return resample(input, method, sizes, factors);
}

}  // namespace

#define SCONCE_SCALES_1(Type) Type width
#define SCONCE_SCALES_2(Type) Type height, Type width
#define SCONCE_SCALES_3(Type) Type depth, Type height, Type width

#define SCONCE_PICKING(name, method, rank)                                                        \
  Tensor name(const Tensor& self, IntArrayRef output_size, SCONCE_SCALES_##rank(Scale)) {         \
    return resample(self, method(rank), output_size, {SCONCE_SCALES_##rank()});                   \
  }                                                                                               \
  Tensor name(const Tensor& input, OptionalIntArrayRef output_size, ScaleFactors scale_factors) { \
    return resample_to_either(input, method(rank), output_size, scale_factors);                   \
  }
SCONCE_PICKING(upsample_nearest1d, nearest, 1)
SCONCE_PICKING(upsample_nearest2d, nearest, 2)
SCONCE_PICKING(upsample_nearest3d, nearest, 3)
SCONCE_PICKING(_upsample_nearest_exact1d, nearest_exact, 1)
SCONCE_PICKING(_upsample_nearest_exact2d, nearest_exact, 2)
SCONCE_PICKING(_upsample_nearest_exact3d, nearest_exact, 3)
#undef SCONCE_PICKING

#define SCONCE_BLENDING(name, Filter, rank)                                                \
  Tensor name(const Tensor& self, IntArrayRef output_size, bool align_corners,             \
              SCONCE_SCALES_##rank(Scale)) {                                               \
    return resample(self, blend(ResampleFilter::Filter, rank, align_corners), output_size, \
                    {SCONCE_SCALES_##rank()});                                             \
  }                                                                                        \
  Tensor name(const Tensor& input, OptionalIntArrayRef output_size, bool align_corners,    \
              ScaleFactors scale_factors) {                                                \
    return resample_to_either(input, blend(ResampleFilter::Filter, rank, align_corners),   \
                              output_size, scale_factors);                                 \
  }
SCONCE_BLENDING(upsample_linear1d, Linear, 1)
SCONCE_BLENDING(upsample_bilinear2d, Linear, 2)
SCONCE_BLENDING(upsample_trilinear3d, Linear, 3)
SCONCE_BLENDING(upsample_bicubic2d, Cubic, 2)
SCONCE_BLENDING(_upsample_bilinear2d_aa, SmoothLinear, 2)
SCONCE_BLENDING(_upsample_bicubic2d_aa, SmoothCubic, 2)
#undef SCONCE_BLENDING

#undef SCONCE_SCALES_1
#undef SCONCE_SCALES_2
#undef SCONCE_SCALES_3

}  // namespace at::inline sconce::native
