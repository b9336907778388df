#include <ATen/native/index/EmbeddingBag.h>

#include <ATen/Functions.h>
#include <ATen/NativeFunctions.h>
#include <ATen/native/common/Allocate.h>
#include <ATen/native/common/ArgumentChecks.h>
#include <ATen/native/common/Backend.h>
#include <ATen/native/index/IndexProblem.h>

namespace at::inline sconce::native {
namespace {

using BagResults = std::tuple<Tensor, Tensor, Tensor, Tensor>;

void check_bag_arguments(const Tensor& table, const Tensor& indices, const Tensor& offsets,
                         int64_t mode, const Tensor* weights, bool include_last_offset) {
  common_device({&table, &indices, &offsets, weights});
  TORCH_CHECK(table.dim() == 2, "the weight must be a matrix, not of sizes ", table.sizes());
  check_floating(table.scalar_type());
  check_index_dtype(indices);
  TORCH_CHECK(indices.dim() == 1 || indices.dim() == 2,
              "the indices must have 1 or 2 dimensions, not sizes ", indices.sizes());
  TORCH_CHECK(
      (offsets.scalar_type() == kLong || offsets.scalar_type() == kInt) && offsets.dim() == 1,
      "the offsets must be a vector of Long or Int, not ", offsets.scalar_type(), " of sizes ",
      offsets.sizes());
  TORCH_CHECK(!include_last_offset || offsets.numel() != 0,
              "include_last_offset needs at least one offset");
  TORCH_CHECK(mode >= 0 && mode <= 2, "mode must be sum (0), mean (1) or max (2), not ", mode);
  if (weights == nullptr) return;
  TORCH_CHECK(mode == 0, "per_sample_weights need mode sum (0), not ", mode);
  TORCH_CHECK(weights->scalar_type() == table.scalar_type(), "per_sample_weights are ",
              weights->scalar_type(), " but the weight is ", table.scalar_type());
  TORCH_CHECK(weights->dim() == 1 && weights->numel() == indices.numel(),
              "per_sample_weights of sizes ", weights->sizes(), " do not fit ", indices.numel(),
              " indices");
}

}  // namespace

std::string describe_bad_bag(IntArrayRef values, IntArrayRef notes) {
  if (static_cast<math::BagFault>(values[3]) == math::BagFault::Index) {
    return describe_bad_index({values[0], values[1], values[2], 0}, notes.slice(1));
  }
  if (values[2] == 0) return str("the first offset must be 0, not ", values[0]);
  return str("offset ", values[0], " must lie between the one before it, ", values[1],
             ", and the number of indices, ", notes[0], " (element [", values[2],
             "] of the offsets)");
}

// scale_grad_by_freq and sparse only affect gradients.
BagResults _embedding_bag(const Tensor& weight, const Tensor& indices, const Tensor& offsets,
                          bool /*scale_grad_by_freq*/, int64_t mode, bool /*sparse*/,
                          const std::optional<Tensor>& per_sample_weights, bool include_last_offset,
                          int64_t padding_idx) {
  const Tensor* const weights = given(per_sample_weights);
  check_bag_arguments(weight, indices, offsets, mode, weights, include_last_offset);
  const Device device = weight.device();
  const ScalarType integer = promoteTypes(indices.scalar_type(), offsets.scalar_type());
  const auto how = static_cast<math::BagMode>(mode);
  const int64_t count = offsets.numel() - (include_last_offset ? 1 : 0);
  Tensor out = allocate({count, weight.size(1)}, weight.scalar_type(), device);
  Tensor bag_of_index = allocate({count == 0 ? 0 : indices.numel()}, integer, device);
  Tensor sizes = allocate({count}, integer, device);
  Tensor winners = how == math::BagMode::Max ? allocate(out.sizes(), integer, device)
                                             : allocate({0}, integer, device);
  if (count != 0) {
    const Tensor picks = indices.to(integer).contiguous().view({-1});
    const Tensor starts = offsets.to(integer).contiguous();
    const Tensor factors = weights != nullptr ? weights->contiguous() : Tensor();
    BagProblem problem{{.table = raw_data(weight),
                        .indices = raw_data(picks),
                        .offsets = raw_data(starts),
                        .weights = weights != nullptr ? raw_data(factors) : nullptr,
                        .out = raw_data(out),
                        .bag_of_index = raw_data(bag_of_index),
                        .sizes = raw_data(sizes),
                        .winners = raw_data(winners),
                        .rows = weight.size(0),
                        .columns = weight.size(1),
                        .row_stride = weight.stride(0),
                        .column_stride = weight.stride(1),
                        .index_count = picks.numel(),
                        .offset_count = starts.numel(),
                        .count = count,
                        .padding = padding_idx,
                        .are_int32 = integer == kInt},
                       weight.scalar_type(),
                       how,
                       {picks.numel()}};
    append_index_notes(problem.notes, IndexUnit::Rows, 0, picks);
    execute(device, problem);
  }
  return {std::move(out), std::move(bag_of_index), std::move(sizes), std::move(winners)};
}

BagResults embedding_bag(const Tensor& weight, const Tensor& indices, const Tensor& offsets,
                         bool scale_grad_by_freq, int64_t mode, bool sparse,
                         const std::optional<Tensor>& per_sample_weights, bool include_last_offset,
                         std::optional<int64_t> padding_idx) {
  int64_t padding = -1;
  if (padding_idx && weight.dim() == 2) {
    const int64_t rows = weight.size(0);
    TORCH_CHECK(*padding_idx >= -rows && *padding_idx < rows, "padding_idx ", *padding_idx,
                " is out of range for ", rows, " rows");
    padding = *padding_idx < 0 ? *padding_idx + rows : *padding_idx;
  }
  return native::_embedding_bag(weight, indices, offsets, scale_grad_by_freq, mode, sparse,
                                per_sample_weights, include_last_offset, padding);
}

BagResults embedding_bag(const Tensor& weight, const Tensor& indices, const Tensor& offsets,
                         bool scale_grad_by_freq, int64_t mode, bool sparse,
                         const std::optional<Tensor>& per_sample_weights,
                         bool include_last_offset) {
  return native::_embedding_bag(weight, indices, offsets, scale_grad_by_freq, mode, sparse,
                                per_sample_weights, include_last_offset, -1);
}

}  // namespace at::inline sconce::native
