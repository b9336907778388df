#pragma once

// The attention kernels pass over hidden keys, and two products around a softmax do not. Their
// answers differ only where an operand is not finite, and this makes the first into the second.

#include <ATen/math/Attention.h>

namespace at::inline sconce::math {

/// Its `mask` is all that the model adds to the scores or puts in their place.
struct AttentionRepair : Attention {
  /// So many keys and so many queries of a head make one task.
  static constexpr int kChunk = 64;
  static constexpr int kThreads = 128;  ///< For each, on a GPU.

  Heads replaced;  ///< Bools, or null: where the mask takes a score's place, and is not added.
  bool adds_mask;  ///< Whether it may hide a key elsewhere too.
  bool zeroes_blind_rows;

  SCONCE_INLINE int chunks() const { return (max(keys, queries) + kChunk - 1) / kChunk; }
};

/// One task, for a team of threads. `Team` has `lane`, `lanes` and `any(bool)`.
template <class T, class Mask, class Team>
class RepairTask {
  using Sum = opmath_t<T>;
  static constexpr int kChunk = AttentionRepair::kChunk;

 public:
  template <class Index>
  SCONCE_INLINE RepairTask(const AttentionRepair& problem, Index task, Team team)
      : p_(problem),
        team_(team),
        first_(static_cast<int>(task % problem.chunks()) * kChunk),
        head_(static_cast<int>(task / problem.chunks() % problem.heads)),
        batch_(static_cast<int>(task / problem.chunks() / problem.heads)),
        keys_(min(p_.keys - first_, kChunk)) {}

  SCONCE_INLINE void run() const {
    const bool has_keys = keys_ > 0 && p_.adds_mask && head_ % p_.key_group == 0;
    const bool has_values = keys_ > 0 && head_ % p_.value_group == 0;
    const bool is_key_bad = has_keys && is_any_bad(p_.key, p_.key_group, p_.head_size);
    const bool may_hide_value = has_values && may_hide_bad_value();
    for (int row = first_ + team_.lane; row < min(p_.queries, first_ + kChunk); row += team_.lanes)
      repair_row(row);
    if (team_.any(is_key_bad)) spread_bad_keys();
    if (team_.any(may_hide_value) && team_.any(is_any_bad(p_.value, p_.value_group, p_.value_size)))
      spread_bad_values();
  }

 private:
  static SCONCE_INLINE bool is_bad(Sum x) { return !(fabs(x) < infinity<Sum>()); }
  static SCONCE_INLINE T nan() { return cast<T>(infinity<Sum>() - infinity<Sum>()); }

  SCONCE_INLINE Sum at(const Heads& of, int head, int row, int column) const {
    return cast<Sum>(of.row<const T>(batch_, head, row)[column * of.column_stride]);
  }
  SCONCE_INLINE T* out(int head, int row) const { return p_.out.row<T>(batch_, head, row); }

  SCONCE_INLINE Sum bias(int head, int row, int key) const {
    return cast<Sum>(p_.mask.row<const Mask>(batch_, head, row)[key * p_.mask.column_stride]);
  }

  SCONCE_INLINE Sum score(int head, int row, int key) const {
    const Heads& replaced = p_.replaced;
    if (replaced.data != nullptr &&
        replaced.row<const StoredBool>(batch_, head, row)[key * replaced.column_stride])
      return bias(head, row, key);
    Sum dot = 0;
    for (int i = 0; i < p_.head_size; ++i)
      dot += at(p_.query, head, row, i) * at(p_.key, head / p_.key_group, key, i);
    return dot * static_cast<Sum>(p_.scale) + bias(head, row, key);
  }

  // In a row with no firm key, the faint ones have their shares.
  SCONCE_INLINE bool has_no_weight(int head, int row, int key) const {
    const Sum its = bias(head, row, key);
    if (its > kFirm) return false;
    int other = 0;
    while (other < p_.keys && !(bias(head, row, other) > its)) ++other;
    return other < p_.keys;
  }

  SCONCE_INLINE bool is_row_bad(const Heads& of, int head, int row, int size) const {
    bool found = false;
    for (int i = 0; i < size; ++i) found |= is_bad(at(of, head, row, i));
    return found;
  }

  // This thread's share of the chunk's keys or values.
  SCONCE_INLINE bool is_any_bad(const Heads& of, int group, int size) const {
    struct alignas(16) Run {
      T elements[16 / sizeof(T)];
    };
    constexpr int kRun = 16 / sizeof(T);
    const T* const top = of.row<const T>(batch_, head_ / group, first_);
    bool found = false;
    if (of.column_stride != 1 || (size | of.row_stride) % kRun != 0 ||
        reinterpret_cast<uint64_t>(top) % sizeof(Run) != 0) {
      for (int i = team_.lane; i < keys_ * size; i += team_.lanes)
        found |= is_bad(at(of, head_ / group, first_ + i / size, i % size));
      return found;
    }
    const int runs = size / kRun;
#ifdef __CUDA_ARCH__
#pragma unroll 4
#endif
    for (int i = team_.lane; i < keys_ * runs; i += team_.lanes)
      found |= has_full_exponent(reinterpret_cast<const Run*>(top + i / runs * of.row_stride) +
                                 i % runs);
    return found;
  }

