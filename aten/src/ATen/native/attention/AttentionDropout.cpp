#include <ATen/Functions.h>
#include <ATen/native/attention/AttentionCall.h>

#include <algorithm>
#include <limits>

namespace at::inline sconce::native {
namespace {

// Queries are taken a few at a time, so that memory does not grow with the length's square.
constexpr int64_t kScoresAtOnce = int64_t{1} << 23;

Tensor ungrouped(const Tensor& tensor, int64_t heads) {
  const int64_t own = head_count(tensor);
  if (own == 1 || own == heads) return tensor;
  const Tensor sources = at::arange(heads, tensor.options().dtype(kLong)).div(heads / own, "floor");
  return tensor.index_select(-3, sources);
}

}  // namespace

void attend_with_dropout(const AttentionCall& call, double probability) {
  constexpr double kHidden = -std::numeric_limits<double>::infinity();
  const ScalarType wide = promoteTypes(call.query.scalar_type(), kFloat);
  const Tensor key = ungrouped(call.key.to(wide), head_count(call.result)).transpose(-1, -2);
  const Tensor value = ungrouped(call.value.to(wide), head_count(call.result));
  const int64_t queries = call.result.size(-2);
  const int64_t keys = key.size(-1);
  const int64_t matrices = call.result.numel() / queries / call.result.size(-1);
  const int64_t step = std::max<int64_t>(kScoresAtOnce / matrices / keys, 1);

  for (int64_t first = 0; first < queries; first += step) {
    const int64_t count = std::min(step, queries - first);
    const auto rows = [&](const Tensor& tensor) {
      return tensor.dim() >= 2 && tensor.size(-2) > 1 ? tensor.narrow(-2, first, count) : tensor;
    };
    Tensor scores = at::matmul(rows(call.query).to(wide), key) * call.scale;
    if (call.mask != nullptr && call.mask->scalar_type() == kBool) {
      scores.masked_fill_(rows(*call.mask).logical_not(), kHidden);
    } else if (call.mask != nullptr) {
      scores += rows(*call.mask);
    }
    if (call.causal) {
      const TensorOptions positions = key.options().dtype(kLong);
      scores.masked_fill_(
          at::arange(keys, positions) > at::arange(first, first + count, positions).unsqueeze(1),
          kHidden);
    }
    Tensor weights = scores.softmax(-1).masked_fill_(scores.amax(-1, true) == kHidden, 0);
    weights *= at::rand_like(weights) >= probability;
    rows(call.result).copy_(at::matmul(weights, value) / (1 - probability));
  }
}

}  // namespace at::inline sconce::native
