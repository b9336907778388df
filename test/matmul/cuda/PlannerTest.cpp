// Plan selection and caching, with made-up routes on a fake driver.

#include <ATen/cuda/CuDNN.h>
#include <ATen/native/cuda/cudnn/ConvGraph.h>
#include <ATen/native/cuda/plan/Planner.h>
#include <c10/cuda/CUDAFunctions.h>
#include <c10/cuda/CUDAGraph.h>

#include <gtest/gtest.h>
#include <support/FakeDriver.h>

#include <thread>

namespace sconce_test {
namespace {

using namespace at::native;
using namespace at::native::cuda;

PlanKey key_number(int64_t number, PlanOptions options = {}) {
  return {{number}, options.bits(), 0};
}

Route route_of(const char* name, const std::function<void()>& action) {
  return {name, [=](PlanOptions) {
            return Candidates{{"only", [=] { return Runner([=](const void*) { action(); }); }}};
          }};
}

Route failing_route(cudnnStatus_t status) {
  return route_of("failing", [status] { AT_CUDNN_CHECK(status); });
}

TEST(Planner, TriesTheNextRouteAfterARefusalAndRemembersIt) {
  SCONCE_ON_FAKE_DRIVER();
  int runs = 0;
  plan_and_run(key_number(1), {},
               {failing_route(CUDNN_STATUS_NOT_SUPPORTED_SHAPE), route_of("next", [&] { ++runs; })},
               nullptr, nullptr);
  EXPECT_TRUE(run_cached_plan(key_number(1), nullptr));
  std::thread([] { EXPECT_EQ(find_plan(key_number(1))->name, "next only"); }).join();
  EXPECT_EQ(runs, 2);
  EXPECT_FALSE(run_cached_plan(key_number(2), nullptr));
}

TEST(Planner, PassesOverACandidateThatBuildsNothing) {
  SCONCE_ON_FAKE_DRIVER();
  const Route unfit{"unfit",
                    [](PlanOptions) { return Candidates{{"only", [] { return Runner(); }}}; }};
  plan_and_run(key_number(1), {}, {unfit, route_of("next", [] {})}, nullptr, nullptr);
  EXPECT_EQ(find_plan(key_number(1))->name, "next only");
}

TEST(Planner, ReportsWhatIsNotARefusal) {
  SCONCE_ON_FAKE_DRIVER();
  const auto plan = [](const std::vector<Route>& routes) {
    plan_and_run(key_number(1), {}, routes, nullptr, nullptr);
  };
  const Route good = route_of("good", [] {});
  EXPECT_THROW(plan({failing_route(CUDNN_STATUS_SUBLIBRARY_VERSION_MISMATCH), good}),
               c10::CuDNNError);
  EXPECT_THROW(plan({failing_route(CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED), good}),
               c10::OutOfMemoryError);
  EXPECT_THROW(plan({failing_route(CUDNN_STATUS_NOT_SUPPORTED)}), c10::CuDNNError);
  EXPECT_EQ(cached_plan_count(), 0U);
}

TEST(Planner, StaysBoundedWhileAGraphKeepsItsPlan) {
  SCONCE_ON_FAKE_DRIVER();
  c10::cuda::set_device(0);
  c10::cuda::CUDAGraph graph;
  graph.capture(
      [] { plan_and_run(key_number(0), {}, {route_of("captured", [] {})}, nullptr, nullptr); });
  const std::weak_ptr<const Plan> captured = find_plan(key_number(0));
  std::vector<std::weak_ptr<const Plan>> plans;
  for (size_t i = 1; i <= 4 * kMaxCachedPlans; ++i) {
    plan_and_run(key_number(i), {}, {route_of("passing", [] {})}, nullptr, nullptr);
    plans.push_back(find_plan(key_number(i)));
  }
  const size_t alive =
      std::ranges::count_if(plans, [](const auto& plan) { return !plan.expired(); });
  EXPECT_LE(alive, kMaxCachedPlans + kRecentPlans);
  EXPECT_EQ(find_plan(key_number(0)), nullptr);
  EXPECT_FALSE(captured.expired());
  graph.reset();
  EXPECT_TRUE(captured.expired());
}

TEST(Planner, TimesNothingDuringACapture) {
  SCONCE_ON_FAKE_DRIVER();
  c10::cuda::set_device(0);
  const PlanOptions timed{.timed = true};
  int runs = 0;
  c10::cuda::CUDAGraph graph;
  graph.capture([&] {
    plan_and_run(key_number(-99, timed), timed,
                 {route_of("first", [&] { ++runs; }), route_of("second", [&] { ++runs; })}, nullptr,
                 nullptr);
  });
  EXPECT_EQ(runs, 1);
  EXPECT_EQ(find_plan(key_number(-99, timed)), nullptr);
}

TEST(ConvGraph, CuDNNAcceptsEveryPassAndEpilogue) {
  alignas(16) char memory[16];
  const ConvAxis axis{.in = 9, .out = 5, .filter = 3, .stride = 2, .padding = 1};
  for (const at::ScalarType dtype : {at::kHalf, at::kDouble}) {
    for (const ConvAxis depth : {ConvAxis{}, axis}) {
      ConvProblem problem{ConvPass::Forward,
                          dtype,
                          {2, 2, 4, 8, depth, axis, axis, dtype == at::kHalf},
                          memory,
                          memory,
                          memory};
      for (const ConvPass pass :
           {ConvPass::InputGradient, ConvPass::WeightGradient, ConvPass::Forward}) {
        problem.pass = pass;
        EXPECT_EQ(cudnn::ConvGraph(problem).operations().size(), 1U);
      }
      problem.bias = problem.residual = memory;
      problem.activation = Activation::Relu;
      EXPECT_EQ(cudnn::ConvGraph(problem).operations().size(), 4U);
      EXPECT_NE(cudnn::ConvGraph::variant_pack(problem, nullptr).raw(), nullptr);
    }
  }
}

}  // namespace
}  // namespace sconce_test
