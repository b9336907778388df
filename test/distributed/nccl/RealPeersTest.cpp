// Each step breaks a group, and the next shows that the same processes can form another. Unless a
// call gives a time-out, it is an hour.

#include <ATen/cuda/CUDAGraph.h>
#include <c10/cuda/CUDAStream.h>

#include <distributed/nccl/Processes.h>
#include <support/Gpu.h>
#include <support/Thrown.h>

#include <csignal>
#include <iostream>
#include <thread>

namespace sconce_test {
namespace {

using namespace std::chrono_literals;
using at::Tensor;
using Clock = std::chrono::steady_clock;

constexpr int kMoreCallsThanFitInAStream = 1000;
// After an abort, each of NCCL's queued kernels spins for milliseconds before it ends.
constexpr int kCallsInAGraph = 8;

Group connected(const RankProcess& process) {
  Group group = process.join(process.size);
  expect_a_good_sum(group);
  return group;
}

void expect_error(const std::string& error, std::initializer_list<std::string_view> parts) {
  std::cout << '\n' << error << '\n' << std::flush;
  EXPECT_TRUE(mentions(error, parts));
}

// The others call `sum` over and over. The last comes once they have given up, and must fail too.
void expect_to_outwait_the_last(RankProcess& process, const Tensor& x,
                                const std::function<void()>& sum) {
  const int last = process.size - 1;
  process.meet();
  if (process.rank != last) {
    const std::string error = error_in(x, [&] {
      for (int call = 0; call < kMoreCallsThanFitInAStream; ++call) sum();
    });
    expect_error(error, {"(allreduce of 3 Float by sum)", c10::str("rank ", last), "did not arrive",
                         "RealPeersTest.cpp"});
    EXPECT_THROW(x.cpu(), c10::DistBackendError);
  }
  process.meet();
  if (process.rank == last) expect_error(error_in(x, sum), {"RealPeersTest.cpp"});
  EXPECT_EQ(values_of(on_gpu({1}) + 1)[0], 2);
}

void outlive_a_late_rank(RankProcess& process) {
  const Group group = connected(process);
  if (process.rank == 0) std::this_thread::sleep_for(200ms);
  expect_a_good_sum(group);
  const Tensor x = on_gpu({1, 2, 3});
  expect_to_outwait_the_last(process, x, [&] {
    group->allreduce({x}, {.timeout = 500ms});
    // Behind the stuck call a kernel is loaded, and the stream fills up.
    for (int launch = 0; launch < 32; ++launch) x.neg_();
  });
}

void outlive_a_late_replay(RankProcess& process) {
  Group group = connected(process);
  const Tensor x = on_gpu({1, 2, 3});
  at::cuda::CUDAGraph graph;
  graph.capture([&] {
    for (int call = 0; call < kCallsInAGraph; ++call) group->allreduce({x}, {.timeout = 500ms});
  });
  expect_to_outwait_the_last(process, x, [&] { graph.replay(); });
  // NCCL does not let go of a communicator while a graph has one of its calls.
  const auto start = Clock::now();
  group = {};
  EXPECT_THROW(graph.replay(), c10::DistBackendError);
  graph.reset();
  EXPECT_LT(Clock::now() - start, 5s);
}

// The long graph starts after the abort, with more transfers than NCCL has room for.
void outlive_a_rank_that_is_late_for_a_long_graph(RankProcess& process) {
  const Group group = connected(process);
  const Tensor x = on_gpu({1, 2, 3});
  const auto sum = [&](int calls) {
    for (int call = 0; call < calls; ++call) group->allreduce({x.fill_(call)}, {.timeout = 2s});
  };
  at::cuda::CUDAGraph brief, lengthy;
  brief.capture([&] { sum(12); });
  lengthy.capture([&] { sum(500); });
  process.meet();
  brief.replay();
  EXPECT_EQ(values_of(x)[2], 11 * process.size);
  if (process.rank == 0) {
    const auto replay_both = [&] {
      brief.replay();
      lengthy.replay();
    };
    expect_error(error_in(x, replay_both), {"did not arrive", "RealPeersTest.cpp"});
    EXPECT_EQ(values_of(on_gpu({1}) + 1)[0], 2);
  }
  process.meet();
}

void expect_both_sides(const RankProcess& process,
                       const std::function<void(const Group&, const Tensor&)>& odd_call,
                       const std::string& its_name) {
  const Group group = connected(process);
  const Tensor x = on_gpu({1, 2, 3});
  const std::string error = error_in(x, [&] {
    process.rank == 1 ? odd_call(group, x) : void(group->allreduce({x}));
    c10::cuda::getCurrentCUDAStream().synchronize();
  });
  expect_error(error,
               {"in collective 2", "called allreduce of 3 Float", "rank 1 called " + its_name});
}

// The victim dies a third of the way into a long sum. Whatever is delivered must be right.
void outlive_a_killed_rank(RankProcess& process) {
  const Group group = connected(process);
  const Tensor ones = at::ones({1 << 22});
  const auto start = Clock::now();
  Tensor x = ones.cuda();
  group->allreduce({x})->wait(1h);
  const auto length = Clock::now() - start;
  x = ones.cuda();
  process.meet();
  if (process.rank == process.size - 1) {
    if (testing::Test::HasFailure()) std::_Exit(1);
    group->allreduce({x});
    std::this_thread::sleep_for(length / 3);
    raise(SIGKILL);
  }
  const auto sum_until_it_fails = [&] {
    for (;; x = ones.cuda()) {
      group->allreduce({x});
      ASSERT_TRUE(at::equal(x.cpu(), ones * process.size));
    }
  };
  expect_error(thrown<c10::DistBackendError>(sum_until_it_fails).what(),
               {"allreduce", "the group is broken", "RealPeersTest.cpp"});
}

class RealPeers : public testing::TestWithParam<int> {};
INSTANTIATE_TEST_SUITE_P(, RealPeers, testing::Values(2, 4), testing::PrintToStringParamName());

TEST_P(RealPeers, AreOutlived) {
  SCONCE_NEEDS_GPU();
  const auto body = [](RankProcess& process) {
    process.step("late", [&] { outlive_a_late_rank(process); });
    process.step("late in a graph", [&] { outlive_a_late_replay(process); });
    process.step("another count", [&] {
      expect_both_sides(
          process, [](auto& group, auto& /*x*/) { group->allreduce({at::ones({1 << 20}).cuda()}); },
          "allreduce of 1048576 Float");
    });
    process.step("another dtype", [&] {
      expect_both_sides(
          process, [](auto& group, auto& x) { group->allreduce({x.view(at::kInt)}); },
          "allreduce of 3 Int");
    });
    process.step("another op", [&] {
      expect_both_sides(process, [](auto& group, auto& x) { group->broadcast({x}); }, "broadcast");
    });
    process.step("killed, and the survivors", [&] {
      outlive_a_killed_rank(process);
      expect_a_good_sum(process.join(process.size - 1));
      if (process.rank == 0)
        expect_error(error_in_a_sum(process.join(process.size, 1s)),
                     {"the connection", "did not arrive"});
    });
  };
  RankProcess::run(GetParam(), body, /*victim=*/GetParam() - 1);
}

TEST(RealGraph, OutlivesALateRankHoweverLong) {
  SCONCE_NEEDS_GPU();
  RankProcess::run(2, [](RankProcess& process) {
    process.step("late", [&] { outlive_a_rank_that_is_late_for_a_long_graph(process); });
  });
}

}  // namespace
}  // namespace sconce_test
