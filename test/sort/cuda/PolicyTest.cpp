#include <ATen/native/cuda/sort/SortPolicy.h>

#include <support/numeric/Policies.h>

namespace numeric_test {
namespace {

using namespace at::native;
using namespace at::native::cuda;

TEST(SortPolicy, MergesUntilOneRunHoldsWhatIsKept) {
  RandomSizes size;
  for (int i = 0; i < 2000 && !HasFailure(); ++i) {
    const at::math::Lines lines{size(6), size(20), size(3)};
    const int64_t keep = std::min(size(20), lines.length);
    const SortProblem problem{
        i % 2 == 0 ? at::kHalf : at::kDouble, address(), address(), nullptr, lines, keep, false};
    SortPlan plan = plan_sort(problem);
    expect_launchable(plan.config);
    while (plan.runs.count > 1) {
      plan = plan_merge(problem, plan);
      expect_launchable(plan.config);
    }
    EXPECT_EQ(plan.runs.entries, keep);
  }
}

TEST(SortKernels, Compile) {
  expect_compiles<SortVariant>(
      {{at::kHalf, false, false}, {at::kBool, false, false}, {at::kDouble, true, true}});
}

}  // namespace
}  // namespace numeric_test
