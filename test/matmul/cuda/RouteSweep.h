#pragma once

#include <ATen/native/common/Allocate.h>
#include <ATen/native/cuda/matmul/TensorMaps.h>
#include <ATen/native/cuda/plan/Planner.h>
#include <ATen/native/matmul/Activation.h>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <matmul/Support.h>

#include <limits>
#include <map>
#include <set>

namespace sconce_test::route_sweep {

using at::Tensor;
using Names = std::set<std::string>;
using Sizes = std::vector<int64_t>;

/// For each route that has run, the kinds of problem that it ran on.
using Coverage = std::map<std::string, Names>;

struct Extras {
  bool bias = false;
  bool residual = false;
  std::string_view activation = "none";
};

inline constexpr Extras kExtras[] = {{},
                                     {true},
                                     {true, true},
                                     {true, false, "relu"},
                                     {true, true, "relu"},
                                     {true, false, "gelu_tanh"}};

/// No library takes these, and each of Sconce's own kernels must.
inline constexpr Extras kCompiledExtras[] = {
    {true, false, "gelu"}, {true, false, "silu"}, {true, true, "silu"}};

/// Their sums stay below 256, and so are exact in bfloat16 however often a route rounds them.
inline Tensor signs(at::IntArrayRef sizes) { return at::randint(-1, 2, sizes).to(at::kDouble); }

inline Tensor with_extras(const Tensor& result, const Tensor& bias, const Tensor& residual,
                          std::string_view activation) {
  if (bias.defined()) result += bias;
  if (residual.defined()) result += residual;
  return activated(result, activation);
}

enum Role : size_t { kInput, kWeight, kBias, kResidual, kResult, kRoles };
/// Dense float64 tensors on the CPU. The bias and the residual may be undefined.
using Operands = std::array<Tensor, kResult>;
using Addresses = std::array<void*, kRoles>;

/// Forces every candidate of every route on one problem, and compares it with the unfused ops.
template <class Problem>
class RouteSweep {
 public:
  struct Definition {
    at::ScalarType dtype;
    std::string_view activation;
    Operands operands;
    std::function<Problem(const Addresses&)> problem;
    std::function<Tensor(const Operands&)> unfused;
    /// On the GPU. Where empty, those of the tensor on the CPU.
    std::array<Sizes, kRoles> strides{};
    /// The residual is also the result.
    bool in_place = false;
    Names kinds{};
  };

  RouteSweep(Definition definition, Coverage& coverage)
      : definition_(std::move(definition)), coverage_(coverage) {}

  void over_alignments() {
    const Example example{definition_.operands, definition_.unfused(definition_.operands),
                          "finite"};
    const auto check_at = [&](Offsets offsets) {
      Placement placement{offsets};
      check(placement, example);
    };
    for (int64_t bytes = element_bytes(); bytes <= 16; bytes *= 2) {
      check_at(all_at(bytes));
      for (size_t role = 0; role < kRoles && bytes < 16; ++role) {
        if (role != kResult && !definition_.operands[role].defined()) continue;
        Offsets one{};
        one[role] = bytes;
        check_at(one);
      }
    }
  }

  void over_nan_and_infinity() {
    // Some routes take only aligned operands, and others only misaligned ones.
    Placement placements[] = {{all_at(0)}, {all_at(element_bytes())}};
    for (size_t role = 0; role < kResult; ++role) {
      if (!definition_.operands[role].defined()) continue;
      const Tensor undecided =
          role == kWeight ? where_the_spoiled_weight_meets_padding() : Tensor();
      for (const double value : {kNaN, kInfinity, -kInfinity}) {
        SCOPED_TRACE(fmt::format("{} in operand {}", value, role));
        Operands operands = definition_.operands;
        operands[role] = spoiled(operands[role], value);
        const Example example{operands, definition_.unfused(operands),
                              fmt::format("{} in operand {}", value, role), undecided};
        for (Placement& placement : placements) check(placement, example);
      }
    }
  }

 private:
  using Offsets = std::array<int64_t, kRoles>;  // In bytes.