  // Adding one to an exponent of all ones carries into the sign.
  template <class Run>
  static SCONCE_INLINE bool has_full_exponent(const Run* run) {
    constexpr int kBits = 8 * sizeof(T);
    constexpr int kFraction = is_same<T, Half> ? 10 : kBits == 16 ? 7 : kBits == 32 ? 23 : 52;
    constexpr uint64_t kEach = ~uint64_t{0} / (~uint64_t{0} >> (64 - kBits));
    constexpr uint64_t kSigns = kEach << (kBits - 1);
    constexpr uint64_t kOnes = kEach << kFraction;
    struct alignas(16) Words {
      uint64_t low, high;
    };
#ifdef __CUDA_ARCH__
    const Words words = *reinterpret_cast<const Words*>(run);
#else
    const auto words = c10::detail::reinterpret_bits<Words>(*run);
#endif
    const auto carries = [](uint64_t word) { return (word & (kSigns - kOnes)) + kOnes; };
    return ((carries(words.low) | carries(words.high)) & kSigns) != 0;
  }

  // A bad value that the last query sees shows in its result, so most values need no reading.
  SCONCE_INLINE bool may_hide_bad_value() const {
    const int last = p_.queries - 1;
    bool may = false;
    for (int j = team_.lane; j < keys_; j += team_.lanes)
      may |= !(bias(head_, last, first_ + j) > kFirm);
    for (int i = team_.lane; i < p_.value_size; i += team_.lanes)
      may |= is_bad(cast<Sum>(out(head_, last)[i]));
    return may;
  }

  SCONCE_INLINE void spoil_row(int head, int row) const {
    for (int i = 0; i < p_.value_size; ++i) out(head, row)[i] = nan();
  }

  // No mask that is added hides a NaN, nor plus infinity.
  SCONCE_INLINE void spread_bad_keys() const {
    uint64_t bad = 0;
    for (int j = 0; j < keys_; ++j)
      bad |= uint64_t{is_row_bad(p_.key, head_ / p_.key_group, first_ + j, p_.head_size)} << j;
    for (int head = head_; head < head_ + p_.key_group; ++head) {
      for (int row = team_.lane; row < p_.queries; row += team_.lanes) {
        int j = 0;
        while (j < keys_ && ((bad >> j & 1) == 0 || score(head, row, first_ + j) < infinity<Sum>()))
          ++j;
        if (j < keys_) spoil_row(head, row);
      }
    }
  }

  // A weight of zero times a bad value is NaN.
  SCONCE_INLINE void spread_bad_values() const {
    for (int column = team_.lane; column < p_.value_size; column += team_.lanes) {
      for (int key = first_; key < first_ + keys_; ++key) {
        const Sum value = at(p_.value, head_ / p_.value_group, key, column);
        if (!is_bad(value)) continue;
        for (int head = head_; head < head_ + p_.value_group; ++head) {
          for (int row = 0; row < p_.queries; ++row) {
            T& result = out(head, row)[column];
            if (isnan(value) || !is_bad(cast<Sum>(result)) || has_no_weight(head, row, key))
              result = nan();
          }
        }
        if (isnan(value)) break;
      }
    }
  }

  // The kernels skip faint keys beside a firm one, though its score may be minus infinity. The
  // first firm key tells whether that can be so of them all.
  SCONCE_INLINE bool may_need_faint_keys(int row) const {
    int key = 0;
    while (key < p_.keys && !(bias(head_, row, key) > kFirm)) ++key;
    return key < p_.keys && score(head_, row, key) == -infinity<Sum>();
  }

  // The kernels let a NaN through a finite number that should have replaced it, and may take a row
  // for blind though its hidden scores are not minus infinity.
  SCONCE_INLINE void repair_row(int row) const {
    const Sum given = cast<Sum>(out(head_, row)[0]);
    const bool looks_blind = given == 0 && p_.zeroes_blind_rows;
    if (!isnan(given) && !looks_blind && !may_need_faint_keys(row)) return;
    const bool fills = p_.replaced.data != nullptr;
    // Where the query is good, only a bad key could matter among these, and it spreads by itself.
    const bool skips_hidden = !is_row_bad(p_.query, head_, row, p_.head_size);
    // Padding makes many such rows.
    if (looks_blind && skips_hidden && !fills && !p_.causal) return;
    Sum top = -infinity<Sum>();
    for (int key = 0; key < p_.keys; ++key) {
      if (skips_hidden && bias(head_, row, key) == -infinity<Sum>()) continue;
      const Sum its = score(head_, row, key);
      if (!(its < infinity<Sum>())) return spoil_row(head_, row);
      if (its > kFirm && (!isnan(given) || !fills)) return;
      top = max(top, its);
    }
    if (top > -infinity<Sum>()) attend_again(row, top);
  }

  SCONCE_INLINE void attend_again(int row, Sum top) const {
    constexpr int kAtOnce = 16;
    for (int first = 0; first < p_.value_size; first += kAtOnce) {
      const auto column = [&](int i) { return min(first + i, p_.value_size - 1); };
      Sum sums[kAtOnce] = {};
      Sum total = 0;
      for (int key = 0; key < p_.keys; ++key) {
        const Sum weight = exp(score(head_, row, key) - top);
        total += weight;
        for (int i = 0; i < kAtOnce; ++i)
          sums[i] += weight * at(p_.value, head_ / p_.value_group, key, column(i));
      }
      for (int i = 0; i < kAtOnce; ++i) out(head_, row)[column(i)] = cast<T>(sums[i] / total);
    }
  }

  const AttentionRepair& p_;
  Team team_;
  int first_, head_, batch_;
  int keys_;  // Of the chunk.
};

}  // namespace at::inline sconce::math
