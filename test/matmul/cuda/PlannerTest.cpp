// Plan selection and caching, with a made-up problem on a fake driver.

#include <ATen/cuda/CuDNN.h>
#include <ATen/cuda/JitCache.h>
#include <ATen/native/cuda/plan/Planner.h>
#include <c10/cuda/CUDAFunctions.h>
#include <c10/cuda/CUDAGraph.h>

#include <gtest/gtest.h>
#include <support/FakeDriver.h>

#include <thread>

namespace sconce_test {

// It says what its first two routes do. With an empty one, that route builds nothing.
template <int kType>
struct MadeUp {
  int64_t number;
  std::function<void()> first{}, second{};
  bool timed = false;
};

}  // namespace sconce_test

template <int kType>
struct at::native::cuda::Planning<sconce_test::MadeUp<kType>> {
  using Problem = sconce_test::MadeUp<kType>;

  static constexpr char kKind[] = {'A' + kType, '\0'};
  static PlanKey::Words key(const Problem& p) { return {p.number}; }
  static PlanOptions options(const Problem& p) { return {.timed = p.timed}; }
  static Problem trial(const Problem& p, DataPtr& /*scratch*/) { return p; }
  static std::span<const Route<Problem>> routes() {
    static constexpr Route<Problem> kRoutes[] = {{"first", candidates<&Problem::first>},
                                                 {"second", candidates<&Problem::second>}};
    return kRoutes;
  }

  template <auto kAction>
  static Candidates<Problem> candidates(const Problem& listed, PlanOptions /*options*/) {
    if (!(listed.*kAction)) return {{"only", [] { return Runner<Problem>(); }}};
    return only<Problem>("only", [](const Problem& p) { (p.*kAction)(); });
  }
};

namespace sconce_test {
namespace {

using namespace at::native::cuda;
using Fake = MadeUp<0>;
using FakePlanner = Planner<Fake>;

std::shared_ptr<const Plan> plan_number(int64_t number, PlanOptions options = {}) {
  return find_plan(FakePlanner::key_of({number}, options));
}

std::function<void()> failing_with(cudnnStatus_t status) {
  return [status] { AT_CUDNN_CHECK(status); };
}

void succeed() {}

TEST(Planner, TriesTheNextRouteAfterARefusalAndRemembersIt) {
  SCONCE_ON_FAKE_DRIVER();
  int runs = 0;
  FakePlanner::run({1, failing_with(CUDNN_STATUS_NOT_SUPPORTED_SHAPE), [&] { ++runs; }});
  FakePlanner::run({1, succeed, [&] { ++runs; }});
  std::thread([] { EXPECT_EQ(plan_number(1)->name, "second only"); }).join();
  EXPECT_EQ(runs, 2);
  EXPECT_EQ(plan_number(2), nullptr);
}

TEST(Planner, PassesOverACandidateThatBuildsNothing) {
  SCONCE_ON_FAKE_DRIVER();
  FakePlanner::run({1, nullptr, succeed});
  EXPECT_EQ(plan_number(1)->name, "second only");
}

TEST(Planner, LetsTheNextRouteStandInOnlyWhileAKernelCompiles) {
  SCONCE_ON_FAKE_DRIVER();
  c10::cuda::set_device(0);
  at::cuda::set_kernel_choice(at::cuda::KernelChoice::FirstReady);
  int stand_ins = 0;
  const auto compiling = [] { throw c10::detail::StillCompiling(); };
  for (int call = 0; call < 2; ++call) FakePlanner::run({1, compiling, [&] { ++stand_ins; }});
  EXPECT_EQ(plan_number(1), nullptr);
  FakePlanner::run({1, succeed, [&] { ++stand_ins; }});
  EXPECT_EQ(plan_number(1)->name, "first only");
  EXPECT_EQ(stand_ins, 2);
}

TEST(Planner, KeepsTypesOfProblemApart) {
  SCONCE_ON_FAKE_DRIVER();
  FakePlanner::run({1, succeed});
  Planner<MadeUp<1>>::run({1, nullptr, succeed});
  EXPECT_EQ(cached_plan_count(), 2U);
}

TEST(Planner, ReportsWhatIsNotARefusal) {
  SCONCE_ON_FAKE_DRIVER();
  EXPECT_THROW(
      FakePlanner::run({1, failing_with(CUDNN_STATUS_SUBLIBRARY_VERSION_MISMATCH), succeed}),
      c10::CuDNNError);
  EXPECT_THROW(
      FakePlanner::run(
          {1, failing_with(CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED), succeed}),
      c10::OutOfMemoryError);
  EXPECT_THROW(FakePlanner::run({1, failing_with(CUDNN_STATUS_NOT_SUPPORTED)}), c10::CuDNNError);
  EXPECT_EQ(cached_plan_count(), 0U);
}

TEST(Planner, StaysBoundedWhileAGraphKeepsItsPlan) {
  SCONCE_ON_FAKE_DRIVER();
  c10::cuda::set_device(0);
  c10::cuda::CUDAGraph graph;
  graph.capture([] { FakePlanner::run({0, succeed}); });
  const std::weak_ptr<const Plan> captured = plan_number(0);
  std::vector<std::weak_ptr<const Plan>> plans;
  for (int64_t i = 1; i <= int64_t{4 * kMaxCachedPlans}; ++i) {
    FakePlanner::run({i, succeed});
    plans.push_back(plan_number(i));
  }
  const size_t alive =
      std::ranges::count_if(plans, [](const auto& plan) { return !plan.expired(); });
  EXPECT_LE(alive, kMaxCachedPlans + kRecentPlans);
  EXPECT_EQ(plan_number(0), nullptr);
  EXPECT_FALSE(captured.expired());
  graph.reset();
  EXPECT_TRUE(captured.expired());
}

TEST(Planner, TimesNothingDuringACapture) {
  SCONCE_ON_FAKE_DRIVER();
  c10::cuda::set_device(0);
  int runs = 0;
  c10::cuda::CUDAGraph graph;
  graph.capture([&] { FakePlanner::run({-99, [&] { ++runs; }, [&] { ++runs; }, true}); });
  EXPECT_EQ(runs, 1);
  EXPECT_EQ(plan_number(-99, {.timed = true}), nullptr);
}

}  // namespace
}  // namespace sconce_test
