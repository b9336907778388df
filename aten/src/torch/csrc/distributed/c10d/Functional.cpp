// The collectives that torch.export records. Each is queued on the current stream, so its result
// needs no wait.

#include <ATen/ATen.h>
#include <torch/csrc/distributed/c10d/GroupRegistry.hpp>
#include <torch/csrc/distributed/c10d/internal/Collective.h>
#include <torch/library.h>

#include <numeric>

namespace c10d::inline sconce {
namespace {

using at::Tensor;

ReduceOp reduction_named(const std::string& name) {
  for (const ReduceOp reduction :
       {ReduceOp::SUM, ReduceOp::AVG, ReduceOp::PRODUCT, ReduceOp::MIN, ReduceOp::MAX}) {
    if (name == detail::name_of(reduction)) return reduction;
  }
  TORCH_CHECK_VALUE(false, "there is no reduction '", name,
                    "'; it must be sum, avg, product, min or max");
}

void mark_skipped(const std::string& name) {
  resolve_process_group(name)->markSkipped(detail::Catcher::Program);
}

// Gives prepare()'s result to `collective`, unless on Meta, which has no group to ask.
template <class Prepare, class Call>
Tensor on_group(const Tensor& input, const std::string& name, const Prepare& prepare,
                const Call& collective) {
  if (input.is_meta()) return prepare();
  const c10::intrusive_ptr<ProcessGroup> group = resolve_process_group(name);
  try {
    Tensor result = prepare();
    collective(*group, result);
    return result;
  } catch (...) {
    group->markSkipped(detail::Catcher::Operator);
    throw;
  }
}

Tensor with_rows(const Tensor& like, int64_t rows) {
  std::vector<int64_t> sizes = like.sizes().vec();
  sizes[0] = rows;
  return like.new_empty(sizes);
}

template <bool kInPlace>
Tensor all_reduce(const Tensor& input, const std::string& reduction, const std::string& name) {
  return on_group(
      input, name, [&] { return kInPlace ? input : input.clone(at::MemoryFormat::Contiguous); },
      [&](ProcessGroup& group, const Tensor& result) {
        group.allreduce({result}, {reduction_named(reduction)});
      });
}

template <bool kInPlace>
Tensor broadcast(const Tensor& input, int64_t root, const std::string& name) {
  return on_group(
      input, name, [&] { return kInPlace ? input : input.clone(at::MemoryFormat::Contiguous); },
      [&](ProcessGroup& group, const Tensor& result) { group.broadcast({result}, {root}); });
}

Tensor all_gather_into_tensor(const Tensor& input, int64_t ranks, const std::string& name) {
  const auto allocate = [&] {
    TORCH_CHECK_VALUE(ranks > 0 && ranks <= INT32_MAX, "there is no group of ", ranks);
    const Tensor rows = at::atleast_1d(input);
    return with_rows(rows, rows.size(0) * ranks);
  };
  return on_group(input, name, allocate, [&](ProcessGroup& group, const Tensor& result) {
    group._allgather_base(result, input);
  });
}

Tensor reduce_scatter_tensor(const Tensor& input, const std::string& reduction, int64_t ranks,
                             const std::string& name) {
  const auto allocate = [&] {
    TORCH_CHECK_VALUE(ranks > 0 && input.dim() > 0 && input.size(0) % ranks == 0,
                      "cannot split sizes ", input.sizes(), " among ", ranks, " ranks");
    return with_rows(input, input.size(0) / ranks);
  };
  return on_group(input, name, allocate, [&](ProcessGroup& group, const Tensor& result) {
    group._reduce_scatter_base(result, input, {reduction_named(reduction)});
  });
}

Tensor all_to_all_single(const Tensor& input, at::IntArrayRef output_splits,
                         at::IntArrayRef input_splits, const std::string& name) {
  const auto allocate = [&] {
    const int64_t rows = input.size(0);
    return with_rows(input,
                     output_splits.empty()
                         ? rows
                         : std::accumulate(output_splits.begin(), output_splits.end(), int64_t{0}));
  };
  return on_group(input, name, allocate, [&](ProcessGroup& group, const Tensor& result) {
    group.alltoall_base(result, input, output_splits.vec(), input_splits.vec());
  });
}

// A collective for each tensor, so that the ranks compare each one's count and dtype.
template <auto kCollective, class... Options>
std::vector<Tensor> coalesced(at::TensorList inputs, Options... options) {
  std::vector<Tensor> results;
  results.reserve(inputs.size());
  for (const Tensor& input : inputs) results.push_back(kCollective(input, options...));
  return results;
}

Tensor wait_tensor(const Tensor& tensor) { return tensor; }

}  // namespace

TORCH_LIBRARY(_c10d_functional, m) {
  m.def("all_reduce(Tensor input, str reduce_op, str group_name) -> Tensor", all_reduce<false>);
  m.def("all_reduce_(Tensor(a!) input, str reduce_op, str group_name) -> Tensor(a!)",
        all_reduce<true>);
  m.def("broadcast(Tensor input, int src, str group_name) -> Tensor", broadcast<false>);
  m.def("broadcast_(Tensor(a!) input, int src, str group_name) -> Tensor(a!)", broadcast<true>);
  m.def("all_gather_into_tensor(Tensor input, int group_size, str group_name) -> Tensor",
        all_gather_into_tensor);
  m.def(
      "reduce_scatter_tensor(Tensor input, str reduce_op, int group_size, str group_name) -> "
      "Tensor",
      reduce_scatter_tensor);
  m.def(
      "all_to_all_single(Tensor input, SymInt[] output_split_sizes, SymInt[] input_split_sizes, "
      "str group_name) -> Tensor",
      all_to_all_single);
  using Name = const std::string&;
  m.def("all_reduce_coalesced(Tensor[] inputs, str reduce_op, str group_name) -> Tensor[]",
        coalesced<all_reduce<false>, Name, Name>);
  m.def("all_reduce_coalesced_(Tensor[](a!) inputs, str reduce_op, str group_name) -> Tensor[](a!)",
        coalesced<all_reduce<true>, Name, Name>);
  m.def(
      "all_gather_into_tensor_coalesced(Tensor[] inputs, int group_size, str group_name) -> "
      "Tensor[]",
      coalesced<all_gather_into_tensor, int64_t, Name>);
  m.def(
      "reduce_scatter_tensor_coalesced(Tensor[] inputs, str reduce_op, int group_size, "
      "str group_name) -> Tensor[]",
      coalesced<reduce_scatter_tensor, Name, int64_t, Name>);
  m.def("wait_tensor(Tensor(a) tensor) -> Tensor(a)", wait_tensor);
  m.def("_mark_skipped(str group_name) -> ()", mark_skipped);
}

}  // namespace c10d::inline sconce
