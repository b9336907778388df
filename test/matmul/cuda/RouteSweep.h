#pragma once

#include <ATen/native/common/Allocate.h>
#include <ATen/native/cuda/matmul/Routes.h>
#include <c10/cuda/CUDAErrors.h>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <limits>
#include <map>
#include <set>

#include "../Support.h"

namespace sconce_test {

/// Forces every candidate of every route on one problem, and compares it with the unfused ops.
template <class Problem>
class RouteSweep {
 public:
  enum Role : size_t { kInput, kWeight, kBias, kResidual, kResult, kRoles };
  /// Dense float64 tensors on the CPU. The bias and the residual may be undefined.
  using Operands = std::array<at::Tensor, kResult>;
  using Addresses = std::array<void*, kRoles>;

  struct Definition {
    at::ScalarType dtype;
    Operands operands;
    std::function<Problem(const Addresses&)> problem;
    /// Its result must be laid out as the problem's.
    std::function<at::Tensor(const Operands&)> unfused;
    double tolerance = 0;
    /// Every tap meets zeros in the gaps and at the edges, as in a transposed convolution.
    bool weight_meets_zeros = false;
  };

  /// The names of the routes that ran go into `reached`.
  RouteSweep(Definition definition, std::set<std::string>& reached)
      : definition_(std::move(definition)), reached_(reached) {}

  void over_alignments() {
    const at::Tensor exact = definition_.unfused(definition_.operands);
    const auto check_at = [&](Offsets offsets) {
      SCOPED_TRACE(fmt::format("operands at {} bytes", offsets));
      Runners runners;
      check(runners, definition_.operands, exact, offsets);
    };
    for (int64_t bytes = at::elementSize(definition_.dtype); bytes <= 16; bytes *= 2) {
      Offsets all;
      all.fill(bytes);
      check_at(all);
      for (size_t role = 0; role < kRoles && bytes < 16; ++role) {
        if (role != kResult && !definition_.operands[role].defined()) continue;
        Offsets one{};
        one[role] = bytes;
        check_at(one);
      }
    }
  }

  void over_nan_and_infinity() {
    constexpr double kInfinity = std::numeric_limits<double>::infinity();
    Runners runners;
    for (size_t role = 0; role < kResult; ++role) {
      if (!definition_.operands[role].defined()) continue;
      for (const double value : {kNaN, kInfinity, -kInfinity}) {
        SCOPED_TRACE(fmt::format("{} in operand {}", value, role));
        Operands operands = definition_.operands;
        const at::Tensor spoiled = operands[role] = operands[role].clone();
        at::Tensor centre = spoiled;
        while (centre.dim() > 0) centre = centre[centre.size(0) / 2];
        centre.fill_(value);
        // A filter's outer taps meet the padding, which may count as zeros or as nothing.
        if (role != kWeight) {
          in_memory_order(spoiled)[0].fill_(value);
          in_memory_order(spoiled)[-1].fill_(value);
        }
        const at::Tensor exact = definition_.unfused(operands);
        const bool meets_zeros = role == kWeight && definition_.weight_meets_zeros;
        check(runners, operands, exact, {}, meets_zeros ? spoiled_channels(exact) : at::Tensor());
      }
    }
  }

 private:
  using Offsets = std::array<int64_t, kRoles>;
  using Runners = std::map<std::pair<std::string, std::string>, at::native::cuda::Runner>;

  static constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
  static constexpr int64_t kMargin = 256;

  static at::Tensor in_memory_order(const at::Tensor& dense) {
    return dense.as_strided({dense.numel()}, {1});
  }

  static at::Tensor spoiled_channels(const at::Tensor& exact) {
    at::Tensor sums = exact;
    for (int64_t dim = 0; dim < exact.dim(); ++dim) sums = dim == 1 ? sums : sums.sum(dim, true);
    return at::empty_like(exact).copy_(sums.isfinite().logical_not());
  }

  // A library may refuse as late as the first run.
  template <class Action>
  static bool is_accepted(const Action& action) {
    try {
      action();
      return true;
    } catch (const c10::CuDNNError&) {
      return false;
    } catch (const c10::CuBLASError&) {
      return false;
    }
  }

  // Timed and untimed plans are offered different candidates.
  Runners build_all(const Problem& problem) const {
    using at::native::cuda::PlanOptions;
    std::vector<PlanOptions> choices{{.timed = true}, {}};
    if (definition_.dtype == at::kFloat) choices.push_back({.tf32 = true});
    Runners runners;
    for (const at::native::cuda::Route& route : at::native::cuda::routes_for(problem)) {
      for (const PlanOptions options : choices) {
        for (const at::native::cuda::Candidate& candidate : route.candidates(options)) {
          const typename Runners::key_type name(route.name,
                                                candidate.name + (options.tf32 ? ", TF32" : ""));
          if (!runners.contains(name)) is_accepted([&] { runners[name] = candidate.build(); });
        }
      }
    }
    return runners;
  }

  // Operands lie between NaNs and the result between sentinels, so that stray accesses show.
  void check(Runners& runners, const Operands& operands, const at::Tensor& exact, Offsets offsets,
             const at::Tensor& may_be_nan = {}) {
    const auto start = [&](size_t role) {
      return kMargin + offsets[role] / static_cast<int64_t>(at::elementSize(definition_.dtype));
    };
    const auto upload = [&](const at::Tensor& values, size_t role, double filler) {
      return at::constant_pad_nd(in_memory_order(values), {start(role), kMargin}, filler)
          .to(definition_.dtype)
          .to(at::kCUDA);
    };
    const at::Tensor wanted = upload(exact, kResult, 99);
    const at::Tensor blank = upload(at::full_like(exact, kNaN), kResult, 99);
    std::array<at::Tensor, kRoles> buffers;
    Addresses addresses{};
    for (size_t role = 0; role < kRoles; ++role) {
      if (role != kResult && !operands[role].defined()) continue;
      buffers[role] = role == kResult ? blank.clone() : upload(operands[role], role, kNaN);
      addresses[role] = at::native::raw_data(buffers[role][start(role)]);
    }
    const Problem problem = definition_.problem(addresses);
    if (runners.empty()) runners = build_all(problem);

    std::vector<std::string> names;
    std::vector<at::Tensor> results;
    for (const auto& runner : runners) {
      buffers[kResult].copy_(blank);
      if (!runner.second || !is_accepted([&] { runner.second(&problem); })) continue;
      reached_.insert(runner.first.first);
      names.push_back(runner.first.first + " " + runner.first.second);
      results.push_back(buffers[kResult].clone());
    }
    ASSERT_FALSE(results.empty());
    const double tolerance = definition_.tolerance;
    const at::Tensor got = at::stack(results);
    at::Tensor wrong = at::isclose(got, wanted, tolerance, tolerance, true).logical_not();
    if (may_be_nan.defined()) wrong &= ~(got.isnan() & (upload(may_be_nan, kResult, 0) != 0));
    const at::Tensor counts = wrong.sum(1).cpu();
    for (size_t i = 0; i < results.size(); ++i) {
      const auto count = counts[i].item<int64_t>();
      EXPECT_EQ(count, 0) << names[i] << " gave " << results[i].isnan().sum().item<int64_t>()
                          << " NaNs, and the unfused ops " << wanted.isnan().sum().item<int64_t>();
    }
  }

  Definition definition_;
  std::set<std::string>& reached_;
};

}  // namespace sconce_test
