#include <ATen/native/cuda/attention/DecodePolicy.h>

#include <ATen/native/cuda/common/Sizing.h>

namespace at::inline sconce::native::cuda {
namespace {

constexpr int kMostGridRows = 65535;
constexpr int kMostDecodedKeys = 1 << 30;
// Past this many for each warp, more splits and a launch to merge them fill an idle card better.
constexpr int kMostTilesOnAnIdleCard = 4;

// Blocks run in waves, each of which takes a trip to memory to start, and one for each round.
int64_t best_splits(int64_t planes, int rounds, int head_size, int multiprocessors) {
  // How many clusters of each size 132 multiprocessors hold, since none may span their groups.
  // Unlike a product's, this choice comes before there is a kernel to ask the driver about.
  constexpr std::array<int, kMostDecodeSplits> kClusters{132, 66, 39, 30, 22, 17, 15, 15};
  const auto trips = [&](int splits) {
    const int64_t clusters = std::max(kClusters.at(splits - 1) * multiprocessors / 132, 1);
    return ceil_div(planes, clusters * decode_blocks(head_size)) * (ceil_div(rounds, splits) + 1);
  };
  int best = 1;
  for (int splits = 2; splits <= kMostDecodeSplits; ++splits) {
    if (trips(splits) < trips(best)) best = splits;
  }
  return best;
}

}  // namespace

std::optional<AttentionVariant> decode_variant(const AttentionProblem& p,
                                               const AttentionCard& card) {
  const bool applies = card.is_hopper && isReducedFloatingType(p.dtype) &&
                       (p.head_size == 64 || p.head_size == 128 || p.head_size == 256) &&
                       p.value_size == p.head_size && p.key_group == p.value_group &&
                       (p.mask_dtype == ScalarType::Undefined || p.mask_dtype == kBool) &&
                       has_aligned_rows(p);
  if (!applies) return std::nullopt;
  return AttentionVariant{.kernel = AttentionKernel::Decode,
                          .dtype = p.dtype,
                          .head_size = static_cast<uint16_t>(p.head_size)};
}

std::optional<DecodePlan> plan_decode(const AttentionProblem& p, const AttentionCard& card) {
  const std::optional<AttentionVariant> variant = decode_variant(p, card);
  const bool shares_mask =
      p.mask.data == nullptr ||
      (p.mask.column_stride == 1 && (p.mask.head_stride == 0 || p.key_group == 1));
  if (!variant || p.queries != 1 || p.causal || !shares_mask ||
      !(p.scale > 1e-30 && p.scale < 1e30) || std::max(p.batches, p.heads) > kMostGridRows ||
      p.keys > kMostDecodedKeys)
    return std::nullopt;

  DecodeArgs args{};
  args.attention = p;
  args.exponent = static_cast<float>(math::kLog2E * p.scale);
  args.octets = ceil_div(p.key_group, 8);
  const int packs = p.heads / p.key_group * args.octets;
  const int64_t planes = int64_t{p.batches} * packs;
  const int rounds = ceil_div(p.keys, kDecodeKeys * kDecodeWarps);
  if (4 * planes * kMostDecodeSplits < int64_t{3} * card.multiprocessors &&
      rounds > kMostTilesOnAnIdleCard * kMostDecodeSplits)
    return std::nullopt;
  const int64_t splits = best_splits(planes, rounds, p.head_size, card.multiprocessors);
  const int64_t rows = (kDecodeWarps + splits) * std::min(p.key_group, 8);
  return DecodePlan{
      *variant,
      {.grid = sizing::dim3_of(splits, packs, p.batches),
       .block = {32 * kDecodeWarps},
       .shared_bytes = static_cast<unsigned>(rows * decode_row_vectors(p.head_size) * 16),
       .cluster = sizing::dim3_of(splits),
       .dependent = true},
      args};
}

std::optional<DecodePlan> plan_decode(const CachedAttentionProblem& p, const AttentionCard& card) {
  if (p.query_heads % p.key_heads != 0 || p.positions.limit > kMostDecodedKeys) return std::nullopt;
  const int group = p.query_heads / p.key_heads;
  const AttentionProblem attention{{.query = p.query,
                                    .key = p.keys,
                                    .value = p.values,
                                    .mask = p.mask,
                                    .out = p.out,
                                    .scale = p.scale,
                                    .batches = p.batches,
                                    .heads = p.query_heads,
                                    .queries = p.tokens,
                                    .keys = static_cast<int>(p.positions.limit),
                                    .head_size = p.head_size,
                                    .value_size = p.head_size,
                                    .key_group = group,
                                    .value_group = group,
                                    .causal = false},
                                   p.dtype,
                                   kBool};
  std::optional<DecodePlan> plan = plan_decode(attention, card);
  if (plan) {
    plan->variant.kernel = AttentionKernel::AppendAndDecode;
    plan->args.append = p;
  }
  return plan;
}

}  // namespace at::inline sconce::native::cuda