  struct Forced {
    std::string route;
    at::native::cuda::Runner<Problem> run;
    bool has_run = false;
  };
  struct Placement {
    Offsets offsets;
    std::map<std::string, Forced> candidates{};
  };
  struct Example {
    Operands operands;
    Tensor exact;
    std::string kind;
    Tensor undecided{};
  };

  static constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
  static constexpr double kInfinity = std::numeric_limits<double>::infinity();
  static constexpr int64_t kMargin = 256;

  int64_t element_bytes() const { return at::elementSize(definition_.dtype); }

  static Offsets all_at(int64_t bytes) { return {bytes, bytes, bytes, bytes, bytes}; }

  // At its first, its last and its central element.
  static Tensor spoiled(const Tensor& dense, double value) {
    const Tensor copy = dense.clone();
    Tensor centre = copy;
    while (centre.dim() > 0) centre = centre[centre.size(0) / 2];
    centre.fill_(value);
    for (const int64_t end : {0, -1}) copy.as_strided({copy.numel()}, {1})[end].fill_(value);
    return copy;
  }

  // Padding may count as zeros or as nothing, as in PyTorch. Among ones, only it can make a NaN.
  Tensor where_the_spoiled_weight_meets_padding() const {
    const Operands& x = definition_.operands;
    const Tensor result = definition_.unfused(
        {at::ones_like(x[kInput]), spoiled(at::ones_like(x[kWeight]), kInfinity)});
    return at::empty_like(result).copy_(result.isnan());
  }

  // A library may refuse as late as the first run, but must not fail.
  template <class Action>
  static bool is_accepted(const std::string& name, const Action& action) {
    try {
      action();
      return true;
    } catch (const c10::CuDNNError& error) {
      const int category = CUDNN_STATUS_CATEGORY(error.get_error_code());
      EXPECT_TRUE(category == CUDNN_STATUS_NOT_SUPPORTED || category == CUDNN_STATUS_BAD_PARAM)
          << name << ": " << error.what();
    } catch (const c10::CuBLASError& error) {
      EXPECT_EQ(error.get_error_code(), CUBLAS_STATUS_NOT_SUPPORTED)
          << name << ": " << error.what();
    }
    return false;
  }

  // Timed and untimed plans are offered different candidates.
  std::map<std::string, Forced> build_all(const Problem& problem) const {
    using at::native::cuda::PlanOptions;
    std::vector<PlanOptions> choices{{.timed = true}, {}};
    if (definition_.dtype == at::kFloat) choices.push_back({.tf32 = true});
    std::map<std::string, Forced> built;
    for (const auto& route : at::native::cuda::Planning<Problem>::routes()) {
      for (const PlanOptions options : choices) {
        for (const auto& candidate : route.candidates(problem, options)) {
          const std::string name =
              fmt::format("{} {}{}", route.name, candidate.name, options.tf32 ? ", TF32" : "");
          if (!built.contains(name))
            is_accepted(name, [&] { built[name] = {route.name, candidate.build()}; });
        }
      }
    }
    return built;
  }

  // With `filler` before and after it, and in its gaps.
  Tensor upload(const Tensor& values, size_t role, int64_t start, double filler) const {
    const Sizes strides =
        definition_.strides[role].empty() ? values.strides().vec() : definition_.strides[role];
    int64_t end = start + 1;
    for (int64_t dim = 0; dim < values.dim(); ++dim) end += (values.size(dim) - 1) * strides[dim];
    const Tensor buffer = at::full({end + kMargin}, filler, values.options().device(at::kCUDA));
    buffer.as_strided(values.sizes(), strides, start).copy_(values.to(at::kCUDA));
    return buffer.to(definition_.dtype);
  }

