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

// Meta has sizes to give, and no group to ask.
template <class Call>
void on_group(const Tensor& tensor, const std::string& name, const Call& call) {
  if (!tensor.is_meta()) call(*resolve_process_group(name));
}

Tensor with_rows(const Tensor& like, int64_t rows) {
  std::vector<int64_t> sizes = like.sizes().vec();
  sizes[0] = rows;
  return like.new_empty(sizes);
}

Tensor& all_reduce_(Tensor& input, const std::string& reduction, const std::string& name) {
  const AllreduceOptions options{reduction_named(reduction)};
  on_group(input, name, [&](ProcessGroup& group) { group.allreduce({input}, options); });
  return input;
}

Tensor all_reduce(const Tensor& input, const std::string& reduction, const std::string& name) {
  Tensor result = input.clone(at::MemoryFormat::Contiguous);
  return all_reduce_(result, reduction, name);
}

Tensor& broadcast_(Tensor& input, int64_t root, const std::string& name) {
  on_group(input, name, [&](ProcessGroup& group) { group.broadcast({input}, {root}); });
  return input;
}

Tensor broadcast(const Tensor& input, int64_t root, const std::string& name) {
  Tensor result = input.clone(at::MemoryFormat::Contiguous);
  return broadcast_(result, root, name);
}

Tensor all_gather_into_tensor(const Tensor& input, int64_t ranks, const std::string& name) {
  const Tensor rows = at::atleast_1d(input);
  TORCH_CHECK_VALUE(ranks > 0 && ranks <= INT32_MAX, "there is no group of ", ranks);
  Tensor result = with_rows(rows, rows.size(0) * ranks);
  on_group(input, name, [&](ProcessGroup& group) { group._allgather_base(result, rows); });
  return result;
}

Tensor reduce_scatter_tensor(const Tensor& input, const std::string& reduction, int64_t ranks,
                             const std::string& name) {
  TORCH_CHECK_VALUE(ranks > 0 && input.dim() > 0 && input.size(0) % ranks == 0,
                    "cannot split sizes ", input.sizes(), " among ", ranks, " ranks");
  const ReduceScatterOptions options{reduction_named(reduction)};
  Tensor result = with_rows(input, input.size(0) / ranks);
  on_group(input, name,
           [&](ProcessGroup& group) { group._reduce_scatter_base(result, input, options); });
  return result;
}

Tensor all_to_all_single(const Tensor& input, at::IntArrayRef output_splits,
                         at::IntArrayRef input_splits, const std::string& name) {
  const int64_t rows = input.size(0);
  Tensor result = with_rows(
      input, output_splits.empty()
                 ? rows
                 : std::accumulate(output_splits.begin(), output_splits.end(), int64_t{0}));
  on_group(input, name, [&](ProcessGroup& group) {
    group.alltoall_base(result, input, output_splits.vec(), input_splits.vec());
  });
  return result;
}

Tensor wait_tensor(const Tensor& tensor) { return tensor; }

}  // namespace

TORCH_LIBRARY(_c10d_functional, m) {
  m.def("all_reduce(Tensor input, str reduce_op, str group_name) -> Tensor", all_reduce);
  m.def("all_reduce_(Tensor(a!) input, str reduce_op, str group_name) -> Tensor(a!)", all_reduce_);
  m.def("broadcast(Tensor input, int src, str group_name) -> Tensor", broadcast);
  m.def("broadcast_(Tensor(a!) input, int src, str group_name) -> Tensor(a!)", broadcast_);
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
  m.def("wait_tensor(Tensor(a) tensor) -> Tensor(a)", wait_tensor);
}

}  // namespace c10d::inline sconce
