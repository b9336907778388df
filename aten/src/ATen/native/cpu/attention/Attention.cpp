// Each thread takes a tile of queries past the keys a block at a time, with a running softmax.

#include <ATen/Parallel.h>
#include <ATen/ceil_div.h>
#include <ATen/native/attention/AttentionProblem.h>
#include <ATen/native/cpu/common/Clones.h>
#include <ATen/native/cpu/common/Elements.h>
#include <ATen/native/cpu/matmul/Gemm.h>

#include <algorithm>
#include <vector>

namespace at::inline sconce::native::cpu {
namespace {

// BLAS repacks the keys for every tile, so tiles are as tall as leaves their scores in the L2.
constexpr int kMostTileRows = 128;
constexpr int kKeysAtOnce = 512;
constexpr double kWorkPerThread = 1 << 16;

template <class Sum>
struct RunningRow {
  Sum peak = -math::infinity<Sum>();
  Sum total = 0;
};

// Turns scores into weights under the row's new peak. Returns what its earlier sums shrink by.
template <class Sum>
SCONCE_CPU_CLONES Sum weigh_scores(Sum* scores, Sum scale, const Sum* biases, int count,
                                   RunningRow<Sum>& row) {
#pragma omp simd
  for (int i = 0; i < count; ++i) scores[i] *= scale;
  if (biases != nullptr) {
#pragma omp simd
    for (int i = 0; i < count; ++i) scores[i] = math::biased(scores[i], biases[i]);
  }
  Sum peak = row.peak;
#pragma omp simd reduction(max : peak)
  for (int i = 0; i < count; ++i) peak = scores[i] > peak ? scores[i] : peak;
  const Sum shift = peak == -math::infinity<Sum>() ? 0 : peak;
  Sum total = 0;
#pragma omp simd reduction(+ : total)
  for (int i = 0; i < count; ++i) {
    scores[i] = math::quick_exp(scores[i] - shift);
    total += scores[i];
  }
  const Sum factor = math::quick_exp(row.peak - shift);
  row = {peak, row.total * factor + total};
  return factor;
}

// Row r of a tile is query r / pack of head r % pack, among heads that share their keys.
template <class Sum>
class TileAttender {
 public:
  TileAttender(const AttentionProblem& problem, size_t most_rows)
      : p_(problem),
        pack_(p_.shared_heads()),
        queries_(most_rows * p_.head_size),
        sums_(most_rows * p_.value_size),
        scores_(most_rows * std::min(p_.keys, kKeysAtOnce)),
        biases_(p_.mask.data != nullptr ? scores_.size() : 0) {}

  void attend(int batch, int first_head, int first_row, int rows) {
    batch_ = batch;
    first_head_ = first_head;
    first_row_ = first_row;
    rows_.assign(rows, {});
    std::ranges::fill(sums_, 0);
    for (int row = 0; row < rows; ++row) {
      read(p_.query, p_.dtype, offset(p_.query, row), p_.head_size,
           line(queries_, row, p_.head_size));
    }
    const int limit = p_.key_limit(query_of(rows - 1));
    for (int first = 0; first < limit; first += kKeysAtOnce) {
      const Span keys = visible_part({first, std::min(kKeysAtOnce, limit - first)});
      if (keys.count > 0) add_block(keys, keys.first - first);
    }
    for (int row = 0; row < rows; ++row) {
      Sum* const sums = line(sums_, row, p_.value_size);
      const Sum share = rows_[row].total == 0 ? p_.rules.blind : 1 / rows_[row].total;
      for (int i = 0; i < p_.value_size; ++i) sums[i] *= share;
      Writer<Sum>(p_.out.data, p_.dtype).write(offset(p_.out, row), p_.value_size, sums);
    }
  }

 private:
  static constexpr ScalarType kSumType = CppTypeToScalarType<Sum>::value;

  static Sum* line(std::vector<Sum>& lines, int64_t row, int64_t length) {
    return lines.data() + row * length;
  }
  static void read(const math::Heads& heads, ScalarType type, int64_t offset, int64_t count,
                   Sum* to) {
    if (count == 0) return;
    const Sum* values = Reader<Sum>(heads.data, type).read(offset, heads.column_stride, count, to);
    if (values != to) std::copy_n(values, count, to);
  }

  int row_count() const { return static_cast<int>(rows_.size()); }
  int query_of(int row) const { return (first_row_ + row) / pack_; }
  int64_t offset(const math::Heads& heads, int row) const {
    return heads.offset(batch_, first_head_ + (first_row_ + row) % pack_, query_of(row));
  }
  bool rows_share_mask() const {
    return p_.mask.row_stride == 0 && (pack_ == 1 || p_.mask.head_stride == 0);
  }
  Sum* biases_of(int row) {
    return line(biases_, rows_share_mask() ? 0 : row, std::min(p_.keys, kKeysAtOnce));
  }

