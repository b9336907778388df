#include <ATen/native/cuda/attention/AttentionPolicy.h>

#include <ATen/native/cuda/attention/DecodePolicy.h>
#include <ATen/native/cuda/common/Sizing.h>

namespace at::inline sconce::native::cuda {
namespace {

using sizing::dim3_of;

constexpr int kLargestTensorCoreHead = 256;
constexpr int64_t kMostSplits = 128;
constexpr int64_t kMostClusterBlocks = 8;
// The keys and values of a section of tasks: a third of an H100's L2.
constexpr int64_t kSectionBytes = 16 << 20;
// With fewer keys a survey's launch costs more than it could skip.
constexpr int kFewestSurveyedKeys = math::kFewestKeysToSkip;
constexpr int kMostSurveyedTiles = 32 << 10;
// The lists have an entry for each pair of tiles. This bounds them by the queries and the keys.
constexpr int64_t kMostListEntriesPerRow = 16;

struct AttentionTiling {
  AttentionVariant variant;
  int keys;
  int threads;
  int shared_bytes;
  int most_resident;   ///< Blocks on a multiprocessor, if shared memory allows.
  int shortest_split;  ///< In tiles of keys.
  int column_slices = 1;
  int tasks_in_block = 1;  ///< At most. The other figures are for one task.
};

int64_t sum_bytes(ScalarType dtype) { return dtype == kDouble ? 8 : 4; }

bool fits_tensor_cores(const AttentionProblem& p) {
  return isReducedFloatingType(p.dtype) &&
         std::max(p.head_size, p.value_size) <= kLargestTensorCoreHead;
}

// Each kind of problem has two kernels: one for a few rows, and one for many.
AttentionTiling attention_tiling(const AttentionProblem& p, const AttentionCard& card,
                                 bool few_rows) {
  const auto narrow = [](int value) { return static_cast<uint16_t>(value); };
  if (!fits_tensor_cores(p)) {
    const int columns = p.value_size <= 64 ? 64 : 128;
    return {{AttentionKernel::Plain, p.dtype, p.mask_dtype, false, narrow(few_rows ? 16 : 64), 0,
             narrow(columns)},
            PlainShape::kKeys,
            PlainShape::kThreads,
            PlainShape::shared_bytes(static_cast<int>(sum_bytes(p.dtype))),
            few_rows ? 4 : 2,
            1,
            ceil_div(p.value_size, columns)};
  }
  AttentionVariant variant{AttentionKernel::Mma, p.dtype, p.mask_dtype,
                           has_aligned_rows(p),  0,       narrow(p.head_size),
                           narrow(p.value_size)};
  if (!few_rows && card.is_hopper && variant.aligned) {
    const HopperShape shape{p.head_size, p.value_size};
    variant.kernel = AttentionKernel::Hopper;
    variant.rows = HopperShape::kRows;
    return {variant,
            shape.keys(),
            HopperShape::kThreads,
            shape.shared_bytes(),
            shape.is_paired() ? 2 : 1,
            shape.is_paired() ? 8 : 4};
  }
  const MmaShape shape{few_rows ? 1 : 4, p.head_size, p.value_size};
  variant.rows = narrow(shape.rows());
  return {variant,
          shape.keys(),
          32 * shape.warps,
          shape.shared_bytes(),
          few_rows ? 8 : 2,
          few_rows ? 1 : 2,
          1,
          shape.most_tasks()};
}

AttentionTiling choose_tiling(const AttentionProblem& p, const AttentionCard& card) {
  const AttentionTiling many = attention_tiling(p, card, false);
  // Hopper's kernel does not pack heads, and a small square would fill a quarter of its tile.
  const bool few_rows = many.variant.kernel == AttentionKernel::Hopper
                            ? p.queries <= 16 || std::max(p.queries, p.keys) <= 64
                            : p.queries * p.shared_heads() <= 32;
  return few_rows ? attention_tiling(p, card, true) : many;
}

AttentionVariant survey_variant(const AttentionProblem& p) {
  return {.kernel = AttentionKernel::Survey, .mask = p.mask_dtype};
}

AttentionVariant merge_variant(const AttentionProblem& p) {
  return {AttentionKernel::Merge, p.dtype};
}

// Where it can, the scale joins the exponent and costs nothing.
void fold_scale(AttentionArgs& args, const AttentionVariant& variant) {
  const bool adds = variant.mask != ScalarType::Undefined && variant.mask != kBool;
  const bool folds =
      variant.kernel != AttentionKernel::Plain && !adds && args.scale > 1e-30 && args.scale < 1e30;
  args.factor = folds ? 1 : static_cast<float>(args.scale);
  args.exponent = static_cast<float>(math::kLog2E * (folds ? args.scale : 1));
}

void plan_survey(AttentionPlan& plan, const AttentionProblem& p) {
  AttentionArgs& args = plan.args;
  const int key_tiles = ceil_div(p.keys, args.tile_keys);
  if (p.mask.column_stride != 1 || p.keys < kFewestSurveyedKeys || key_tiles > kMostSurveyedTiles)
    return;
  const bool rows_differ =
      p.causal || p.mask.row_stride != 0 || (args.pack.divisor > 1 && p.mask.head_stride != 0);
  const TileLists& lists =
      args.lists = {.data = nullptr,
                    .batches = p.mask.batch_stride != 0 ? p.batches : 1,
                    .packs = p.mask.head_stride != 0 ? args.packs : 1,
                    .row_tiles = rows_differ ? args.row_tiles : 1,
                    .length = 1 + key_tiles,
                    .rows = rows_differ ? std::min(args.tile_rows, args.rows) : 1};
  const int64_t count = int64_t{lists.batches} * lists.packs * lists.row_tiles;
  const int64_t operand_rows = int64_t{p.batches} * args.packs * (int64_t{args.rows} + p.keys);
  if (count * lists.length / kMostListEntriesPerRow > operand_rows) return;
  const int64_t vectors =
      ceil_div<int64_t>(p.keys * static_cast<int64_t>(elementSize(p.mask_dtype)), kVectorBytes);
  const int64_t across =
      std::min<int64_t>(round_up<int64_t>(vectors, 32), lists.rows > 1 ? 128 : 1024);
  plan.list_bytes = count * lists.length * int64_t{sizeof(int)};
  plan.survey = {survey_variant(p),
                 {.grid = dim3_of(count),
                  .block = dim3_of(across, std::min<int64_t>(lists.rows, 1024 / across)),
                  .shared_bytes = static_cast<unsigned>(round_up(key_tiles, 4)),
                  .dependent = plan.main.config.dependent}};
}

void plan_sections(AttentionArgs& args, const AttentionProblem& p) {
  const int64_t planes = int64_t{p.batches} * args.packs;
  const int64_t plane_bytes =
      int64_t{p.keys} * (p.head_size + p.value_size) * static_cast<int64_t>(elementSize(p.dtype));
  const int64_t sharing = p.shared_heads() / static_cast<int64_t>(args.pack.divisor);
  const int64_t section =
      std::min(std::max<int64_t>(kSectionBytes / plane_bytes, 1) * sharing, planes);
  args.last_section = static_cast<int>((planes - 1) / section);
  args.by_section_tasks = Divider::by(section * args.row_tiles);
  args.by_section_packs[0] = Divider::by(section);
  args.by_section_packs[1] = Divider::by(planes - args.last_section * section);
  args.by_packs = Divider::by(args.packs);
  const bool is_read_once =
      args.row_tiles == 1 && args.packs * std::max(p.key_group, p.value_group) == p.heads;
  args.keep = is_read_once ? Keep::Briefly : Keep::Normally;
}

struct Splits {
  int64_t count;
  int64_t in_block = 1;
  bool meet_in_cluster = false;
};

// The keys are split only to fill the card, so the partial sums have a bounded size.
Splits choose_splits(const AttentionProblem& p, const AttentionCard& card,
                     const AttentionTiling& tiling, int64_t row_tiles) {
  const int64_t fitting =
      std::max<int64_t>(card.shared_bytes / (tiling.shared_bytes + kReservedSharedBytes), 1);
  const int64_t resident = std::min<int64_t>(fitting, tiling.most_resident);
  const int64_t key_tiles = ceil_div(p.key_limit(p.queries - 1), tiling.keys);
  const bool has_cheap_merge = tiling.tasks_in_block > 1 && fitting >= tiling.tasks_in_block;
  const int64_t most = key_tiles < (has_cheap_merge ? 2 : 4)
                           ? 1
                           : std::clamp<int64_t>(key_tiles / tiling.shortest_split, 1, kMostSplits);
  const int64_t count = std::clamp<int64_t>(
      resident * card.multiprocessors / (row_tiles * tiling.column_slices), 1, most);
  if (!has_cheap_merge) return {count};
  const int64_t in_block = std::min<int64_t>(count, tiling.tasks_in_block);
  const int64_t in_cluster = in_block * (card.has_clusters ? kMostClusterBlocks : 1);
  // A second launch costs as much as a few more tiles for each warp.
  if (count > in_cluster && key_tiles > 4 * in_cluster) return {count};
  if (count % in_block != 0 && count < in_cluster && key_tiles > 4 * count) return {count};
  return {std::min(count / in_block * in_block, in_cluster), in_block, true};
}

}  // namespace

bool has_aligned_rows(const AttentionProblem& p) {
  return p.head_size > 0 &&
         std::ranges::all_of(std::array{&p.query, &p.key, &p.value}, [&](auto* heads) {
           const int size = heads == &p.value ? p.value_size : p.head_size;
           const int rows = heads == &p.query ? p.queries : p.keys;
           // A lone row is judged by the stride that it would have, so that its length picks no
           // kernel.
           const int64_t row_stride = rows > 1 ? heads->row_stride : size;
           return heads->column_stride == 1 && row_stride != 0 &&
                  common_alignment(heads->data, 2 * heads->batch_stride, 2 * heads->head_stride,
                                   2 * row_stride) == kVectorBytes;
         });
}

AttentionPlan plan_attention(const AttentionProblem& p, const AttentionCard& card) {
  const AttentionTiling tiling = choose_tiling(p, card);
  const bool persistent = tiling.variant.kernel == AttentionKernel::Hopper;
  const int pack = persistent ? 1 : p.shared_heads();
  AttentionPlan plan{};
  AttentionArgs& args = plan.args;
  static_cast<math::Attention&>(args) = p;
  args.pack = Divider::by(pack);
  args.packs = p.heads / pack;
  args.rows = p.queries * pack;
  args.tile_rows = tiling.variant.rows;
  args.tile_keys = tiling.keys;
  args.row_tiles = ceil_div(args.rows, args.tile_rows);
  fold_scale(args, tiling.variant);

  plan_sections(args, p);

  const int64_t planes = int64_t{p.batches} * args.packs;
  const Splits splits = choose_splits(p, card, tiling, planes * args.row_tiles);
  args.splits = static_cast<int>(splits.count);
  args.by_splits = Divider::by(splits.count);
  args.tasks = static_cast<int>(dim3_of(planes * args.row_tiles * splits.count).x);

  const int64_t blocks =
      persistent ? std::min<int64_t>(args.tasks, tiling.most_resident * card.multiprocessors)
                 : args.tasks / splits.in_block;
  plan.main = {tiling.variant,
               {.grid = dim3_of(blocks, tiling.column_slices),
                .block = dim3_of(tiling.threads, splits.in_block),
                .shared_bytes = static_cast<unsigned>(tiling.shared_bytes * splits.in_block),
                .cluster = dim3_of(splits.meet_in_cluster ? splits.count / splits.in_block : 1),
                .dependent = card.has_clusters}};
  if (p.mask.data != nullptr) plan_survey(plan, p);
  if (args.splits > 1 && !splits.meet_in_cluster) {
    const int64_t rows = planes * args.rows;
    plan.partial_bytes = rows * args.splits * (p.value_size + 2) * sum_bytes(p.dtype);
    plan.merge = {merge_variant(p),
                  {.grid = dim3_of(rows, ceil_div(p.value_size, 32)),
                   .block = dim3_of(32),
                   .dependent = card.has_clusters}};
  }
  return plan;
}

SmallVector<AttentionVariant, 5> variants_for_any_length(const AttentionProblem& p,
                                                         const AttentionCard& card) {
  SmallVector<AttentionVariant, 5> variants{attention_tiling(p, card, true).variant,
                                            attention_tiling(p, card, false).variant,
                                            merge_variant(p)};
  if (p.mask.data != nullptr) variants.push_back(survey_variant(p));
  if (const auto decode = decode_variant(p, card)) variants.push_back(*decode);
  return variants;
}

}  // namespace at::inline sconce::native::cuda
