#include <ATen/cuda/CUDAGraph.h>
#include <c10/cuda/CUDAStream.h>
#include <c10/cuda/CUDATry.h>

#include <distributed/nccl/Ranks.h>

#include <latch>
#include <thread>

namespace sconce_test {
namespace {

using namespace std::chrono_literals;
using at::Tensor;

SCONCE_ON_BOTH_KINDS_OF_RANK(Peers);

TEST_P(Peers, OneRanksFailedDataFailsAllAndTheNextRequestIsServed) {
  SCONCE_ON_RANKS(ranks);
  ranks.run(3, [&](int rank) {
    const Group group = ranks.join(rank, 3);
    for (int culprit = 0; culprit < 3; ++culprit) expect_failed_data_to_fail_all(group, culprit);
  });
}

TEST_P(Peers, FailedDataThatIsOnlyOverwrittenHarmsNobody) {
  SCONCE_ON_RANKS(ranks);
  ranks.run(2, [&](int rank) {
    const Group group = ranks.join(rank, 2);
    const Tensor x = rank == 1 ? Ranks::failed_data() : on_gpu({4, 5, 6});
    if (rank == 1) {
      EXPECT_THROW(x.cpu(), c10::IndexError);
    }
    group->broadcast({x});
    EXPECT_EQ(values_of(x)[2], 6);

    rank == 0 ? group->send({Ranks::failed_data()}, 1, 0) : group->recv({x}, 0, 0);
    EXPECT_THROW(c10::cuda::getCurrentCUDAStream().synchronize(), c10::Error);
    expect_a_good_sum(group);
  });
}

TEST_P(Peers, ALateOneIsNamedAndTheOthersFormANewGroup) {
  SCONCE_ON_RANKS(ranks);
  std::latch given_up(2);
  ranks.run(3, [&](int rank) {
    const Group group = ranks.join(rank, 3);
    expect_a_good_sum(group);
    if (rank == 2) return given_up.wait();
    EXPECT_TRUE(mentions(error_in_a_sum(group, {.timeout = 300ms}),
                         {"collective 2 (allreduce of 3 Float by sum)", "within 300 ms", "rank 2",
                          "did not arrive", "Expectations.cpp"}));
    EXPECT_TRUE(mentions(error_in_a_sum(group), {"the group is broken"}));
    given_up.count_down();
    expect_a_good_sum(ranks.join(rank, 2));
  });
  EXPECT_EQ(fake_nccl::live_communicators(), 0);
}

TEST_P(Peers, ADeadOneIsNoticedBeforeTheTimeOut) {
  SCONCE_ON_RANKS(ranks);
  std::latch served(2), told(1);
  ranks.run(2, [&](int rank) {
    const Group group = ranks.join(rank, 2, 1h);
    expect_a_good_sum(group);
    served.arrive_and_wait();
    if (rank == 1) {
      fake_nccl::exit_rank();
      return told.wait();
    }
    EXPECT_TRUE(mentions(error_in_a_sum(group), {"ncclRemoteError"}));
    told.count_down();
  });
}

TEST_P(Peers, GarbageFromOneThatAbortsInMidCollectiveIsNoResult) {
  SCONCE_ON_RANKS(ranks);
  ranks.run(2, [&](int rank) {
    const Group group = ranks.join(rank, 2);
    expect_a_good_sum(group);
    if (rank == 1) fake_nccl::before_next_reduction([&] { group->abort(); });
    const std::string error = error_in_a_sum(group, {.timeout = rank == 0 ? 500ms : 1min});
    EXPECT_TRUE(mentions(error, {rank == 1 ? "aborted" : "collective 2"}));
  });
}

TEST_P(Peers, OneThatNeverComesIsNamed) {
  SCONCE_ON_RANKS(ranks);
  ranks.run(1, [&](int /*rank*/) {
    EXPECT_TRUE(mentions(error_in_a_sum(ranks.join(0, 2, 50ms)),
                         {"the connection", "rank 1 did not arrive"}));
    EXPECT_TRUE(mentions(error_in_a_sum(ranks.join(1, 3, 50ms)), {"rank 0 did not come"}));
  });
  EXPECT_EQ(fake_nccl::live_communicators(), 0);
}

TEST_P(Peers, ThatHaveTriedUnequallyOftenStillMeet) {
  SCONCE_ON_RANKS(ranks);
  for (const int early : {0, 1}) {
    ranks.run(1,
              [&](int /*rank*/) { error_in_a_sum(ranks.join(early, 2, 1h), {.timeout = 20ms}); });
    ranks.run(2, [&](int rank) { expect_a_good_sum(ranks.join(rank, 2)); });
  }
}

TEST_P(Peers, ThatArePatientLearnThatOneHasGivenUp) {
  SCONCE_ON_RANKS(ranks);
  ranks.run(2, [&](int rank) {
    EXPECT_TRUE(mentions(error_in_a_sum(ranks.join(rank, 3, rank == 0 ? 1h : 1s)),
                         {rank == 0 ? "given up by another" : "1000 ms", "rank 2 did not arrive"}));
  });
}

TEST_P(Peers, InAPairAndInTheWholeGroupAreToldWhereTheOtherWaits) {
  SCONCE_ON_RANKS(ranks);
  ranks.run(2, [&](int rank) {
    const Group group = ranks.join(rank, 2, 1s);
    expect_a_good_sum(group);
    const Tensor x = on_gpu({1, 2, 3});
    EXPECT_TRUE(
        mentions(error_in(x, [&] { rank == 0 ? group->recv({x}, 1, 0) : group->allreduce({x}); }),
                 {"(recv of 3 Float)", "(allreduce of 3 Float by sum)"}));
  });
}

TEST(Work, ThatIsWaitedForInVainNamesItsLineAndBreaksTheGroup) {
  SCONCE_IN_CHILD_PROCESS();
  const Ranks ranks(Ranks::Device::Scripted);
  ranks.run(1, [&](int rank) {
    const Group group = ranks.join(rank, 1);
    const auto work = group->allreduce({on_gpu({1})});
    {
      const c10::cuda::InjectedFault stuck(c10::cuda::driver().cuEventQuery, CUDA_ERROR_NOT_READY);
      EXPECT_TRUE(mentions(thrown<c10::DistBackendError>([&] { work->wait(20ms); }).what(),
                           {"allreduce", "longer than 20 ms", "LostPeerTest.cpp"}));
    }
    EXPECT_TRUE(mentions(error_in_a_sum(group), {"the group is broken", "longer than 20 ms"}));
  });
}

TEST_P(Peers, AnAbortEndsTheWaitForRankZero) {
  SCONCE_ON_RANKS(ranks);
  ranks.run(1, [&](int /*rank*/) {
    const Group group = ranks.join(1, 2, 1h);
    const std::jthread other([&] {
      std::this_thread::sleep_for(200ms);
      group->abort();
    });
    EXPECT_TRUE(mentions(error_in_a_sum(group), {"aborted"}));
  });
}

TEST(PeersInAGraph, ThatNcclWaitsForEndTheCapture) {
  SCONCE_IN_CHILD_PROCESS();
  const Ranks ranks(Ranks::Device::Scripted);
  std::atomic<ncclResult_t> state = ncclSuccess;
  const c10::cuda::ReplacedEntry slow(at::cuda::nccl().ncclCommGetAsyncError, [&](auto, auto* out) {
    *out = state;
    return ncclSuccess;
  });
  ranks.run_alone([&](const Group& group, const Tensor& x) {
    state = ncclInProgress;
    at::cuda::CUDAGraph graph;
    graph.capture_begin();
    EXPECT_TRUE(mentions(
        thrown<c10::DistBackendError>([&] { group->allreduce({x}, {.timeout = 20ms}); }).what(),
        {"captured call within 20 ms"}));
    graph.capture_end();
  });
}

TEST(PeersInAGraph, AreNotLeftFarBehindNorWaitedForOnALostDevice) {
  SCONCE_IN_CHILD_PROCESS();
  const Ranks ranks(Ranks::Device::Scripted);
  ranks.run_alone([&](const Group& group, const Tensor& x) {
    at::cuda::CUDAGraph graph;
    graph.capture([&] {
      for (int call = 0; call < 50; ++call) group->allreduce({x});
    });
    using c10::cuda::driver;
    const c10::cuda::InjectedFault never_runs(driver().cuGraphLaunch, CUDA_SUCCESS);
    const c10::cuda::InjectedFault fails(driver().cuEventQuery, CUDA_ERROR_UNKNOWN);
    graph.replay();
    graph.replay();
    EXPECT_THROW(graph.replay(), c10::CUDADriverError);
  });
}

TEST(PeersInAGraph, AreNotWaitedForOverCallsThatTheCaptureRefused) {
  SCONCE_IN_CHILD_PROCESS();
  const Ranks ranks(Ranks::Device::Scripted);
  ranks.run_alone([&](const Group& group, const Tensor& x) {
    using c10::cuda::driver;
    at::cuda::CUDAGraph graph;
    graph.capture([&] {
      for (int call = 0; call < 100; ++call) {
        const c10::cuda::InjectedFault full(driver().cuMemAlloc, CUDA_ERROR_OUT_OF_MEMORY);
        EXPECT_THROW(group->allreduce({x}), c10::OutOfMemoryError);
      }
      group->allreduce({x});
    });
    const c10::cuda::InjectedFault waits(driver().cuEventQuery, CUDA_ERROR_UNKNOWN);
    graph.replay();
    EXPECT_NO_THROW(graph.replay());
  });
}

TEST_P(Peers, ThatDisagreeAreToldBothSides) {
  SCONCE_ON_RANKS(ranks);
  const auto expect_of = [&](const std::function<void(const Group&, const Tensor&, int)>& call,
                             std::initializer_list<std::string_view> sides) {
    ranks.run(2, [&](int rank) {
      const Group group = ranks.join(rank, 2, 1h);
      const Tensor x = on_gpu({1, 2, 3, 4});
      const std::string error = error_in(x, [&] {
        call(group, x, rank);
        c10::cuda::getCurrentCUDAStream().synchronize();
      });
      EXPECT_TRUE(mentions(error, sides));
    });
  };
  expect_of([](auto& group, auto& x, int rank) { group->allreduce({rank == 0 ? x : on_gpu({1})}); },
            {"rank 0 called allreduce of 4 Float", "rank 1 called allreduce of 1 Float"});
  expect_of(
      [](auto& group, auto& x, int rank) { group->broadcast({rank == 0 ? x : x.view(at::kInt)}); },
      {"4 Float from rank 0", "4 Int from rank 0"});
  expect_of(
      [](auto& group, auto& x, int rank) { rank == 0 ? group->allreduce({x}) : group->barrier(); },
      {"rank 0 called allreduce", "rank 1 called barrier"});
  expect_of([](auto& group, auto& x, int rank) { group->send({x}, 1 - rank, 0); },
            {"rank 0 called send", "rank 1 called send"});
  expect_of([](auto& group, auto& x,
               int /*rank*/) { group->alltoall_base(at::empty_like(x), x, {1, 3}, {1, 3}); },
            {"uneven parts", "other counts"});
  // Otherwise one request would be summed with the next.
  expect_of(
      [](auto& group, auto& x, int rank) {
        if (rank == 1) {
          EXPECT_THROW(group->allreduce({}), c10::ValueError);
        }
        group->allreduce({x});
      },
      {"rank 1 called allreduce of 4 Float by sum, after 1 dropped request"});
}

void drop_request(const Group& group, const std::function<void()>& request) {
  try {
    request();
    ADD_FAILURE() << "it was served";
  } catch (const std::exception&) {
    group->markSkipped();
  }
}

TEST_P(Peers, InAPairCountEachDroppedRequestOnce) {
  SCONCE_ON_RANKS(ranks);
  ranks.run(2, [&](int rank) {
    const Group group = ranks.join(rank, 2, 1h);
    const Tensor x = on_gpu({rank == 0 ? 7.F : 0.F});
    const auto pass_on = [&] {
      rank == 0 ? group->send({x}, 1, 0) : group->recv({x}, 0, 0);
      c10::cuda::getCurrentCUDAStream().synchronize();
    };
    drop_request(group, [&] {
      if (rank == 1) throw std::runtime_error("of the user's own");
      group->send({}, 1, 0);
    });
    pass_on();
    EXPECT_EQ(values_of(x)[0], 7);
    if (rank == 0) group->markSkipped();
    EXPECT_TRUE(mentions(error_in(x, pass_on), {"after 1 dropped", "after 2 dropped"}));
  });
}

TEST_P(Peers, CountAnExceptionThatIsKeptEachTimeItIsThrown) {
  SCONCE_ON_RANKS(ranks);
  ranks.run(2, [&](int rank) {
    const Group group = ranks.join(rank, 2, 1h);
    const auto kept = std::make_exception_ptr(std::runtime_error("of a shared future"));
    for (int time = 0; time <= rank; ++time)
      drop_request(group, [&] { std::rethrow_exception(kept); });
    EXPECT_TRUE(mentions(error_in_a_sum(group), {"after 1 dropped", "after 2 dropped"}));
  });
}

TEST_P(Peers, AFailedCallOfNcclBreaksTheGroup) {
  SCONCE_ON_RANKS(ranks);
  ranks.run(1, [&](int rank) {
    const Group group = ranks.join(rank, 1);
    const c10::cuda::InjectedFault fault(at::cuda::nccl().ncclAllReduce, ncclSystemError,
                                         {.times = 1});
    const auto error = thrown<c10::NCCLError>([&] { group->allreduce({on_gpu({1})}); });
    EXPECT_EQ(error.report().name, "ncclSystemError");
    EXPECT_EQ(error.report().op, "allreduce");
    EXPECT_TRUE(mentions(error_in_a_sum(group), {"the group is broken", "ncclSystemError"}));
    expect_a_good_sum(ranks.join(rank, 1));
  });
}

TEST(NcclCheck, TakesPyTorchsReasonOrAnyContext) {
  C10D_NCCL_CHECK(ncclInProgress, std::nullopt);
  const auto context = [](const auto& check) {
    return thrown<c10::NCCLError>(check).report().context;
  };
  EXPECT_EQ(context([] { C10D_NCCL_CHECK(ncclInvalidUsage); }), "");
  EXPECT_EQ(context([] { C10D_NCCL_CHECK(ncclInvalidUsage, std::optional<std::string>("why")); }),
            "why");
  EXPECT_EQ(context([] { C10D_NCCL_CHECK(ncclInvalidUsage, "rank ", 3); }), "rank 3");
  EXPECT_THROW(c10::cuda::cuda_try(ncclRemoteError), c10::DistBackendError);
  EXPECT_THROW(C10_CUDA_CHECK_WITH(c10::CUDAError, ncclRemoteError), c10::CUDAError);
}

}  // namespace
}  // namespace sconce_test