  // Reads the mask for these keys, and drops those at either end that count in no row.
  Span visible_part(Span keys) {
    if (p_.mask.data == nullptr) return keys;
    const bool firm = std::ranges::all_of(rows_, [](auto row) { return row.peak > math::kFirm; });
    const Sum faintest = firm ? math::kFaint : -math::infinity<Sum>();
    int64_t begin = keys.count;
    int64_t end = 0;
    for (int row = 0; row < (rows_share_mask() ? 1 : row_count()); ++row) {
      Sum* const biases = biases_of(row);
      read(p_.mask, p_.mask_dtype, offset(p_.mask, row) + keys.first * p_.mask.column_stride,
           keys.count, biases);
      if (p_.mask_dtype == kBool) {
        for (int64_t i = 0; i < keys.count; ++i) {
          biases[i] = math::mask_bias<Sum>(math::StoredBool(biases[i] != 0));
        }
      }
      int64_t low = 0;
      int64_t high = keys.count;
      while (low < begin && biases[low] <= faintest) ++low;
      while (high > end && biases[high - 1] <= faintest) --high;
      begin = low;
      end = high;
    }
    return {keys.first + begin, end - begin};
  }

  // Keys or values as BLAS takes them: where they are if possible.
  Matrix block_of(const math::Heads& heads, int group, Span keys, int width) {
    const int64_t start = heads.offset(batch_, first_head_ / group, keys.first);
    if (p_.dtype == kSumType) {
      Sum* const data = static_cast<Sum*>(heads.data) + start;
      if (heads.column_stride == 1 && heads.row_stride >= width) return {data, heads.row_stride};
      if (heads.row_stride == 1 && heads.column_stride >= keys.count) {
        return {data, heads.column_stride, 0, true};
      }
    }
    widened_.resize(std::max<size_t>(widened_.size(), keys.count * width));
    for (int64_t key = 0; key < keys.count; ++key) {
      read(heads, p_.dtype, start + key * heads.row_stride, width, line(widened_, key, width));
    }
    return {widened_.data(), width};
  }

  void add_block(Span keys, int64_t first_bias) {
    const Matrix scores{scores_.data(), keys.count};
    if (p_.head_size == 0) {
      std::ranges::fill(scores_, 0);
    } else {
      multiply({.dtype = kSumType,
                .m = row_count(),
                .n = keys.count,
                .k = p_.head_size,
                .a = {queries_.data(), p_.head_size},
                .b = block_of(p_.key, p_.key_group, keys, p_.head_size).transposed(),
                .out = scores});
    }
    for (int row = 0; row < row_count(); ++row) {
      Sum* const weights = line(scores_, row, keys.count);
      const int64_t seen =
          std::clamp<int64_t>(p_.key_limit(query_of(row)) - keys.first, 0, keys.count);
      const Sum* const biases = p_.mask.data != nullptr ? biases_of(row) + first_bias : nullptr;
      const Sum factor = weigh_scores(weights, static_cast<Sum>(p_.scale), biases,
                                      static_cast<int>(seen), rows_[row]);
      std::fill(weights + seen, weights + keys.count, 0);
      Sum* const sums = line(sums_, row, p_.value_size);
      for (int i = 0; factor != 1 && i < p_.value_size; ++i) sums[i] *= factor;
    }
    const Matrix sums{sums_.data(), p_.value_size};
    multiply({.dtype = kSumType,
              .m = row_count(),
              .n = p_.value_size,
              .k = keys.count,
              .a = scores,
              .b = block_of(p_.value, p_.value_group, keys, p_.value_size),
              .out = sums,
              .addend = sums});
  }

  const AttentionProblem& p_;
  int pack_;
  int batch_ = 0, first_head_ = 0, first_row_ = 0;
  std::vector<RunningRow<Sum>> rows_;
  std::vector<Sum> queries_, sums_, scores_, biases_, widened_;
};

template <class Sum>
void attend_tiles(const AttentionProblem& p) {
  const int pack = p.shared_heads();
  const int rows = p.queries * pack;
  const int packs = p.heads / pack;
  const int64_t planes = int64_t{p.batches} * packs;
  const int64_t wanted = ceil_div<int64_t>(get_num_threads(), planes);
  const int tile_rows =
      static_cast<int>(std::min<int64_t>(ceil_div(rows, ceil_div(rows, kMostTileRows)),
                                         std::max<int64_t>(ceil_div<int64_t>(rows, wanted), 16)));
  const int tiles = ceil_div(rows, tile_rows);
  const double work = (static_cast<double>(p.head_size) + p.value_size) * tile_rows * p.keys;
  const auto grain = static_cast<int64_t>(kWorkPerThread / work) + 1;

  const SerialBlas serial;
  parallel_for(0, planes * tiles, grain, [&](int64_t begin, int64_t end) {
    TileAttender<Sum> attender(p, tile_rows);
    for (int64_t task = begin; task < end; ++task) {
      // From both ends in turn, so that threads get equal shares of a causal triangle.
      const auto turn = static_cast<int>(task % tiles);
      const int first_row = (turn % 2 == 0 ? turn / 2 : tiles - 1 - turn / 2) * tile_rows;
      const int64_t plane = task / tiles;
      attender.attend(static_cast<int>(plane / packs), static_cast<int>(plane % packs) * pack,
                      first_row, std::min(tile_rows, rows - first_row));
    }
  });
}

}  // namespace

void run(const AttentionProblem& problem) {
  if (problem.dtype == kDouble) return attend_tiles<double>(problem);
  attend_tiles<float>(problem);
}

}  // namespace at::inline sconce::native::cpu
