#pragma once

// The vectorised inner loops of the reductions and the normalisations.

#include <ATen/math/Reducers.h>
#include <ATen/native/cpu/common/Clones.h>

#include <algorithm>
#include <array>
#include <bit>

namespace at::inline sconce::native::cpu {

/// The most values to convert or to reduce in one go: they stay in L1, and each lane of a vector
/// sums so few of them that rounding errors do not build up.
inline constexpr int64_t kRunLength = 2048;

/// How many rows or vectors are merged among themselves before they meet the running states.
inline constexpr int kTreeWidth = 4;

/// A bfloat16 as its bits, which a loop widens as it loads them. GCC vectorises no load of a class.
using BFloat16Bits = uint16_t;

template <class Element>
SCONCE_INLINE auto value_of(Element element) {
  if constexpr (math::is_same<Element, BFloat16Bits>) {
    return static_cast<float>(BFloat16(element, BFloat16::from_bits()));
  } else {
    return element;
  }
}

/// The reducer, written so that GCC vectorises a tree of its merges.
template <class Reducer>
struct Branchless : Reducer {};

/// GCC threads jumps through nested tests for NaN. All ones is a NaN too, and needs no select.
template <class Extreme>
  requires(math::is_floating<typename Extreme::State> && requires { Extreme::beats(0, 0); })
struct Branchless<Extreme> : Extreme {
  using Value = typename Extreme::Value;
  using Bits = math::choose_t<sizeof(Value) == 4, int32_t, int64_t>;
  static SCONCE_INLINE Value merge(Value a, Value b) {
    const auto chosen = std::bit_cast<Bits>(Extreme::beats(a, b) ? a : b);
    return std::bit_cast<Value>(chosen | -static_cast<Bits>(math::isnan(a)));
  }
};

/// states[i] takes in rows[k][i] for each of the kRows rows, the first of which has this `index`.
template <class Reducer, int kRows, class State, class Element>
SCONCE_INLINE void merge_rows(State* __restrict states, const Element* const* rows, int64_t count,
                              int64_t index) {
  std::array<const Element*, kRows> local;  // A copy cannot alias the states.
  std::copy_n(rows, kRows, local.begin());
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) {
    states[i] = Branchless<Reducer>::merge(
        states[i], math::merge_tree<Branchless<Reducer>, kRows>([&](int k) SCONCE_INLINE_LAMBDA {
          return Reducer::lift(value_of(local[k][i]), index + k);
        }));
  }
}

/// Takes in kTreeWidth rows, or else one.
template <class Reducer, class Element>
SCONCE_CPU_CLONES static void accumulate_rows(typename Reducer::State* states,
                                              const Element* const* rows, int row_count,
                                              int64_t count, int64_t index) {
  if (row_count == kTreeWidth) return merge_rows<Reducer, kTreeWidth>(states, rows, count, index);
  merge_rows<Reducer, 1>(states, rows, count, index);
}

/// The merge of `count` values, for a reducer that ignores indices.
template <class Reducer, class Element>
SCONCE_CPU_CLONES static typename Reducer::State reduce_run(const Element* values, int64_t count) {
  constexpr int64_t kLanes = 16;
  auto state = Reducer::identity();
  int64_t i = 0;
  if (count >= kLanes) {
    std::array<typename Reducer::State, kLanes> lanes;
    lanes.fill(state);
    for (; i + kTreeWidth * kLanes <= count; i += kTreeWidth * kLanes) {
      const Element* const first = values + i;
      const std::array rows = {first, first + kLanes, first + 2 * kLanes, first + 3 * kLanes};
      merge_rows<Reducer, kTreeWidth>(lanes.data(), rows.data(), kLanes, 0);
    }
    for (; i + kLanes <= count; i += kLanes) {
      const Element* const row = values + i;
      merge_rows<Reducer, 1>(lanes.data(), &row, kLanes, 0);
    }
    // Quarters first, which is still vector work.
    constexpr int kQuarter = kLanes / 4;
    std::array<typename Reducer::State, kQuarter> few;
#pragma omp simd
    for (int j = 0; j < kQuarter; ++j) {
      few[j] = math::merge_tree<Branchless<Reducer>, 4>(
          [&](int k) SCONCE_INLINE_LAMBDA { return lanes[k * kQuarter + j]; });
    }
    state = math::merge_tree<Branchless<Reducer>, kQuarter>(
        [&](int k) SCONCE_INLINE_LAMBDA { return few[k]; });
  }
  for (; i < count; ++i) state = Reducer::merge(state, Reducer::lift(value_of(values[i]), 0));
  return state;
}

/// The sum of the values' distances from `center` + `rest`, or of their squares.
template <bool kSquared, class Value>
SCONCE_CPU_CLONES static Value sum_deviations(const Value* values, int64_t count, Value center,
                                              Value rest = 0) {
  constexpr int64_t kLanes = 16;
  const auto term = [&](int64_t i) SCONCE_INLINE_LAMBDA {
    const Value deviation = values[i] - center - rest;
    return kSquared ? deviation * deviation : deviation;
  };
  using Sum = math::Sum<Value>;
  std::array<Value, kLanes> lanes{};
  int64_t i = 0;
  for (; i + kTreeWidth * kLanes <= count; i += kTreeWidth * kLanes) {
#pragma omp simd
    for (int64_t j = 0; j < kLanes; ++j) {
      lanes[j] += math::merge_tree<Sum, kTreeWidth>(
          [&](int k) SCONCE_INLINE_LAMBDA { return term(i + k * kLanes + j); });
    }
  }
  for (; i + kLanes <= count; i += kLanes) {
#pragma omp simd
    for (int64_t j = 0; j < kLanes; ++j) lanes[j] += term(i + j);
  }
  Value sum = math::merge_tree<Sum, kLanes>([&](int j) SCONCE_INLINE_LAMBDA { return lanes[j]; });
  for (; i < count; ++i) sum += term(i);
  return sum;
}

/// The sum of exp(value - largest).
template <class Value>
SCONCE_CPU_CLONES static Value sum_ratios(const Value* values, int64_t count, Value largest) {
  Value sum = 0;
#pragma omp simd reduction(+ : sum)
  for (int64_t i = 0; i < count; ++i) sum += math::LogSumExp<Value>::ratio(values[i], largest);
  return sum;
}

/// Where the first NaN is, or else the first value equal to `wanted`; one of them must be there.
template <class Value>
SCONCE_CPU_CLONES static int64_t find_first(const Value* values, int64_t count, Value wanted) {
  const auto end = static_cast<int32_t>(count);
  int32_t first = end;
#pragma omp simd reduction(min : first)
  for (int32_t i = 0; i < end; ++i) {
    first = math::min(first, (values[i] == wanted) | math::isnan(values[i]) ? i : end);
  }
  return first;
}

/// Merges leaf(first, count) over [begin, end), in pieces of at most `piece`, as a balanced tree.
template <class Reducer, class Leaf>
typename Reducer::State reduce_pairwise(int64_t begin, int64_t end, int64_t piece,
                                        const Leaf& leaf) {
  if (end - begin <= piece) return leaf(begin, end - begin);
  const int64_t middle = begin + ((end - begin - 1) / piece + 1) / 2 * piece;
  const auto left = reduce_pairwise<Reducer>(begin, middle, piece, leaf);
  return Reducer::merge(left, reduce_pairwise<Reducer>(middle, end, piece, leaf));
}

}  // namespace at::inline sconce::native::cpu
