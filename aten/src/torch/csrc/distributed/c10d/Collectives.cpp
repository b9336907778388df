#include <torch/csrc/distributed/c10d/detail/Collectives.hpp>

#include <ATen/ATen.h>
#include <ATen/native/common/ArgumentChecks.h>
#include <c10/core/detail/OpFrame.h>
#include <torch/csrc/distributed/c10d/internal/Collective.h>

#include <numeric>
#include <utility>

namespace c10d::detail::inline sconce {
namespace {

using at::Tensor;
using Tensors = Collectives::Tensors;
using Queued = Collectives::Queued;

template <class T>
const T& only_one(const std::vector<T>& items) {
  TORCH_CHECK_VALUE(items.size() == 1,
                    "a rank has one device, so the vector must hold one item, not ", items.size());
  return items[0];
}

void check_all_alike(Collective& call, std::initializer_list<c10::ArrayRef<Tensor>> lists) {
  const Tensor& first = lists.begin()->front();
  for (const c10::ArrayRef<Tensor> list : lists) {
    for (const Tensor& tensor : list) {
      TORCH_CHECK_VALUE(tensor.defined(), "a tensor is undefined");
      at::native::common_device({&first, &tensor});
      TORCH_CHECK_TYPE(tensor.scalar_type() == first.scalar_type(),
                       "the tensors must have one dtype, but have ", first.scalar_type(), " and ",
                       tensor.scalar_type());
    }
  }
  call.device = first.device();
}

void check_one_each(const Tensors& parts, int ranks) {
  TORCH_CHECK_VALUE(std::ssize(parts) == ranks, "there are ", parts.size(), " tensors for ", ranks,
                    " ranks");
}

void check_holds(const Tensor& whole, int64_t ranks, const Tensor& part) {
  TORCH_CHECK_VALUE(whole.numel() == ranks * part.numel(), "a tensor of sizes ", whole.sizes(),
                    " does not hold ", ranks, " of sizes ", part.sizes());
}

std::vector<int64_t> counts_of(const Tensors& parts) {
  std::vector<int64_t> counts(parts.size());
  std::ranges::transform(parts, counts.begin(), &Tensor::numel);
  return counts;
}

std::vector<int64_t> counts_of(const Tensor& whole, std::vector<int64_t> splits, int ranks) {
  at::native::check_has_dimensions(whole);
  const int64_t rows = whole.size(0);
  if (splits.empty()) splits.assign(ranks, rows / ranks);
  const bool each_fits =
      std::ranges::all_of(splits, [&](int64_t n) { return n >= 0 && n <= rows; });
  TORCH_CHECK_VALUE(std::ssize(splits) == ranks && each_fits &&
                        std::accumulate(splits.begin(), splits.end(), int64_t{0}) == rows,
                    "cannot split ", rows, " rows among ", ranks, " ranks as ", splits);
  for (int64_t& count : splits) count *= rows == 0 ? 0 : whole.numel() / rows;
  return splits;
}

Tensor joined(const Tensors& parts) {
  Tensors flat;
  for (const Tensor& part : parts) flat.push_back(part.flatten());
  return at::cat(flat);
}

// A library's write cannot be withheld, so it goes straight only to all of a storage, or to what
// is overwritten with itself.
void write_to(Collective& call, const Tensors& results) {
  call.results = results;
  const Tensor& first = results[0];
  if (results.size() == 1 && first.is_contiguous() && first.nbytes() == first.storage().nbytes() &&
      (!call.input.defined() || !call.input.is_alias_of(first) || call.op == OpType::ALLREDUCE ||
       call.op == OpType::BROADCAST)) {
    call.output = first;
    return;
  }
  std::ranges::for_each(results, at::native::check_no_internal_overlap);
  const std::vector<int64_t> counts = counts_of(results);
  call.output = first.new_empty({std::accumulate(counts.begin(), counts.end(), int64_t{0})});
  call.deliver = [results, whole = call.output] {
    for (int64_t start = 0; const Tensor& result : results) {
      result.copy_(whole.narrow(0, start, result.numel()).view(result.sizes()));
      start += result.numel();
    }
  };
}

}  // namespace

const char* name_of(OpType op) {
  switch (op) {
    case OpType::BROADCAST:
      return "broadcast";
    case OpType::ALLREDUCE:
      return "allreduce";
    case OpType::ALLGATHER:
    case OpType::_ALLGATHER_BASE:
      return "allgather";
    case OpType::REDUCE_SCATTER:
    case OpType::_REDUCE_SCATTER_BASE:
      return "reduce_scatter";
    case OpType::ALLTOALL:
    case OpType::ALLTOALL_BASE:
      return "alltoall";
    case OpType::SEND:
      return "send";
    case OpType::RECV:
      return "recv";
    case OpType::BARRIER:
      return "barrier";
    case OpType::UNKNOWN:
      break;
  }
  return "an unknown op";
}

const char* name_of(ReduceOp reduction) {
  constexpr const char* kNames[] = {"sum", "avg", "product", "min", "max"};
  return reduction.op_ < std::size(kNames) ? kNames[reduction.op_] : "an unknown reduction";
}

Collectives::Collectives(int rank, int size) : rank_(rank), size_(size) {
  TORCH_CHECK_VALUE(rank >= 0 && rank < size, "there is no rank ", rank, " in a group of ", size);
}

template <class Prepare>
Queued Collectives::submit(Site site, Collective call, const Prepare& prepare) {
  const c10::detail::OpFrame frame(name_of(call.op), site);
  call.site = site;
  try {
    prepare(call);
    return run(call);
  } catch (...) {
    const bool is_pair = call.op == OpType::SEND || call.op == OpType::RECV;
    if (!is_pair || (call.peer >= 0 && call.peer < size_))
      note_skip(call.peer, Catcher::Collective);
    throw;
  }
}

Queued Collectives::allreduce(const Tensors& tensors, const AllreduceOptions& options, Site site) {
  return submit(site, {OpType::ALLREDUCE, options.timeout, options.reduceOp},
                [&](Collective& call) {
                  check_all_alike(call, {only_one(tensors)});
                  call.input = tensors[0].contiguous();
                  write_to(call, tensors);
                });
}

Queued Collectives::broadcast(const Tensors& tensors, const BroadcastOptions& options, Site site) {
  return submit(site, {OpType::BROADCAST, options.timeout}, [&](Collective& call) {
    check_all_alike(call, {only_one(tensors)});
    TORCH_CHECK_VALUE(options.rootRank >= 0 && options.rootRank < size_ && options.rootTensor == 0,
                      "there is no tensor ", options.rootTensor, " of rank ", options.rootRank,
                      " in a group of ", size_);
    call.root = static_cast<int>(options.rootRank);
    if (call.root != rank_) return write_to(call, tensors);
    call.input = tensors[0].contiguous();
    call.results = tensors;
  });
}

Queued Collectives::allgather(const std::vector<Tensors>& outputs, const Tensors& inputs,
                              const AllgatherOptions& options, Site site) {
  return submit(site, {OpType::ALLGATHER, options.timeout}, [&](Collective& call) {
    check_one_each(only_one(outputs), size_);
    check_all_alike(call, {only_one(inputs), outputs[0]});
    for (const Tensor& output : outputs[0]) check_holds(output, 1, inputs[0]);
    call.input = inputs[0].contiguous();
    write_to(call, outputs[0]);
  });
}

Queued Collectives::_allgather_base(const Tensor& output, const Tensor& input,
                                    const AllgatherOptions& options, Site site) {
  return submit(site, {OpType::_ALLGATHER_BASE, options.timeout}, [&](Collective& call) {
    check_all_alike(call, {input, output});
    check_holds(output, size_, input);
    call.input = input.contiguous();
    write_to(call, {output});
  });
}

Queued Collectives::reduce_scatter(const Tensors& outputs, const std::vector<Tensors>& inputs,
                                   const ReduceScatterOptions& options, Site site) {
  return submit(site, {OpType::REDUCE_SCATTER, options.timeout, options.reduceOp},
                [&](Collective& call) {
                  check_one_each(only_one(inputs), size_);
                  check_all_alike(call, {only_one(outputs), inputs[0]});
                  for (const Tensor& input : inputs[0]) check_holds(input, 1, outputs[0]);
                  call.input = joined(inputs[0]);
                  write_to(call, outputs);
                });
}

Queued Collectives::_reduce_scatter_base(const Tensor& output, const Tensor& input,
                                         const ReduceScatterOptions& options, Site site) {
  return submit(site, {OpType::_REDUCE_SCATTER_BASE, options.timeout, options.reduceOp},
                [&](Collective& call) {
                  check_all_alike(call, {input, output});
                  check_holds(input, size_, output);
                  call.input = input.contiguous();
                  write_to(call, {output});
                });
}

Queued Collectives::alltoall(const Tensors& outputs, const Tensors& inputs,
                             const AllToAllOptions& options, Site site) {
  return submit(site, {OpType::ALLTOALL, options.timeout}, [&](Collective& call) {
    check_one_each(inputs, size_);
    check_one_each(outputs, size_);
    check_all_alike(call, {inputs, outputs});
    call.sent = counts_of(inputs);
    call.received = counts_of(outputs);
    call.input = joined(inputs);
    write_to(call, outputs);
  });
}

Queued Collectives::alltoall_base(const Tensor& output, const Tensor& input,
                                  const std::vector<int64_t>& output_splits,
                                  const std::vector<int64_t>& input_splits,
                                  const AllToAllOptions& options, Site site) {
  return submit(site, {OpType::ALLTOALL_BASE, options.timeout}, [&](Collective& call) {
    check_all_alike(call, {input, output});
    call.sent = counts_of(input, input_splits, size_);
    call.received = counts_of(output, output_splits, size_);
    call.input = input.contiguous();
    write_to(call, {output});
  });
}

Queued Collectives::send(const Tensors& tensors, int to, int /*tag*/, Site site) {
  return submit(site, {.op = OpType::SEND, .peer = to}, [&](Collective& call) {
    check_peer(to);
    check_all_alike(call, {only_one(tensors)});
    call.input = tensors[0].contiguous();
    call.results = tensors;
  });
}

Queued Collectives::recv(const Tensors& tensors, int from, int /*tag*/, Site site) {
  return submit(site, {.op = OpType::RECV, .peer = from}, [&](Collective& call) {
    check_peer(from);
    check_all_alike(call, {only_one(tensors)});
    write_to(call, tensors);
  });
}

Queued Collectives::barrier(const BarrierOptions& options, Site site) {
  return submit(site, {OpType::BARRIER, options.timeout}, [&](Collective& call) {
    if (!options.device_ids.empty()) {
      const int64_t index = only_one(options.device_ids);
      TORCH_CHECK_VALUE(std::in_range<c10::DeviceIndex>(index), "there is no device ", index);
      call.device = c10::Device(c10::kCUDA, static_cast<c10::DeviceIndex>(index));
    }
    if (options.device && options.device->has_index()) call.device = options.device;
  });
}

void Collectives::check_peer(int peer) const {
  TORCH_CHECK_VALUE(peer >= 0 && peer < size_ && peer != rank_, "rank ", rank_, " of ", size_,
                    " has no peer ", peer);
}

}  // namespace c10d::detail::inline sconce
