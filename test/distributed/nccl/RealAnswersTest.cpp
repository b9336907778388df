// A process takes seconds to start, so each test has many steps.

#include <ATen/cuda/CUDAEvent.h>
#include <ATen/cuda/CUDAGraph.h>
#include <c10/cuda/CUDAGuard.h>
#include <c10/util/ScopeGuard.h>
#include <torch/csrc/distributed/c10d/GroupRegistry.hpp>

#include <arpa/inet.h>
#include <distributed/nccl/Processes.h>
#include <distributed/nccl/Ranks.h>
#include <unistd.h>

namespace sconce_test {
namespace {

using at::Tensor;

// NCCL's own bootstrap, at a port that rank 0 keeps bound so that no other program can have it.
void expect_to_meet_with_no_store(const RankProcess& process) {
  const int holder = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  const auto release = c10::make_scope_exit([&] { close(holder); });
  if (process.rank == 0) {
    sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
    socklen_t bytes = sizeof address;
    const int shares = 1;
    ASSERT_EQ(bind(holder, reinterpret_cast<sockaddr*>(&address), bytes), 0);
    ASSERT_EQ(setsockopt(holder, SOL_SOCKET, SO_REUSEADDR, &shares, sizeof shares), 0);
    ASSERT_EQ(getsockname(holder, reinterpret_cast<sockaddr*>(&address), &bytes), 0);
    process.store->set("address", c10::str("127.0.0.1:", ntohs(address.sin_port)));
  }
  // NOLINTBEGIN(concurrency-mt-unsafe): NCCL has no threads yet, or no longer
  setenv("NCCL_COMM_ID", process.store->get_to_str("address").c_str(), 1);
  const auto forget = c10::make_scope_exit([] { unsetenv("NCCL_COMM_ID"); });
  // NOLINTEND(concurrency-mt-unsafe)
  expect_a_good_sum(c10::make_intrusive<c10d::ProcessGroupNCCL>(c10::intrusive_ptr<c10d::Store>(),
                                                                process.rank, process.size));
}

void expect_every_dtype_and_a_large_tensor(const Group& group) {
  const Tensor all = table_for(group->getSize());
  for (const at::ScalarType dtype :
       {at::kByte, at::kChar, at::kInt, at::kLong, at::kHalf, at::kBFloat16, at::kDouble}) {
    const Tensor x = all[group->getRank()].to(dtype).cuda();
    group->allreduce({x});
    EXPECT_EQ(values_of(x), values_of(all.sum(0))) << dtype;
  }
  const Tensor ramp = at::arange((1 << 20) + 3);
  const Tensor x = (ramp + group->getRank()).cuda();
  group->allreduce({x}, {c10d::ReduceOp::MAX});
  EXPECT_TRUE(at::equal(x.cpu(), ramp + (group->getSize() - 1)));
}

void expect_lists_and_views(const Group& group) {
  const int rank = group->getRank();
  const int64_t size = group->getSize();
  const Tensor all = table_for(group->getSize());
  const Tensor own = all[rank].cuda();
  const Tensor columns = own.new_zeros({2 * size, size});
  group->allgather({columns.unbind(1)}, {own});
  EXPECT_EQ(values_of(columns), values_of(all.t()));
  group->allreduce({columns.t()});
  EXPECT_EQ(values_of(columns), values_of(size * all.t()));
  const Tensor share = own.new_zeros({4});
  group->reduce_scatter({share.slice(0, 1, 3)}, {own.chunk(size)});
  EXPECT_EQ(values_of(share), values_of(at::constant_pad_nd(all.sum(0).chunk(size)[rank], {1, 1})));
  group->alltoall(own.chunk(size), own.chunk(size));
  EXPECT_EQ(values_of(own), values_of(all.chunk(size, 1)[rank]));
}

void expect_replays_among_other_calls(const Group& group) {
  const int rank = group->getRank();
  const int size = group->getSize();
  const Tensor table = table_for(size);
  const Tensor rows = table.cuda();
  const Tensor index = at::tensor({rank}).cuda();
  const Tensor aside = on_gpu({0});
  const c10::cuda::CUDAStream fork = c10::cuda::getStreamFromPool();
  Tensor gathered;
  at::cuda::CUDAGraph graph;
  graph.capture([&] {
    const Tensor sum = at::embedding(rows, index);
    at::cuda::CUDAEvent start;
    start.record();
    start.block(fork);
    group->allreduce({sum})->wait();
    const auto forked = [&] {
      const c10::cuda::CUDAStreamGuard guard(fork);
      return group->allreduce({aside.fill_(1)});
    }();
    gathered = at::empty_like(rows);
    group->_allgather_base(gathered, sum);
    forked->wait();
  });
  const auto expect_a_replay = [&](int row, const Tensor& sum) {
    index.copy_(at::tensor({row}));
    graph.replay();
    {
      const c10::cuda::CUDAStreamGuard elsewhere(c10::cuda::getStreamFromPool());
      expect_a_good_sum(group);
    }
    EXPECT_EQ(values_of(gathered), values_of(sum.expand_as(table)));
    EXPECT_EQ(values_of(aside)[0], size);
  };
  expect_a_replay(rank, table.sum(0));
  index.copy_(at::tensor({rank == 1 ? size : 0}));
  graph.replay();
  EXPECT_TRUE(mentions(thrown<c10::Error>([&] { gathered.cpu(); }).what(),
                       {rank == 1 ? "embedding" : "data of rank 1", "RealAnswersTest.cpp"}));
  expect_a_replay(1, size * table[1]);
}

void expect_the_unsplit_logits(const Group& group) {
  register_as_world(group);
  const auto unregister = c10::make_scope_exit(c10d::unregister_all_process_groups);
  const int rank = group->getRank();
  const at::Program whole = load_part("unsplit", at::kCPU);
  const at::Program part = load_part(c10::str("split-", rank), at::kCUDA);
  const Tensor input = at::arange(5).cuda();
  const auto expect_of = [&](const std::function<Tensor()>& logits) {
    for (const Tensor& ids : {at::arange(5), 9 - at::arange(5)}) {
      input.copy_(at::arange(5) + 6 * rank);
      EXPECT_TRUE(mentions(thrown<c10::Error>([&] { logits().cpu(); }).what(),
                           {rank == 1 ? "index 10" : "data of rank 1", "export.py"}));
      input.copy_(ids);
      EXPECT_TRUE(at::allclose(logits().cpu(), whole({ids})[0], 1e-4, 1e-5));
    }
  };
  expect_of([&] { return part({input})[0]; });

  Tensor output;
  at::cuda::CUDAGraph graph;
  graph.capture([&] { output = part({input})[0]; });
  expect_of([&] {
    graph.replay();
    return output;
  });
}

class RealAnswers : public testing::TestWithParam<int> {};
INSTANTIATE_TEST_SUITE_P(, RealAnswers, testing::Values(2, 4), testing::PrintToStringParamName());

TEST_P(RealAnswers, AreThoseOfOneProcess) {
  SCONCE_NEEDS_GPU();
  RankProcess::run(GetParam(), [](RankProcess& process) {
    process.step("no store", [&] { expect_to_meet_with_no_store(process); });
    const Group group = process.join(process.size);
    process.step("connecting", [&] { group->eagerConnectSingleDevice(at::kCUDA); });
    process.step("collectives", [&] { expect_what_one_process_would(group); });
    process.step("pairs", [&] { expect_uneven_parts_and_a_chain(group); });
    process.step("dtypes", [&] { expect_every_dtype_and_a_large_tensor(group); });
    process.step("lists and views", [&] { expect_lists_and_views(group); });
    process.step("failed data", [&] {
      for (const int culprit : {0, process.size - 1})
        expect_failed_data_to_fail_all(group, culprit);
    });
    process.step("a graph", [&] { expect_replays_among_other_calls(group); });
    if (process.size == 2) process.step("a decoder", [&] { expect_the_unsplit_logits(group); });
    process.step("a dropped request", [&] { expect_replays_to_know_of_skips(group); });
  });
}

}  // namespace
}  // namespace sconce_test