  // Operands lie between NaNs and the result between sentinels, so that stray accesses show.
  void check(Placement& placement, const Example& example) {
    SCOPED_TRACE(fmt::format("operands at {} bytes", placement.offsets));
    const auto start = [&](size_t role) {
      return kMargin + placement.offsets[role] / element_bytes();
    };
    const auto as_result = [&](const Tensor& values, double filler) {
      return upload(values, kResult, start(kResult), filler);
    };
    const Tensor wanted = as_result(example.exact, 99);
    const Tensor before = as_result(
        definition_.in_place ? example.operands[kResidual] : at::full_like(example.exact, kNaN),
        99);
    std::array<Tensor, kRoles> buffers;
    Addresses addresses{};
    for (size_t role = 0; role < kRoles; ++role) {
      if (role != kResult && !example.operands[role].defined()) continue;
      buffers[role] = role == kResult ? before.clone()
                                      : upload(example.operands[role], role, start(role), kNaN);
      addresses[role] = at::native::raw_data(buffers[role][start(role)]);
    }
    if (definition_.in_place) addresses[kResidual] = addresses[kResult];
    const Problem problem = definition_.problem(addresses);
    if (placement.candidates.empty()) placement.candidates = build_all(problem);

    std::vector<std::string> names;
    std::vector<Tensor> results;
    for (auto& entry : placement.candidates) {
      Forced& forced = entry.second;
      if (!forced.run) continue;
      buffers[kResult].copy_(before);
      if (!is_accepted(entry.first, [&] { forced.run(problem); })) {
        EXPECT_FALSE(forced.has_run) << entry.first << " refused what it had taken";
        continue;
      }
      forced.has_run = true;
      coverage_[forced.route].insert({example.kind, std::string(definition_.activation)});
      coverage_[forced.route].insert(definition_.kinds.begin(), definition_.kinds.end());
      names.push_back(entry.first);
      results.push_back(buffers[kResult].clone());
    }
    ASSERT_FALSE(results.empty());
    const bool is_exact = definition_.activation == "none" || definition_.activation == "relu";
    const double tolerance = is_exact ? 0 : 1e-2;
    Tensor wrong =
        at::isclose(at::stack(results), wanted, tolerance, tolerance, true).logical_not();
    if (example.undecided.defined()) wrong &= as_result(example.undecided, 0) == 0;
    const Tensor counts = wrong.sum(1).cpu();
    for (size_t i = 0; i < results.size(); ++i) {
      const auto count = counts[i].item<int64_t>();
      EXPECT_EQ(count, 0) << names[i] << " gave " << results[i].isnan().sum().item<int64_t>()
                          << " NaNs, and the unfused ops " << wanted.isnan().sum().item<int64_t>();
    }
  }

  Definition definition_;
  Coverage& coverage_;
};

inline std::string describe(Extras extras) {
  return fmt::format("bias {}, residual {}, activation {}", extras.bias, extras.residual,
                     extras.activation);
}

/// Each case names the routes that its 16-bit operands must reach on Hopper.
template <class Problem, class Case>
void expect_every_route_among(const std::vector<Case>& cases) {
  Names named;
  for (const Case& each : cases) named.insert(each.routes.begin(), each.routes.end());
  for (const auto& route : at::native::cuda::Planning<Problem>::routes())
    EXPECT_TRUE(named.contains(route.name)) << "no case must reach " << route.name;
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

  /// A route must run on finite operands, on NaN and both infinities in each operand up to its
  /// last, and on its other kinds of problem.
  struct Duty {
    Role last_operand = kResidual;
    Names kinds{};
    bool takes_any_activation = true;
  };

  void sweep(const char* library,
             const std::function<Duty(const std::string& route)>& duty_of) const {
    const auto [index, dtype] = GetParam();
    at::manual_seed(index);
    Coverage coverage;
    kCases[index].sweep(dtype, coverage);
    Names routes{library, "aligned", "unfused", "generic"};
    if (at::isReducedFloatingType(dtype) && at::native::cuda::is_hopper())
      routes.merge(Names(kCases[index].routes));
    for (const std::string& route : routes) {
      auto [last_operand, kinds, takes_any_activation] = duty_of(route);
      kinds.insert("finite");
      for (const Extras& extras : kCompiledExtras) {
        EXPECT_EQ(coverage[route].contains(std::string(extras.activation)), takes_any_activation)
            << route << ", " << extras.activation;
      }
      for (size_t role = 0; role <= last_operand; ++role) {
        for (const char* value : {"nan", "inf", "-inf"})
          kinds.insert(fmt::format("{} in operand {}", value, role));
      }
      for (const std::string& kind : kinds)
        EXPECT_TRUE(coverage[route].contains(kind)) << route << " never ran on: " << kind;
    }
  }
};

}  // namespace sconce_test::route_sweep
