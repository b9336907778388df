#include <ATen/native/cuda/attention/AppendToCache.h>
#include <ATen/native/cuda/attention/DecodePolicy.h>
#include <ATen/native/cuda/common/CurrentDevice.h>
#include <ATen/native/cuda/matmul/TensorMaps.h>

namespace at::inline sconce::native::cuda {
namespace {

TensorMap map_of_heads(const math::Heads& heads, int batches, int count, int rows, int size,
                       int box_rows) {
  // A map takes no stride of 0, so a broadcast axis has one entry and any stride.
  const auto axis = [](int entries, int64_t stride, int box = 1) {
    return MapAxis{stride != 0 ? entries : 1, stride != 0 ? stride : 256,
                   static_cast<unsigned>(box)};
  };
  TensorMap map =
      tiled_map(size, {axis(rows, heads.row_stride, box_rows), axis(count, heads.head_stride),
                       axis(batches, heads.batch_stride)});
  bind(map, heads.data);
  return map;
}

HopperAttentionArgs with_maps(const AttentionArgs& a) {
  return {
      map_of_heads(a.query, a.batches, a.heads, a.queries, a.head_size, a.tile_rows),
      map_of_heads(a.key, a.batches, a.heads / a.key_group, a.keys, a.head_size, a.tile_keys),
      map_of_heads(a.value, a.batches, a.heads / a.value_group, a.keys, a.value_size, a.tile_keys),
      a};
}

AttentionCard attention_card(const CurrentDevice& device) {
  return {device.card, is_hopper(),
          static_cast<int64_t>(device.properties.sharedMemPerMultiprocessor)};
}

}  // namespace

bool try_run(const CachedAttentionProblem& problem) {
  const CurrentDevice device;
  std::optional<DecodePlan> plan =
      moves_in_vectors(problem) ? plan_decode(problem, attention_card(device)) : std::nullopt;
  const at::cuda::jit::Kernel* const kernel = plan ? device.if_ready(plan->variant) : nullptr;
  if (!plan || kernel == nullptr) return false;
  plan->config.withheld = problem.begin_writes();
  c10::cuda::launch(*kernel, plan->config, plan->args);
  return true;
}

void run(const AttentionProblem& problem) {
  const CurrentDevice device;
  const AttentionCard card = attention_card(device);
  // The first call pays for them all, so that no later length waits for the compiler.
  device.wait_for_all(variants_for_any_length(problem, card));
  if (const std::optional<DecodePlan> decode = plan_decode(problem, card))
    return device.launch(decode->variant, decode->config, decode->args);

  AttentionPlan plan = plan_attention(problem, card);
  const DataPtr lists = plan.survey ? CurrentDevice::workspace(plan.list_bytes, 1) : DataPtr();
  const DataPtr partials = plan.merge ? CurrentDevice::workspace(plan.partial_bytes, 1) : DataPtr();
  plan.args.lists.data = static_cast<int*>(lists.get());
  plan.args.partials = partials.get();

  if (plan.survey) device.launch(plan.survey->variant, plan.survey->config, plan.args);
  if (plan.main.variant.kernel == AttentionKernel::Hopper) {
    device.launch(plan.main.variant, plan.main.config, with_maps(plan.args));
  } else {
    device.launch(plan.main.variant, plan.main.config, plan.args);
  }
  if (plan.merge) device.launch(plan.merge->variant, plan.merge->config, plan.args);
}

}  // namespace at::inline sconce::native::cuda
