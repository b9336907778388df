// Convolutions that are products: windows of one pixel, and windows that do not overlap.

#include <ATen/native/cuda/conv/OperandViews.h>
#include <ATen/native/cuda/conv/Routes.h>
#include <ATen/native/cuda/matmul/Routes.h>

#include <climits>

namespace at::inline sconce::native::cuda {
namespace {

// Each row of the input is a window, and the output is channels-last.
GemmProblem as_product(const ConvProblem& p) {
  const ConvShape& s = p.shape;
  const int64_t terms = s.in_channels * s.taps();
  return {.dtype = p.dtype,
          .m = s.batch * s.out_pixels(),
          .n = s.out_channels,
          .k = terms,
          .a = {p.input, terms},
          .b = {p.weight, terms, 0, true},
          .out = {p.output, s.out_channels},
          .addend = {p.residual, p.residual != nullptr ? s.out_channels : 0},
          .bias = p.bias,
          .activation = p.activation};
}

// [image, y, x, terms...], with the terms in the order of the weight's.
Tensor patches_of(const ConvProblem& p) {
  const ConvShape& s = p.shape;
  const ConvStrides strides = s.input_strides();
  const int64_t row = s.width.in * strides.pixel;
  const Tensor patches = view_on_device(
      p.input, {s.batch, s.height.out, s.width.out, s.in_channels, s.height.filter, s.width.filter},
      {strides.outer, s.height.stride * row, s.width.stride * strides.pixel, strides.channel, row,
       strides.pixel},
      p.dtype);
  return (s.channels_last ? patches.movedim(3, 5) : patches).contiguous();
}

void run_on_patches(const ConvProblem& p) {
  const Tensor patches = patches_of(p);
  ConvProblem rows = p;
  rows.input = patches.data_ptr();
  if (p.shape.channels_last) return run(as_product(rows));
  const Tensor output = output_view(p);
  const Tensor turned = at::empty_like(output, {}, MemoryFormat::ChannelsLast);
  rows.output = turned.data_ptr();
  run(as_product(rows));
  output.copy_(turned);
}

}  // namespace

Candidates<ConvProblem> pointwise_candidates(const ConvProblem& p, PlanOptions options) {
  const ConvShape& s = p.shape;
  if (p.pass != ConvPass::Forward || !s.is_pointwise() || !s.channels_last || s.groups != 1 ||
      s.batch * s.out_pixels() > INT_MAX)
    return {};
  return translated<ConvProblem>(cublaslt_candidates(as_product(p), options), as_product);
}

// Convolution kernels pad each tap's few channels to a whole step, where a product pads nothing.
Candidates<ConvProblem> patch_candidates(const ConvProblem& p, PlanOptions options) {
  const ConvShape& s = p.shape;
  const auto tiles = [](const ConvAxis& axis) {
    return axis.filter == axis.stride && axis.padding == 0 && axis.dilation == 1;
  };
  const bool applies = isReducedFloatingType(p.dtype) && p.pass == ConvPass::Forward &&
                       s.groups == 1 && s.depth.in == 1 && s.depth.is_pointwise() &&
                       tiles(s.height) && tiles(s.width) && s.taps() > 1 &&
                       (s.channels_last || p.residual == nullptr) &&
                       (options.timed || (s.in_channels < 8 && s.taps() >= 16));
  return applies ? only<ConvProblem>("as rows", run_on_patches) : Candidates<ConvProblem>{};
}

}  // namespace at::inline sconce::native::cuda
