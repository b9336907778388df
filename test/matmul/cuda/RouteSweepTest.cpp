// Every route, over each operand's alignment and over NaN and infinity in each operand.

#include <ATen/native/conv/ConvGeometry.h>
#include <ATen/native/cuda/matmul/TensorMaps.h>
#include <ATen/native/matmul/Activate.h>

#include "RouteSweep.h"

namespace sconce_test::route_sweep {
namespace {

using namespace at::native;
using at::Tensor;
using Names = std::set<std::string>;
using Sizes = std::vector<int64_t>;

struct Extras {
  bool bias = false;
  bool residual = false;
  Activation activation = Activation::None;
};

constexpr Extras kExtras[] = {{},
                              {true},
                              {true, true},
                              {true, false, Activation::Relu},
                              {true, true, Activation::Relu},
                              {true, false, Activation::GeluTanh}};

// Their sums stay below 256, and so are exact in bfloat16 however often a route rounds them.
Tensor signs(at::IntArrayRef sizes) { return at::randint(-1, 2, sizes).to(at::kDouble); }

Tensor with_extras(Tensor result, const Tensor& bias, const Tensor& residual,
                   Activation activation) {
  if (bias.defined()) result += bias;
  if (residual.defined()) result += residual;
  activate_(result, activation);
  return result;
}

template <class Problem>
void run_sweep(typename RouteSweep<Problem>::Definition definition, Extras extras, Names& reached) {
  SCOPED_TRACE(c10::str("bias ", extras.bias, ", residual ", extras.residual, ", activation ",
                        static_cast<int>(extras.activation)));
  if (extras.activation == Activation::GeluTanh) definition.tolerance = 1e-2;
  RouteSweep<Problem> sweep(std::move(definition), reached);
  sweep.over_alignments();
  sweep.over_nan_and_infinity();
}

struct ProductCase {
  const char* name;
  Names routes;  ///< That 16-bit operands must reach on Hopper.
  int64_t m, n, k;
  int64_t batch = 1;
  bool a_by_columns = false;
  bool b_by_columns = true;

  void sweep(at::ScalarType dtype, Names& reached) const {
    using Sweep = RouteSweep<GemmProblem>;
    const auto matrices = [&](int64_t rows, int64_t columns, bool by_columns) {
      return by_columns ? signs({batch, columns, rows}).transpose(1, 2)
                        : signs({batch, rows, columns});
    };
    const auto matrix = [&](void* data, int64_t rows, int64_t columns, bool by_columns) {
      if (data == nullptr) return Matrix{};
      return Matrix{data, by_columns ? rows : columns, batch > 1 ? rows * columns : 0, by_columns};
    };
    for (const Extras extras : kExtras) {
      const auto problem = [&](const Sweep::Addresses& at) {
        return GemmProblem{.dtype = dtype,
                           .batch = batch,
                           .m = m,
                           .n = n,
                           .k = k,
                           .a = matrix(at[Sweep::kInput], m, k, a_by_columns),
                           .b = matrix(at[Sweep::kWeight], k, n, b_by_columns),
                           .out = matrix(at[Sweep::kResult], m, n, false),
                           .addend = matrix(at[Sweep::kResidual], m, n, false),
                           .bias = at[Sweep::kBias],
                           .activation = extras.activation};
      };
      const auto unfused = [&](const Sweep::Operands& x) {
        return with_extras(at::bmm(x[0], x[1]), x[2], x[3], extras.activation);
      };
      run_sweep<GemmProblem>({dtype,
                              {matrices(m, k, a_by_columns), matrices(k, n, b_by_columns),
                               extras.bias ? signs({n}) : Tensor(),
                               extras.residual ? matrices(m, n, false) : Tensor()},
                              problem,
                              unfused},
                             extras, reached);
    }
  }
};

const std::vector<ProductCase> kProducts = {
    {"OneRow", {"skinny", "hopper", "cublaslt"}, 1, 264, 328},
    {"FewRows", {"skinny", "small", "hopper", "cublaslt", "unfused", "generic"}, 13, 40, 72},
    {"OddSizes", {"small", "cublaslt"}, 35, 21, 83, 1, true, false},
    {"Batches", {"small", "cublaslt"}, 24, 40, 56, 3, false, false},
    {"Deep", {"hopper", "aligned", "cublaslt"}, 70, 72, 2056},
    {"Large", {"hopper", "padded", "cublaslt"}, 648, 656, 648}};

struct ConvolutionCase {
  const char* name;
  Names routes;  ///< That 16-bit operands must reach on Hopper.
  Sizes input, filter;
  int64_t stride, padding, dilation, groups;
  bool is_channels_last;

