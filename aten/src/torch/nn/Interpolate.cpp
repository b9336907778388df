#include <torch/nn/functional.h>

namespace torch::nn::inline sconce::functional {
namespace {

/// The arguments of an upsampling op. Either `size` or `factors` is given.
struct Resizing {
  const Tensor& input;
  OptionalIntArrayRef size;
  std::optional<ArrayRef<double>> factors;
  bool align_corners;
  bool antialias;
  CallSite site;

  int64_t rank() const { return input.dim() - 2; }

  void check_rank(int64_t wanted, const char* mode) const {
    TORCH_CHECK(rank() == wanted, "interpolate: the mode ", mode, " needs an input of ", wanted + 2,
                " dimensions, but got sizes ", input.sizes());
  }

  Tensor operator()(enumtype::kNearest /*mode*/) const {
    if (rank() == 1) return at::upsample_nearest1d(input, size, factors, site);
    if (rank() == 2) return at::upsample_nearest2d(input, size, factors, site);
    return at::upsample_nearest3d(input, size, factors, site);
  }
  Tensor operator()(enumtype::kNearestExact /*mode*/) const {
    if (rank() == 1) return at::_upsample_nearest_exact1d(input, size, factors, site);
    if (rank() == 2) return at::_upsample_nearest_exact2d(input, size, factors, site);
    return at::_upsample_nearest_exact3d(input, size, factors, site);
  }
  Tensor operator()(enumtype::kArea /*mode*/) const {
    if (rank() == 1) return at::adaptive_avg_pool1d(input, *size, site);
    if (rank() == 2) return at::adaptive_avg_pool2d(input, *size, site);
    return at::adaptive_avg_pool3d(input, *size, site);
  }
  Tensor operator()(enumtype::kLinear /*mode*/) const {
    check_rank(1, enumtype::kLinear::kName);
    return at::upsample_linear1d(input, size, align_corners, factors, site);
  }
  Tensor operator()(enumtype::kBilinear /*mode*/) const {
    check_rank(2, enumtype::kBilinear::kName);
    return antialias ? at::_upsample_bilinear2d_aa(input, size, align_corners, factors, site)
                     : at::upsample_bilinear2d(input, size, align_corners, factors, site);
  }
  Tensor operator()(enumtype::kBicubic /*mode*/) const {
    check_rank(2, enumtype::kBicubic::kName);
    return antialias ? at::_upsample_bicubic2d_aa(input, size, align_corners, factors, site)
                     : at::upsample_bicubic2d(input, size, align_corners, factors, site);
  }
  Tensor operator()(enumtype::kTrilinear /*mode*/) const {
    check_rank(3, enumtype::kTrilinear::kName);
    return at::upsample_trilinear3d(input, size, align_corners, factors, site);
  }
};

template <class... Modes>
bool is_any_of(const InterpolateFuncOptions::mode_t& mode, Modes... /*modes*/) {
  return (std::holds_alternative<Modes>(mode) || ...);
}

void check_options(const Tensor& input, const InterpolateFuncOptions& options) {
  const auto& mode = options.mode();
  TORCH_CHECK(input.dim() >= 3 && input.dim() <= 5,
              "interpolate: needs an input of 3, 4 or 5 dimensions, but got sizes ", input.sizes());
  TORCH_CHECK(options.size().has_value() != options.scale_factor().has_value(),
              "interpolate: needs either size or scale_factor, but got ",
              options.size() ? "both" : "neither");
  const size_t count = options.size() ? options.size()->size() : options.scale_factor()->size();
  TORCH_CHECK(std::cmp_equal(count, input.dim() - 2), "interpolate: an input of sizes ",
              input.sizes(), " needs ", input.dim() - 2,
              " numbers in size or scale_factor, but got ", count);
  TORCH_CHECK(!options.align_corners().has_value() || !is_any_of(mode, kNearest, kArea),
              "interpolate: the mode ", enumtype::name_of(mode), " does not take align_corners");
  TORCH_CHECK(!options.antialias() || is_any_of(mode, kBilinear, kBicubic),
              "interpolate: the mode ", enumtype::name_of(mode),
              " cannot antialias; bilinear and bicubic can");
}

}  // namespace

Tensor interpolate(const Tensor& input, const InterpolateFuncOptions& options, CallSite site) {
  check_options(input, options);
  Resizing resizing{input, {}, {}, options.align_corners().value_or(false), options.antialias(),
                    site};
  DimVector scaled;
  if (options.size()) {
    resizing.size = *options.size();
  } else if (options.recompute_scale_factor() == true || is_any_of(options.mode(), kArea)) {
    for (int64_t dim = 2; const double factor : *options.scale_factor()) {
      const double size = static_cast<double>(input.size(dim++)) * factor;
      TORCH_CHECK(size >= 0 && size < 0x1p63, "interpolate: scale_factor ", factor,
                  " is out of range");
      scaled.push_back(static_cast<int64_t>(size));
    }
    resizing.size = IntArrayRef(scaled);
  } else {
    resizing.factors = *options.scale_factor();
  }
  return std::visit(resizing, options.mode());
}

}  // namespace torch::nn::inline sconce::functional
