#pragma once

#include <ATen/native/cuda/matmul/TensorMaps.h>
#include <ATen/native/cuda/plan/Route.h>

#include <matmul/Support.h>

#include <set>

namespace sconce_test {

class EveryCandidate : public testing::Test {
 protected:
  using Tensor = at::Tensor;

  static constexpr at::native::cuda::PlanOptions kAll{.timed = true, .exhaustive = true};
  static constexpr int64_t kMargin = 4096;

  void SetUp() override { SCONCE_NEEDS_GPU(); }

  static Tensor upload(const Tensor& exact, at::ScalarType dtype) {
    return as_dtype(exact, dtype).to(at::kCUDA);
  }

  // Each candidate writes between sentinels.
  template <class Problem>
  void check(const at::native::cuda::Candidates<Problem>& candidates, const Problem& problem,
             const Tensor& buffer, const Tensor& exact) {
    const Tensor wanted =
        upload(at::constant_pad_nd(exact.flatten(), {kMargin, kMargin}, 99), buffer.scalar_type());
    for (const auto& candidate : candidates) {
      buffer.fill_(99);
      const auto run = candidate.build();
      if (!run) continue;
      run(problem);
      EXPECT_TRUE(at::equal(buffer, wanted)) << candidate.name;
      names_.insert(candidate.name);
    }
  }

  void expect_covered(std::initializer_list<const char*> names) const {
    for (const char* name : names)
      EXPECT_TRUE(!at::native::cuda::is_hopper() || names_.contains(name)) << name << " never ran";
  }

  std::set<std::string> names_;
  bool with_libraries_ = true;
};

}  // namespace sconce_test
