#include <ATen/native/cuda/sort/RadixPolicy.h>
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

TEST(SortPolicy, RadixBlocksCoverTheirLines) {
  RandomSizes size;
  for (int i = 0; i < 2000 && !HasFailure(); ++i) {
    const at::math::Lines lines{size(6), kMaxSortTile + size(28), size(3)};
    const at::ScalarType type = i % 2 == 0 ? at::kHalf : at::kDouble;
    const SortProblem problem{type, address(), address(), nullptr, lines, size(9), false};
    ASSERT_EQ(choose_method(problem), SortMethod::RadixSelect);
    RadixPlan plan = plan_radix_sort(problem);
    expect_launchable(plan.config);
    EXPECT_EQ(plan.parts.entries, lines.length);
    do {
      plan = plan_radix_select(problem, plan.parts.entries);
      expect_launchable(plan.config, kMaxSelectThreads);
      EXPECT_GE(plan.config.block.x * select_items(at::elementSize(type)), plan.parts.span);
      EXPECT_EQ(plan.parts.pitch, problem.keep);
    } while (plan.parts.count > 1);
  }
}

TEST(SortKernels, RadixKernelsCompile) {
  expect_compiles<RadixVariant>({{at::kBool, RadixStep::Count},
                                 {at::kDouble, RadixStep::Scatter},
                                 {at::kHalf, RadixStep::Select}});
}

TEST(SortKernels, Compile) {
  expect_compiles<SortVariant>(
      {{at::kHalf, false, false}, {at::kBool, false, false}, {at::kDouble, true, true}});
}

}  // namespace
}  // namespace numeric_test
