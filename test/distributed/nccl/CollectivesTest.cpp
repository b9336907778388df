#include <ATen/Program.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/cuda/CUDAGraph.h>
#include <torch/csrc/distributed/c10d/GroupRegistry.hpp>

#include <distributed/nccl/Ranks.h>

namespace sconce_test {
namespace {

using at::Tensor;
using Floats = std::vector<float>;

SCONCE_ON_BOTH_KINDS_OF_RANK(Collectives);

// Row r is what rank r has.
Tensor table_for(int ranks) {
  return at::arange(ranks * ranks * 2).view({ranks, -1}).remainder(5).to(at::kFloat) + 1;
}

TEST_P(Collectives, GiveWhatOneProcessWould) {
  SCONCE_ON_RANKS(ranks);
  for (const int size : {1, 2, 4}) {
    const Tensor all = table_for(size);
    ranks.run(size, [&](int rank) {
      const Group group = ranks.join(rank, size);
      const Tensor own = all[rank].cuda();
      for (const auto& [op, wanted] : {std::pair{c10d::ReduceOp::SUM, all.sum(0)},
                                       {c10d::ReduceOp::AVG, all.mean(0)},
                                       {c10d::ReduceOp::PRODUCT, all.prod(0)},
                                       {c10d::ReduceOp::MIN, all.amin(0)},
                                       {c10d::ReduceOp::MAX, all.amax(0)}}) {
        std::vector<Tensor> tensors{all[rank].cuda()};
        EXPECT_TRUE(group->allreduce(tensors, {op})->wait());
        EXPECT_EQ(values_of(tensors[0]), values_of(wanted));
        const Tensor share = own.new_empty({2});
        group->_reduce_scatter_base(share, own, {op});
        EXPECT_EQ(values_of(share), values_of(wanted.view({size, 2})[rank]));
      }
      const Tensor gathered = own.new_empty(all.sizes());
      group->_allgather_base(gathered, own);
      EXPECT_EQ(values_of(gathered), values_of(all));
      const Tensor turned = at::empty_like(own);
      group->alltoall_base(turned, own, {}, {});
      EXPECT_EQ(values_of(turned), values_of(all.slice(1, 2 * rank, 2 * rank + 2)));
      group->broadcast({own}, {.rootRank = size - 1});
      EXPECT_EQ(values_of(own), values_of(all[-1]));
      group->allreduce({own.new_empty({0})});
      const auto barrier = group->barrier();
      EXPECT_TRUE(barrier->wait() && barrier->isCompleted() && barrier->isSuccess());
    });
  }
  EXPECT_EQ(fake_nccl::live_communicators(), 0);
}

TEST_P(Collectives, SendUnevenPartsAndPassAlongAChain) {
  SCONCE_ON_RANKS(ranks);
  ranks.run(3, [&](int rank) {
    const Group group = ranks.join(rank, 3);
    // Rank r sends r values to each.
    const Tensor received = on_gpu({0, 0, 0});
    group->alltoall_base(received, on_gpu(Floats(size_t{3} * rank, rank)), {0, 1, 2},
                         {rank, rank, rank});
    EXPECT_EQ(values_of(received), (Floats{1, 2, 2}));

    const Tensor token = on_gpu({rank + 5.F});
    if (rank > 0) group->recv({token}, rank - 1, 0);
    if (rank < 2) group->send({token}, rank + 1, 0);
    const Tensor is_first = at::tensor({rank == 0, false}).cuda();
    group->allreduce({is_first});
    EXPECT_EQ(values_of(token), Floats{5});
    EXPECT_EQ(values_of(is_first), (Floats{1, 0}));
  });
}

TEST(CollectivesOnAGpu, TakeListsAndViews) {
  SCONCE_NEEDS_GPU();
  SCONCE_IN_CHILD_PROCESS();
  const Ranks ranks(Ranks::Device::Real);
  const Tensor all = table_for(2);
  ranks.run(2, [&](int rank) {
    const Group group = ranks.join(rank, 2);
    const Tensor own = all[rank].cuda();
    const Tensor columns = own.new_zeros({4, 2});
    group->allgather({columns.unbind(1)}, {own});
    EXPECT_EQ(values_of(columns), values_of(all.t()));
    group->allreduce({columns.t()});
    EXPECT_EQ(values_of(columns), values_of(2 * all.t()));
    const Tensor share = own.new_zeros({4});
    group->reduce_scatter({share.slice(0, 1, 3)}, {own.chunk(2)});
    EXPECT_EQ(values_of(share), values_of(at::constant_pad_nd(all.sum(0).chunk(2)[rank], {1, 1})));
    group->alltoall(own.chunk(2), own.chunk(2));
    EXPECT_EQ(values_of(own), values_of(all.chunk(2, 1)[rank]));
  });
}

void register_group(const Ranks& ranks, int rank) {
  const auto group = c10::make_intrusive<c10d::ProcessGroup>(rank, 2);
  group->setBackend(at::kCUDA, c10d::ProcessGroup::NCCL, ranks.join(rank, 2));
  c10d::register_process_group("0", group);
}

template <class... Args>
Tensor functional(const char* name, const Args&... args) {
  c10::Stack stack{c10::IValue(args)...};
  c10::Dispatcher::singleton()
      .findSchemaOrThrow(c10::str("_c10d_functional::", name).c_str(), "")
      .callBoxed(stack);
  return stack[0].toTensor();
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
    register_group(ranks, rank);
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
    c10d::unregister_all_process_groups();
  });
}

at::Program load_part(const std::string& name, at::Device device) {
  return at::Program::load(SCONCE_PROGRAMS "/" + name + ".pt2", {.device = device});
}

TEST(SplitPrograms, GiveTheirSizesOnMetaWithNoGroup) {
  for (const char* name : {"split-0", "split-1"})
    EXPECT_EQ(load_part(name, at::kMeta)({at::arange(5).to(at::kMeta)})[0].sizes(),
              at::IntArrayRef({5, 8}));
}

TEST(SplitPrograms, GiveTheUnsplitLogitsAndFailTogether) {
  SCONCE_NEEDS_GPU();
  SCONCE_IN_CHILD_PROCESS();
  const Ranks ranks(Ranks::Device::Real);
  c10d::set_thread_isolation_mode(true);
  const Tensor ids = at::arange(5);
  const Tensor wanted = load_part("unsplit", at::kCPU)({ids})[0];
  ranks.run(2, [&](int rank) {
    register_group(ranks, rank);
    const at::Program part = load_part(c10::str("split-", rank), at::kCUDA);
    for (int round = 0; round < 2; ++round) {
      const auto error = thrown<c10::Error>([&] { part({(ids + 6 * rank).cuda()})[0].cpu(); });
      EXPECT_TRUE(mentions(error.what(), {rank == 1 ? "index 10" : "data of rank 1", "export.py"}));
      EXPECT_TRUE(at::allclose(part({ids.cuda()})[0].cpu(), wanted, 1e-4, 1e-5));
    }
    c10d::unregister_all_process_groups();
  });
}

TEST_P(Collectives, NeverPairTwoRequestsOfAProgram) {
  SCONCE_ON_RANKS(ranks);
  c10d::set_thread_isolation_mode(true);
  ranks.run(2, [&](int rank) {
    register_group(ranks, rank);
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
    graph.replay();
    EXPECT_TRUE(mentions(thrown<c10::DistBackendError>([&] { output.cpu(); }).what(),
                         {"collective 3 failed", "aborted"}));
  });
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
