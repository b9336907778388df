// _append_to_cache: what a decoder does between its first product and its attention. Heads are
// [batch, head, token, feature], and the indices broadcast to [batch, token]. Only the optimiser
// calls it, where an earlier write has checked those indices and would have named a bad one.
// _attend_with_cache goes on to the attention, and its slots must count the batches in order.

#include <ATen/native/attention/AppendToCache.h>

#include <ATen/ATen.h>
#include <ATen/NativeFunctions.h>
#include <ATen/native/attention/HeadsOf.h>
#include <ATen/native/common/Allocate.h>
#include <ATen/native/common/ArgumentChecks.h>
#include <ATen/native/common/Geometry.h>
#include <ATen/native/common/OnGpu.h>

#include <cmath>
#include <functional>
#include <limits>

namespace at::inline sconce::native {
namespace {

struct CacheAppend {
  Tensor &keys, &values;
  const Tensor* slots;
  const Tensor& positions;
  bool wraps;
  const Tensor &query, &key, &value, &cos, &sin;
  const Tensor *query_weight, *key_weight;
  std::optional<double> epsilon;

  Tensor rotated(const Tensor& heads, const Tensor* weight) const {
    const int64_t size = heads.size(-1);
    const Tensor x = weight != nullptr ? at::rms_norm(heads, {size}, *weight, epsilon) : heads;
    return x * cos +
           at::cat({-x.narrow(-1, size / 2, size / 2), x.narrow(-1, 0, size / 2)}, -1) * sin;
  }

  void store(Tensor& cache, const Tensor& heads) const {
    if (slots != nullptr) {
      at::index_put_(cache, {*slots, std::nullopt, positions}, heads.transpose(1, 2));
    } else if (wraps) {
      at::index_put_(cache, {std::nullopt, std::nullopt, positions}, heads);
    } else {
      cache.index_copy_(2, positions, heads);
    }
  }

  Tensor in_steps() const {
    store(keys, rotated(key, key_weight));
    store(values, value);
    return rotated(query, query_weight);
  }

#if SCONCE_WITH_CUDA
  // Whatever is wrong with the operands, the steps will say.
  bool fits_one_kernel() const {
    if (query.dim() != 4 || key.dim() != 4 || keys.dim() != 4 || key.numel() == 0 ||
        query.numel() == 0 || keys.numel() == 0)
      return false;
    const auto [batches, tokens, size] = std::tuple(key.size(0), key.size(2), key.size(3));
    const auto is_like_query = [&](const Tensor* operand) {
      return operand == nullptr || (operand->scalar_type() == query.scalar_type() &&
                                    operand->device() == query.device() && operand->dim() > 0 &&
                                    operand->size(-1) == size && operand->stride(-1) == 1);
    };
    const auto are_indices = [&, batches = batches, tokens = tokens](const Tensor* indices) {
      return indices == nullptr ||
             (indices->scalar_type() == kLong && indices->device() == query.device() &&
              broadcasts_to(indices->sizes(), {batches, tokens}));
    };
    return std::ranges::all_of(
               std::initializer_list<const Tensor*>{&query, &key, &value, &cos, &sin, &keys,
                                                    &values, query_weight, key_weight},
               is_like_query) &&
           are_indices(slots) && are_indices(&positions) && query.size(0) == batches &&
           query.size(2) == tokens && value.sizes() == key.sizes() &&
           values.sizes() == keys.sizes() && keys.size(1) == key.size(1) &&
           (slots != nullptr || keys.size(0) == batches) &&
           broadcasts_to(cos.sizes(), {batches, 1, tokens, size}) && sin.sizes() == cos.sizes() &&
           query.numel() + 2 * key.numel() <= INT32_MAX;
  }

