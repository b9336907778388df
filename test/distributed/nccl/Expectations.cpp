#include <distributed/nccl/Expectations.h>

#include <ATen/cuda/CUDAGraph.h>
#include <torch/csrc/distributed/c10d/GroupRegistry.hpp>

#include <distributed/nccl/Ranks.h>

#include <numeric>

namespace sconce_test {

using at::Tensor;
using Floats = std::vector<float>;

Tensor on_gpu(const Floats& values) { return at::tensor(values).cuda(); }

Floats values_of(const Tensor& tensor) {
  const Tensor here = tensor.cpu().to(at::kFloat).contiguous();
  return {here.data_ptr<float>(), here.data_ptr<float>() + here.numel()};
}

Tensor table_for(int ranks) {
  return at::arange(ranks * ranks * 2).view({ranks, -1}).remainder(5).to(at::kFloat) + 1;
}

void register_as_world(const Group& group) {
  const auto world = c10::make_intrusive<c10d::ProcessGroup>(group->getRank(), group->getSize());
  world->setBackend(at::kCUDA, c10d::ProcessGroup::NCCL, group);
  c10d::register_process_group("0", world);
}

at::Program load_part(const std::string& name, at::Device device) {
  return at::Program::load(SCONCE_PROGRAMS "/" + name + ".pt2", {.device = device});
}

std::string error_in(const Tensor& result, const std::function<void()>& call) {
  return thrown<c10::DistBackendError>([&] {
           call();
           result.cpu();
         })
      .what();
}

std::string error_in_a_sum(const Group& group, c10d::AllreduceOptions options) {
  const Tensor x = on_gpu({1, 2, 3});
  return error_in(x, [&] { group->allreduce({x}, options); });
}

void expect_a_good_sum(const Group& group) {
  const Tensor x = on_gpu({1});
  group->allreduce({x});
  EXPECT_EQ(values_of(x)[0], group->getSize());
}

void expect_what_one_process_would(const Group& group) {
  const int64_t rank = group->getRank();
  const int size = group->getSize();
  const Tensor all = table_for(size);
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
}

void expect_uneven_parts_and_a_chain(const Group& group) {
  const int rank = group->getRank();
  const int size = group->getSize();
  // Rank r sends r values to each.
  std::vector<int64_t> counts(size);
  std::iota(counts.begin(), counts.end(), 0);
  Floats wanted;
  for (const int64_t from : counts) wanted.insert(wanted.end(), from, from);
  const Tensor received = on_gpu(Floats(wanted.size()));
  group->alltoall_base(received, on_gpu(Floats(counts.size() * rank, rank)), counts,
                       std::vector<int64_t>(size, rank));
  EXPECT_EQ(values_of(received), wanted);

  const Tensor token = on_gpu({rank + 5.F});
  if (rank > 0) group->recv({token}, rank - 1, 0);
  if (rank < size - 1) group->send({token}, rank + 1, 0);
  const Tensor is_first = at::tensor({rank == 0, false}).cuda();
  group->allreduce({is_first});
  EXPECT_EQ(values_of(token), Floats{5});
  EXPECT_EQ(values_of(is_first), (Floats{1, 0}));
}

void expect_failed_data_to_fail_all(const Group& group, int culprit) {
  const bool is_culprit = group->getRank() == culprit;
  const Tensor x = is_culprit ? Ranks::failed_data() : on_gpu({1, 2, 3});
  const auto work = group->allreduce({x});
  if (is_culprit) {
    EXPECT_THROW(x.cpu(), c10::IndexError);
  } else {
    EXPECT_TRUE(mentions(
        thrown<c10::DistBackendError>([&] { x.cpu(); }).what(),
        {"allreduce: collective ", c10::str("data of rank ", culprit), "Expectations.cpp"}));
  }
  EXPECT_FALSE(work->isSuccess());
  expect_a_good_sum(group);
}

void expect_replays_to_know_of_skips(const Group& group) {
  expect_a_good_sum(group);
  const Tensor x = on_gpu({1});
  at::cuda::CUDAGraph graph;
  graph.capture([&] { group->allreduce({x}); });
  group->markSkipped();
  graph.replay();
  EXPECT_EQ(values_of(x)[0], group->getSize());
  if (group->getRank() == 1) group->markSkipped();
  EXPECT_TRUE(
      mentions(error_in(x, [&] { graph.replay(); }), {"after 1 dropped", "after 2 dropped"}));
}

}  // namespace sconce_test