  void sweep(at::ScalarType dtype, Names& reached) const {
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
    const auto sweep_pass = [&](ConvPass pass, Extras extras, const Sweep::Operands& operands,
                                std::array<Sweep::Role, 3> order, const auto& convolve) {
      SCOPED_TRACE(c10::str("pass ", static_cast<int>(pass)));
      const auto problem = [&](const Sweep::Addresses& at) {
        return ConvProblem{pass,
                           dtype,
                           geometry.shape,
                           at[order[0]],
                           at[order[1]],
                           at[order[2]],
                           at[Sweep::kBias],
                           at[Sweep::kResidual],
                           extras.activation};
      };
      const auto unfused = [&](const Sweep::Operands& given) {
        return with_extras(arranged(convolve(given[0], given[1])), given[2], given[3],
                           extras.activation);
      };
      run_sweep<ConvProblem>({.dtype = dtype,
                              .operands = operands,
                              .problem = problem,
                              .unfused = unfused,
                              .weight_meets_zeros = pass == ConvPass::InputGradient},
                             extras, reached);
    };

    for (const Extras extras : kExtras) {
      sweep_pass(
          ConvPass::Forward, extras,
          {x, weight, extras.bias ? per_channel(y) : Tensor(), extras.residual ? y : Tensor()},
          {Sweep::kInput, Sweep::kWeight, Sweep::kResult},
          [&](const Tensor& image, const Tensor& taps) {
            return at::convolution(image, taps, {}, stride, padding, dilation, false, {0}, groups);
          });
    }
    for (const bool bias : {false, true}) {
      sweep_pass(ConvPass::InputGradient, {bias}, {y, weight, bias ? per_channel(x) : Tensor()},
                 {Sweep::kResult, Sweep::kWeight, Sweep::kInput},
                 [&](const Tensor& of_y, const Tensor& taps) {
                   return std::get<0>(gradients(of_y, x, taps, true));
                 });
    }
    sweep_pass(ConvPass::WeightGradient, {}, {x, y},
               {Sweep::kInput, Sweep::kResult, Sweep::kWeight},
               [&](const Tensor& image, const Tensor& of_y) {
                 return std::get<1>(gradients(of_y, image, weight, false));
               });
  }

  using Sweep = RouteSweep<ConvProblem>;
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
    {"Depthwise", {"cudnn"}, {2, 32, 10, 10}, {32, 1, 3, 3}, 1, 1, 1, 32, true},
    {"PlanarDepthwise", {"cudnn"}, {2, 16, 14, 14}, {16, 1, 3, 3}, 2, 1, 1, 16, false},
    {"Volume", {"aligned", "cudnn"}, {2, 9, 6, 7, 6}, {16, 9, 3, 3, 3}, 1, 1, 2, 1, false},
    {"VolumeChannelsLast", {"cudnn"}, {2, 16, 5, 7, 6}, {16, 16, 3, 3, 3}, 2, 1, 1, 1, true}};

template <class Case, class Problem>
void expect_every_route_among(const std::vector<Case>& cases, const Problem& problem) {
  Names covered;
  for (const Case& each : cases) covered.insert(each.routes.begin(), each.routes.end());
  for (const at::native::cuda::Route& route : at::native::cuda::routes_for(problem))
    EXPECT_TRUE(covered.contains(route.name)) << "no case must reach " << route.name;
}

TEST(RouteSweepCases, NameEveryRoute) {
  expect_every_route_among(kProducts, GemmProblem{});
  expect_every_route_among(kConvolutions, ConvProblem{});
}

template <const auto& kCases>
class EveryRoute : public testing::TestWithParam<std::tuple<size_t, at::ScalarType>> {
 public:
  static auto all() {
    return testing::Combine(testing::Range(size_t{0}, kCases.size()),
                            testing::Values(at::kHalf, at::kBFloat16, at::kFloat, at::kDouble));
  }
  static std::string name(const testing::TestParamInfo<ParamType>& info) {
    return c10::str(kCases[std::get<0>(info.param)].name, std::get<1>(info.param));
  }

 protected:
  void SetUp() override { SCONCE_NEEDS_GPU(); }

  void sweep(const char* library) const {
    const auto [index, dtype] = GetParam();
    at::manual_seed(index);
    Names reached;
    kCases[index].sweep(dtype, reached);
    const bool has_own_kernels = at::isReducedFloatingType(dtype) && at::native::cuda::is_hopper();
    for (const std::string& route :
         has_own_kernels ? kCases[index].routes : Names{library, "unfused", "generic"}) {
      EXPECT_TRUE(reached.contains(route)) << route << " never ran";
    }
  }
};

using EveryProductRoute = EveryRoute<kProducts>;
using EveryConvolutionRoute = EveryRoute<kConvolutions>;

TEST_P(EveryProductRoute, AgreesWithTheUnfusedOps) { sweep("cublaslt"); }
TEST_P(EveryConvolutionRoute, AgreesWithTheUnfusedOps) { sweep("cudnn"); }

INSTANTIATE_TEST_SUITE_P(, EveryProductRoute, EveryProductRoute::all(), EveryProductRoute::name);
INSTANTIATE_TEST_SUITE_P(, EveryConvolutionRoute, EveryConvolutionRoute::all(),
                         EveryConvolutionRoute::name);

}  // namespace
}  // namespace sconce_test::route_sweep
