#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/cuda/CUDAEvent.h>
#include <ATen/cuda/CUDAGraph.h>
#include <torch/csrc/distributed/c10d/GroupRegistry.hpp>

#include <distributed/nccl/Ranks.h>

namespace sconce_test {
namespace {

using at::Tensor;
using Floats = std::vector<float>;

SCONCE_ON_BOTH_KINDS_OF_RANK(Collectives);

TEST_P(Collectives, GiveWhatOneProcessWould) {
  SCONCE_ON_RANKS(ranks);
  for (const int size : {1, 2, 4})
    ranks.run(size, [&](int rank) { expect_what_one_process_would(ranks.join(rank, size)); });
  EXPECT_EQ(fake_nccl::live_communicators(), 0);
}

TEST_P(Collectives, SendUnevenPartsAndPassAlongAChain) {
  SCONCE_ON_RANKS(ranks);
  ranks.run(3, [&](int rank) { expect_uneven_parts_and_a_chain(ranks.join(rank, 3)); });
}

template <class... Args>
c10::IValue call_functional(const char* name, const Args&... args) {
  c10::Stack stack{c10::IValue(args)...};
  c10::Dispatcher::singleton()
      .findSchemaOrThrow(c10::str("_c10d_functional::", name).c_str(), "")
      .callBoxed(stack);
  return stack[0];
}

template <class... Args>
Tensor functional(const char* name, const Args&... args) {
  return call_functional(name, args...).toTensor();
}

TEST_P(Collectives, AreOperatorsThatFindTheirGroupByName) {
  SCONCE_ON_RANKS(ranks);
  c10d::set_thread_isolation_mode(true);
  const Tensor all = table_for(2);
  ranks.run(2, [&](int rank) {
    const Tensor own = all[rank].cuda();
    EXPECT_TRUE(mentions(
        thrown<c10::ValueError>([&] { functional("all_reduce_", own, "sum", "0"); }).what(),
        {"no group is named '0'"}));
    register_as_world(ranks.join(rank, 2));
    const std::vector<int64_t> halves{2, 2};
    EXPECT_EQ(values_of(functional("all_gather_into_tensor", own, 2, "0")), values_of(all));
    EXPECT_EQ(values_of(functional("reduce_scatter_tensor", own, "max", 2, "0")),
              values_of(all.amax(0).chunk(2)[rank]));
    EXPECT_EQ(values_of(functional("all_to_all_single", own, halves, halves, "0")),
              values_of(all.chunk(2, 1)[rank]));
    EXPECT_EQ(values_of(functional("wait_tensor", functional("all_reduce_", own, "sum", "0"))),
              values_of(all.sum(0)));
    EXPECT_EQ(functional("all_gather_into_tensor", at::empty({3, 5}, at::kMeta), 4, "none").size(0),
              12);
    const std::vector<Tensor> both{own, all[rank].to(at::kLong).cuda()};
    for (const Tensor& sum :
         call_functional("all_reduce_coalesced_", both, "sum", "0").toTensorVector())
      EXPECT_EQ(values_of(sum), values_of(all.sum(0) * (sum.is_floating_point() ? 2 : 1)));
    for (const Tensor& whole :
         call_functional("all_gather_into_tensor_coalesced", both, 2, "0").toTensorVector())
      EXPECT_EQ(whole.size(0), 8);
    for (const Tensor& part :
         call_functional("reduce_scatter_tensor_coalesced", both, "min", 2, "0").toTensorVector())
      EXPECT_EQ(values_of(part),
                values_of(all.sum(0).chunk(2)[rank] * (part.is_floating_point() ? 2 : 1)));
    c10d::unregister_all_process_groups();
  });
}

TEST(SplitPrograms, GiveTheirSizesOnMetaWithNoGroup) {
  for (const char* name : {"split-0", "split-1"})
    EXPECT_EQ(load_part(name, at::kMeta)({at::arange(5).to(at::kMeta)})[0].sizes(),
              at::IntArrayRef({5, 8}));
}

TEST_P(Collectives, NeverPairTwoRequestsOfAProgram) {
  SCONCE_ON_RANKS(ranks);
  c10d::set_thread_isolation_mode(true);
  ranks.run(2, [&](int rank) {
    register_as_world(ranks.join(rank, 2));
    const at::Program part = load_part(c10::str("split-", rank), at::kCUDA);
    const Tensor x = on_gpu({1});
    // One is refused at its inputs, and the other in an op, as if on the way.
    EXPECT_THROW(
        rank == 0 ? part({x})[0] : functional("all_reduce_", x.view(at::kShort), "sum", "0"),
        c10::Error);
    EXPECT_EQ(values_of(functional("all_reduce_", x, "sum", "0")), Floats{2});
    if (rank == 1) {
      EXPECT_THROW(part({x}), c10::Error);
    }
    EXPECT_TRUE(mentions(thrown<c10::DistBackendError>([&] {
                           functional("all_reduce_", x, "sum", "0").cpu();
                         }).what(),
                         {"after 1 dropped", "after 2 dropped"}));
    c10d::unregister_all_process_groups();
  });
}

TEST(CollectivesInAGraph, AreCountedAndFailByTheReplay) {
  SCONCE_IN_CHILD_PROCESS();
  const Ranks ranks(Ranks::Device::Scripted);
  ranks.run(1, [&](int rank) {
    const Group group = ranks.join(rank, 1);
    group->eagerConnectSingleDevice(at::kCUDA);
    const Tensor input = Ranks::failed_data();
    EXPECT_THROW(input.cpu(), c10::IndexError);
    const Tensor output = on_gpu({0, 0, 0});
    at::cuda::CUDAGraph graph;
    graph.capture_begin();
    group->_allgather_base(output, input)->wait();
    graph.capture_end();
    graph.replay();
    EXPECT_THROW(output.cpu(), c10::Error);
    input.copy_(at::tensor({4.F, 5.F, 6.F}));
    graph.replay();
    EXPECT_EQ(values_of(output), (Floats{4, 5, 6}));
    group->abort();
    EXPECT_TRUE(mentions(thrown<c10::DistBackendError>([&] { graph.replay(); }).what(),
                         {"the group is broken", "aborted", "CollectivesTest.cpp"}));
  });
}

TEST(CollectivesInAGraph, TakeTurnsAcrossForkedStreams) {
  SCONCE_IN_CHILD_PROCESS();
  const Ranks ranks(Ranks::Device::Scripted);
  ranks.run_alone([&](const Group& group, const Tensor& x) {
    const Tensor y = on_gpu({2});
    const c10::cuda::CUDAStream fork = c10::cuda::getStreamFromPool();
    at::cuda::CUDAGraph graph;
    graph.capture([&] {
      at::cuda::CUDAEvent start;
      start.record();
      start.block(fork);
      group->allreduce({x});
      c10::intrusive_ptr<c10d::Work> work;
      {
        int waits = 0;
        const c10::cuda::ReplacedEntry counted(c10::cuda::driver().cuStreamWaitEvent,
                                               [&](CUstream stream, auto...) {
                                                 waits += stream == fork.stream() ? 1 : 0;
                                                 return CUDA_SUCCESS;
                                               });
        const c10::cuda::CUDAStreamGuard guard(fork);
        work = group->allreduce({y});
        EXPECT_EQ(waits, 1);
      }
      work->wait();
    });
  });
}

TEST(CollectivesInAGraph, ThatCannotBeAssembledLeaveTheGroupWhole) {
  SCONCE_IN_CHILD_PROCESS();
  const Ranks ranks(Ranks::Device::Scripted);
  ranks.run_alone([&](const Group& group, const Tensor& x) {
    at::cuda::CUDAGraph graph;
    EXPECT_THROW(graph.assemble([&] { group->allreduce({x}); }), c10::NotImplementedError);
    expect_a_good_sum(group);
  });
}

TEST(CollectivesInAGraph, NeverPairTwoRequests) {
  SCONCE_IN_CHILD_PROCESS();
  const Ranks ranks(Ranks::Device::Scripted);
  ranks.run(2, [&](int rank) { expect_replays_to_know_of_skips(ranks.join(rank, 2)); });
}

TEST_P(Collectives, RefuseBadArgumentsAndGoOn) {
  SCONCE_ON_RANKS(ranks);
  ranks.run(2, [&](int rank) {
    const Group group = ranks.join(rank, 2);
    const Tensor x = on_gpu({1, 2, 3});
    const auto fails = [](const auto& call, std::string_view cause) {
      return mentions(thrown<c10::Error>(call).what(), {cause, "CollectivesTest.cpp"});
    };
    EXPECT_TRUE(fails([&] { group->allreduce({x.cpu()}); }, "not on cpu"));
    EXPECT_TRUE(fails([&] { group->allreduce({x, x}); }, "one item"));
    EXPECT_TRUE(fails([&] { group->allreduce({Tensor()}); }, "undefined"));
    EXPECT_TRUE(fails([&] { group->allreduce({x.view(at::kShort)}); }, "cannot reduce Short"));
    EXPECT_TRUE(fails([&] { group->_allgather_base(x, x); }, "does not hold 2"));
    EXPECT_TRUE(fails([&] { group->alltoall_base(x, x, {}, {}); }, "cannot split 3 rows"));
    EXPECT_TRUE(fails([&] { group->broadcast({x}, {.rootRank = 2}); }, "of rank 2"));
    EXPECT_TRUE(fails([&] { group->send({x}, -1, 0); }, "no peer -1"));
    group->allreduce({x});
    EXPECT_EQ(values_of(x), (Floats{2, 4, 6}));
  });
}

}  // namespace
}  // namespace sconce_test
