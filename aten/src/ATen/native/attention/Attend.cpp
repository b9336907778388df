// Restates a call of any rank as problems over batches of heads.

#include <ATen/native/attention/AttentionCall.h>
#include <ATen/native/attention/AttentionProblem.h>
#include <ATen/native/attention/HeadsOf.h>
#include <ATen/native/common/Backend.h>
#include <ATen/native/common/Geometry.h>

#include <algorithm>
#include <array>

namespace at::inline sconce::native {
namespace {

// Kernels count in 32 bits, and round these up to whole tiles.
int attention_count(int64_t count, const char* what, int most = 1 << 30) {
  TORCH_CHECK(count <= most, "attention takes at most ", most, " ", what, ", but got ", count);
  return static_cast<int>(count);
}

IntArrayRef before_heads(IntArrayRef values) {
  return values.slice(0, values.size() - std::min<size_t>(values.size(), 3));
}

}  // namespace

void attend(const AttentionCall& call) {
  AttentionProblem problem{};
  problem.dtype = call.query.scalar_type();
  problem.mask_dtype = call.mask != nullptr ? call.mask->scalar_type() : ScalarType::Undefined;
  problem.scale = call.scale;
  problem.causal = call.causal;
  problem.rules = call.rules;
  problem.heads = attention_count(head_count(call.result), "heads");
  problem.queries = attention_count(call.query.size(-2), "queries");
  problem.keys = attention_count(call.key.size(-2), "keys");
  problem.head_size = attention_count(call.query.size(-1), "features in a key", 1 << 20);
  problem.value_size = attention_count(call.value.size(-1), "features in a value", 1 << 20);
  // Heads that are expanded from one are as good as grouped.
  const auto group = [&](const Tensor& tensor) {
    const int64_t distinct = heads_of(tensor).head_stride == 0 ? 1 : head_count(tensor);
    return static_cast<int>(problem.heads / distinct);
  };
  problem.key_group = group(call.key);
  problem.value_group = group(call.value);
  attention_count(int64_t{problem.queries} * problem.shared_heads(), "queries for one key head");

  const std::array tensors{&call.result, &call.query, &call.key, &call.value, call.mask};
  const std::array operands{&problem.out, &problem.query, &problem.key, &problem.value,
                            &problem.mask};
  const size_t count = tensors.size() - (call.mask == nullptr ? 1 : 0);
  Geometry batches(before_heads(call.result.sizes()), count);
  for (size_t i = 0; i < count; ++i) {
    batches.set_strides(i, before_heads(tensors[i]->sizes()), before_heads(tensors[i]->strides()));
  }
  batches.simplify(batches.memory_order());

  // The back end takes the longest dimension. Only a call of five or more can have others.
  const IntArrayRef sizes = batches.sizes();
  const auto longest = static_cast<size_t>(std::ranges::max_element(sizes) - sizes.begin());
  problem.batches = attention_count(sizes[longest], "batches");
  int64_t rounds = 1;
  for (size_t dim = 0; dim < sizes.size(); ++dim) rounds *= dim == longest ? 1 : sizes[dim];
  for (int64_t round = 0; round < rounds; ++round) {
    for (size_t i = 0; i < count; ++i) {
      int64_t offset = 0;
      int64_t rest = round;
      for (size_t dim = 0; dim < sizes.size(); ++dim) {
        if (dim == longest) continue;
        offset += rest % sizes[dim] * batches.stride(dim, i);
        rest /= sizes[dim];
      }
      math::Heads& heads = *operands[i] = heads_of(*tensors[i]);
      heads.batch_stride = problem.batches > 1 ? batches.stride(longest, i) : 0;
      if (heads.data != nullptr) {
        heads.data = static_cast<char*>(heads.data) + offset * tensors[i]->element_size();
      }
    }
    execute(call.result.device(), problem);
  }
}

}  // namespace at::inline sconce::native