  // Undefined if it is not done. `extend` gives the problem that runs.
  template <class Extend>
  Tensor in_one_kernel(const Extend& extend) const {
    if (!is_for_gpu(query.device()) || !fits_one_kernel()) return {};
    const Overlap shared = overlap(keys, values);
    if (shared == Overlap::Identical || shared == Overlap::Partial) return {};
    for (const Tensor* cache : {&keys, &values}) {
      check_no_internal_overlap(*cache);
      for (const Tensor* source : {&query, &key, &value, &cos, &sin})
        check_no_overlap(*cache, *source);
    }
    const auto indices = [&](const Tensor* tensor, int64_t dim) {
      if (tensor == nullptr) return math::TokenIndices{nullptr, 0, 0, keys.size(dim)};
      return math::TokenIndices{static_cast<const int64_t*>(raw_data(*tensor)),
                                stride_from_end(*tensor, -2), stride_from_end(*tensor, -1),
                                keys.size(dim)};
    };
    const auto data_of = [](const Tensor* weight) {
      return weight != nullptr ? raw_data(*weight) : nullptr;
    };
    const auto count = [](const Tensor& tensor, int64_t dim) {
      return static_cast<int>(tensor.size(dim));
    };
    // By token, as the query came: attention's result follows it, and the next product wants that.
    Tensor result = allocate(query.sizes(), strides_in_order(query.sizes(), {3, 1, 2, 0}),
                             query.scalar_type(), query.device());
    const CacheAppendProblem problem{
        {heads_of(query),
         heads_of(key),
         heads_of(value),
         heads_of(cos),
         heads_of(sin),
         heads_of(result),
         heads_of(keys),
         heads_of(values),
         data_of(query_weight),
         data_of(key_weight),
         indices(slots, 0),
         indices(&positions, 2),
         static_cast<float>(epsilon.value_or(std::numeric_limits<float>::epsilon())),
         count(key, 0),
         count(key, 2),
         count(query, 1),
         count(key, 1),
         count(key, 3),
         wraps,
         globalContext().deterministicAlgorithms()},
        query.scalar_type(),
        &keys,
        &values};
    bool is_done = true;
    if (is_rehearsed(query.device())) {
      rehearse([&] { is_done = cuda::try_run(extend(problem)); });
    } else {
      const DeviceGuard guard(query.device());
      is_done = cuda::try_run(extend(problem));
    }
    return is_done ? result : Tensor();
  }
#endif
};

}  // namespace

Tensor _append_to_cache(Tensor& keys, Tensor& values, const std::optional<Tensor>& slots,
                        const Tensor& positions, bool wraps, const Tensor& query, const Tensor& key,
                        const Tensor& value, const Tensor& cos, const Tensor& sin,
                        const std::optional<Tensor>& query_weight,
                        const std::optional<Tensor>& key_weight, std::optional<double> eps) {
  const CacheAppend append{
      keys, values, given(slots),        positions,         wraps, query, key, value,
      cos,  sin,    given(query_weight), given(key_weight), eps};
#if SCONCE_WITH_CUDA
  if (Tensor result = append.in_one_kernel(std::identity()); result.defined()) return result;
#endif
  return append.in_steps();
}

Tensor _attend_with_cache(Tensor& keys, Tensor& values, const std::optional<Tensor>& slots,
                          const Tensor& positions, bool wraps, const Tensor& query,
                          const Tensor& key, const Tensor& value, const Tensor& cos,
                          const Tensor& sin, const std::optional<Tensor>& query_weight,
                          const std::optional<Tensor>& key_weight, std::optional<double> eps,
                          const std::optional<Tensor>& mask, std::optional<double> scale) {
#if SCONCE_WITH_CUDA
  const CacheAppend append{keys,
                           values,
                           nullptr,
                           positions,
                           wraps,
                           query,
                           key,
                           value,
                           cos,
                           sin,
                           given(query_weight),
                           given(key_weight),
                           eps};
  const auto with_attention = [&](const CacheAppendProblem& problem) {
    return CachedAttentionProblem{problem, given(mask) != nullptr ? heads_of(*mask) : math::Heads{},
                                  scale.value_or(1 / std::sqrt(problem.head_size))};
  };
  const bool fits =
      keys.dim() == 4 && (given(mask) == nullptr ||
                          (mask->scalar_type() == kBool && mask->device() == keys.device() &&
                           broadcasts_to(mask->sizes(), {keys.size(0), 1, 1, keys.size(2)})));
  // A rehearsal goes on, since longer inputs will need the other kernels.
  if (Tensor result = fits ? append.in_one_kernel(with_attention) : Tensor();
      result.defined() && result.is_cuda())
    return result;
#endif
  const Tensor rotated = native::_append_to_cache(keys, values, slots, positions, wraps, query, key,
                                                  value, cos, sin, query_weight, key_weight, eps);
  return native::scaled_dot_product_attention(rotated, keys, values, mask, 0, false, scale, true);
}

}  // namespace at::inline sconce::native
