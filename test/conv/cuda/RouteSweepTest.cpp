// Every route of a convolution, over each operand's alignment and over NaN and infinity in each.

#include <ATen/native/conv/ConvGeometry.h>
#include <ATen/native/cuda/conv/Routes.h>

#include <matmul/cuda/RouteSweep.h>

namespace sconce_test::route_sweep {
namespace {

using namespace at::native;

struct ConvolutionCase {
  const char* name;
  Names routes;
  Sizes input, filter;
  int64_t stride, padding, dilation, groups;
  bool is_channels_last;

  void sweep(at::ScalarType dtype, Coverage& coverage) const {
    const Tensor x = arranged(signs(input));
    const Tensor weight = arranged(signs(filter));
    const ConvGeometry geometry(x, weight, {stride, padding, dilation, groups});
    const Tensor y = arranged(signs(geometry.result_sizes));
    const auto per_channel = [&](const Tensor& like) {
      Sizes sizes(like.dim() - 1, 1);
      sizes[0] = like.size(1);
      return signs(sizes);
    };
    const auto gradients = [&](const Tensor& of_y, const Tensor& image, const Tensor& taps,
                               bool of_input) {
      return at::convolution_backward(of_y, image, taps, {}, stride, padding, dilation, false, {0},
                                      groups, {of_input, !of_input, false});
    };
    // `order` says which of the sweep's tensors are the problem's input, weight and output.
    const auto sweep_pass = [&](ConvPass pass, Extras extras, const Operands& operands,
                                std::array<Role, 3> order, const auto& convolve,
                                bool at_every_alignment = true) {
      SCOPED_TRACE(c10::str("pass ", static_cast<int>(pass), ", ", describe(extras)));
      const auto problem = [&](const Addresses& at) {
        return ConvProblem{pass,         dtype,         geometry.shape,
                           at[order[0]], at[order[1]],  at[order[2]],
                           at[kBias],    at[kResidual], parse_activation(extras.activation, dtype)};
      };
      const auto unfused = [&](const Operands& given) {
        return with_extras(arranged(convolve(given[0], given[1])), given[2], given[3],
                           extras.activation);
      };
      RouteSweep<ConvProblem> routes({dtype, extras.activation, operands, problem, unfused},
                                     coverage);
      if (at_every_alignment) routes.over_alignments();
      routes.over_nan_and_infinity();
    };

    const auto sweep_forward = [&](Extras extras, bool at_every_alignment) {
      sweep_pass(
          ConvPass::Forward, extras,
          {x, weight, extras.bias ? per_channel(y) : Tensor(), extras.residual ? y : Tensor()},
          {kInput, kWeight, kResult},
          [&](const Tensor& image, const Tensor& taps) {
            return at::convolution(image, taps, {}, stride, padding, dilation, false, {0}, groups);
          },
          at_every_alignment);
    };
    for (const Extras extras : kExtras) sweep_forward(extras, true);
    for (const Extras extras : kCompiledExtras) sweep_forward(extras, false);
    for (const bool bias : {false, true}) {
      sweep_pass(ConvPass::InputGradient, {bias}, {y, weight, bias ? per_channel(x) : Tensor()},
                 {kResult, kWeight, kInput}, [&](const Tensor& of_y, const Tensor& taps) {
                   return std::get<0>(gradients(of_y, x, taps, true));
                 });
    }
    sweep_pass(ConvPass::WeightGradient, {}, {x, y}, {kInput, kResult, kWeight},
               [&](const Tensor& image, const Tensor& of_y) {
                 return std::get<1>(gradients(of_y, image, weight, false));
               });
  }

  Tensor arranged(const Tensor& tensor) const {
    return is_channels_last ? channels_last(tensor) : tensor.contiguous();
  }
};

const std::vector<ConvolutionCase> kConvolutions = {
    {"Stem", {"few-channels", "padded", "cudnn"}, {2, 3, 15, 140}, {72, 3, 7, 7}, 2, 3, 1, 1, true},
    {"Narrow", {"few-channels", "hopper", "cudnn"}, {2, 8, 9, 70}, {16, 8, 3, 3}, 1, 1, 1, 1, true},
    {"Wide", {"hopper", "aligned", "cudnn"}, {2, 72, 11, 13}, {88, 72, 3, 3}, 1, 1, 1, 1, true},
    {"Pointwise", {"hopper", "cublaslt", "cudnn"}, {2, 64, 9, 7}, {40, 64, 1, 1}, 1, 0, 1, 1, true},
    {"Planar", {"cudnn", "unfused", "generic"}, {2, 16, 12, 12}, {32, 16, 3, 3}, 1, 1, 1, 1, false},
    {"PlanarStem", {"cudnn"}, {2, 3, 20, 24}, {16, 3, 5, 5}, 2, 2, 1, 1, false},
    {"Dilated", {"aligned", "cudnn"}, {2, 33, 12, 6}, {16, 33, 3, 3}, 1, 0, 2, 1, false},
    {"Grouped", {"cudnn"}, {2, 32, 10, 10}, {32, 4, 3, 3}, 1, 1, 1, 8, true},
    {"Depthwise", {"depthwise", "cudnn"}, {2, 32, 10, 10}, {32, 1, 3, 3}, 1, 1, 1, 32, true},
    {"PlanarDepthwise", {"depthwise", "cudnn"}, {2, 16, 14, 14}, {16, 1, 3, 3}, 2, 1, 1, 16, false},
    {"Patches", {"patches", "cudnn"}, {2, 3, 17, 24}, {16, 3, 4, 4}, 4, 0, 1, 1, true},
    {"Volume", {"aligned", "cudnn"}, {2, 9, 6, 7, 6}, {16, 9, 3, 3, 3}, 1, 1, 2, 1, false},
    {"VolumeChannelsLast", {"cudnn"}, {2, 16, 5, 7, 6}, {16, 16, 3, 3, 3}, 2, 1, 1, 1, true}};

TEST(ConvolutionCases, NameEveryRoute) { expect_every_route_among<ConvProblem>(kConvolutions); }

using EveryConvolutionRoute = EveryRoute<kConvolutions>;

TEST_P(EveryConvolutionRoute, AgreesWithTheUnfusedOps) {
  sweep("cudnn", [](const std::string& route) {
    if (route == "few-channels") return Duty{kBias};
    // Whether cuDNN fuses an epilogue is up to it.
    if (route == "generic" || route == "cudnn") return Duty{kWeight, {}, false};
    return Duty{.takes_any_activation = route != "cublaslt"};
  });
}

INSTANTIATE_TEST_SUITE_P(, EveryConvolutionRoute, EveryConvolutionRoute::all(),
                         EveryConvolutionRoute::name);

}  // namespace
}  // namespace sconce_test::route_sweep
