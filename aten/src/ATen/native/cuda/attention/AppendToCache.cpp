#include <ATen/native/attention/AppendToCache.h>

#include <ATen/native/cuda/attention/AppendToCache.h>
#include <ATen/native/cuda/attention/kernels/AppendToCacheArgs.h>
#include <ATen/native/cuda/common/CurrentDevice.h>
#include <ATen/native/cuda/common/Sizing.h>

namespace at::inline sconce::native::cuda {
namespace {

// To find the last of those with one place, each token looks at all that follow.
constexpr int64_t kMostOrderedTokens = 512;

}  // namespace

bool moves_in_vectors(const CacheAppendProblem& p) {
  const auto bytes = static_cast<int64_t>(elementSize(p.dtype));
  const auto is_aligned = [&](const math::Heads& heads) {
    return common_alignment(heads.data, bytes * (heads.batch_stride | heads.head_stride |
                                                 heads.row_stride)) == kVectorBytes;
  };
  return p.head_size * bytes % (int64_t{2} * kVectorBytes) == 0 &&
         common_alignment(p.query_weight, p.key_weight) == kVectorBytes &&
         std::ranges::all_of(std::array{p.query, p.key, p.value, p.cos, p.sin, p.keys, p.values},
                             is_aligned);
}

KernelSource kernel_source(const AppendToCacheVariant& variant) {
  KernelSource source =
      at::cuda::jit::instantiate("attention/kernels/AppendToCache.cuh", "append_to_cache",
                                 {c10::detail::cpp_name(variant.dtype)});
  source.can_assert = true;
  return source;
}

bool try_run(const CacheAppendProblem& p) {
  const int64_t tokens = int64_t{p.batches} * p.tokens;
  const int64_t team = sizing::power_at_least(
      p.head_size * static_cast<int64_t>(elementSize(p.dtype)) / 2 / kVectorBytes);
  if ((p.dtype != kFloat && !isReducedFloatingType(p.dtype)) || !moves_in_vectors(p) ||
      team > sizing::kWarp || (p.last_wins && tokens > kMostOrderedTokens))
    return false;

  const int heads = p.query_heads + 2 * p.key_heads;
  const AppendToCacheArgs args{p, Divider::by(heads), Divider::by(p.tokens), sizing::log2_of(team),
                               static_cast<int>(tokens * heads)};
  CurrentDevice().launch(
      AppendToCacheVariant{p.dtype},
      {.grid = sizing::dim3_of(sizing::groups_of(args.teams * team, kAppendThreads)),
       .block = {kAppendThreads},
       .dependent = true,
       .withheld = p.begin_writes()},
      args);
  return true;
}

}  // namespace at::inline sconce::native::cuda
