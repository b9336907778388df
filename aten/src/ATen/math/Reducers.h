#pragma once

// The arithmetic of each reduction. A back end lifts every element to a State and merges the
// states in whatever order suits it, so merge() is associative and commutative up to rounding.

#include <ATen/math/Special.h>

/// Each is a template below. Both back ends learn all that they need from it.
// clang-format off
#define SCONCE_FOR_EACH_REDUCER(_)                                           \
  _(Sum) _(Product) _(Largest) _(Smallest) _(All) _(Any) _(ArgMax) _(ArgMin) \
  _(Moments) _(WideMoments) _(LogSumExp) _(LogAdd)
// clang-format on

namespace at::inline sconce::math {

/// Integer sums and products wrap around, which only unsigned arithmetic may.
template <class T>
using wrapping_total_t = choose_t<is_floating<T>, T, uint64_t>;

/// No value of a floating or signed type is larger.
template <class T>
SCONCE_INLINE T upper_bound() {
  if constexpr (is_floating<T>) {
    return infinity<T>();
  } else {
    return static_cast<T>(~uint64_t{0} >> (65 - 8 * sizeof(T)));
  }
}

template <class T>
SCONCE_INLINE T lower_bound() {
  return -upper_bound<T>() - (is_floating<T> ? 0 : 1);
}

/// The square of any double times this is finite, and so is the sum of any number of them.
inline constexpr double kShrink = 0x1p-600;

/// What remains to be done to a sum or a variance once everything is merged.
struct Finish {
  double divisor = 1;
  bool square_root = false;
  double order = 1;  ///< Of Term::Power.
};

/// What holds for a reducer of values of type T, unless it says otherwise.
template <class T>
struct ReducerOf {
  using Value = T;
  static constexpr bool kIsUsed = true;  ///< Whether any reduction computes it in T.
  static constexpr bool kNeedsIndex = false;
};

/// For reductions whose state is one number.
template <class T>
struct Fold : ReducerOf<T> {
  using State = T;
  static SCONCE_INLINE State lift(T value, int64_t /*index*/) { return value; }
  static SCONCE_INLINE T result(State state, const Finish& /*finish*/) { return state; }
};

template <class T>
struct Sum : Fold<T> {
  static constexpr bool kIsUsed = !is_same<T, int32_t>;
  static SCONCE_INLINE T identity() { return 0; }
  static SCONCE_INLINE T merge(T a, T b) {
    return T(wrapping_total_t<T>(a) + wrapping_total_t<T>(b));
  }
  static SCONCE_INLINE T result(T sum, const Finish& finish) {
    if constexpr (is_floating<T>) {
      return sum / static_cast<T>(finish.divisor);
    } else {
      return sum;
    }
  }
};

template <class T>
struct Product : Fold<T> {
  static constexpr bool kIsUsed = !is_same<T, int32_t>;
  static SCONCE_INLINE T identity() { return 1; }
  static SCONCE_INLINE T merge(T a, T b) {
    return T(wrapping_total_t<T>(a) * wrapping_total_t<T>(b));
  }
};

template <class T>
struct Largest : Fold<T> {
  static SCONCE_INLINE T identity() { return lower_bound<T>(); }
  static SCONCE_INLINE T merge(T a, T b) { return max(a, b); }
  static SCONCE_INLINE bool beats(T a, T b) { return a > b; }
};

template <class T>
struct Smallest : Fold<T> {
  static SCONCE_INLINE T identity() { return upper_bound<T>(); }
  static SCONCE_INLINE T merge(T a, T b) { return min(a, b); }
  static SCONCE_INLINE bool beats(T a, T b) { return a < b; }
};

/// Reduces whether each element is non-zero.
template <class T, bool kNeedsAll>
struct Truth : ReducerOf<T> {
  using State = int32_t;
  static SCONCE_INLINE State identity() { return kNeedsAll ? 1 : 0; }
  static SCONCE_INLINE State lift(T value, int64_t /*index*/) { return value != 0 ? 1 : 0; }
  static SCONCE_INLINE State merge(State a, State b) { return kNeedsAll ? a & b : a | b; }
  static SCONCE_INLINE T result(State state, const Finish& /*finish*/) {
    return static_cast<T>(state);
  }
};

template <class T>
using All = Truth<T, true>;
template <class T>
using Any = Truth<T, false>;

/// The first NaN if there is one, else the first extreme value; and its index.
template <class Extreme>
struct Located : ReducerOf<typename Extreme::Value> {
  static constexpr bool kNeedsIndex = true;
  using Extremum = Extreme;
  using Value = typename Extreme::Value;
  struct State {
    Value value;
    int64_t index;
  };
  static SCONCE_INLINE State identity() { return {Extreme::identity(), upper_bound<int64_t>()}; }
  static SCONCE_INLINE State lift(Value value, int64_t index) { return {value, index}; }
  static SCONCE_INLINE State merge(State a, State b) {
    const bool a_is_nan = isnan(a.value);
    const bool b_is_nan = isnan(b.value);
    const bool a_wins = Extreme::beats(a.value, b.value) | (a_is_nan & !b_is_nan);
    const bool b_wins = Extreme::beats(b.value, a.value) | (b_is_nan & !a_is_nan);
    const bool take_b = b_wins | (!a_wins & (b.index < a.index));
    return {take_b ? b.value : a.value, take_b ? b.index : a.index};
  }
  static SCONCE_INLINE Value result(State state, const Finish& /*finish*/) { return state.value; }
  static SCONCE_INLINE int64_t second_result(State state) { return state.index; }
};

template <class T>
using ArgMax = Located<Largest<T>>;
template <class T>
using ArgMin = Located<Smallest<T>>;

/// The variance and the mean, by Chan's pairwise update, which subtracts no large sums.
template <class T>
struct Moments : ReducerOf<T> {
  static constexpr bool kIsUsed = is_floating<T>;
  struct State {
    T count;
    T mean;
    T squared_deviation;
  };
  static SCONCE_INLINE State identity() { return {0, 0, 0}; }
  // The deviation is NaN for an infinity.
  static SCONCE_INLINE State lift(T value, int64_t /*index*/) { return {1, value, value * 0}; }
  static SCONCE_INLINE State merge(State a, State b) {
    const T count = a.count + b.count;
    // Exactly 1 beside the identity, so that the mean of equal values is that value.
    const T share = a.count > 0 ? quick_divide(b.count, count) : 1;
    const T delta = b.mean - a.mean;
    return {count, a.mean + delta * share,
            a.squared_deviation + b.squared_deviation + delta * (delta * (a.count * share))};
  }
  static SCONCE_INLINE T result(State state, const Finish& finish) {
    const T variance = state.squared_deviation / static_cast<T>(finish.divisor);
    return finish.square_root ? sqrt(variance) : variance;
  }
  static SCONCE_INLINE T second_result(State state) { return state.mean; }
};

/// Moments of doubles, whose squares no wider type holds. A squared deviation that would overflow
/// is that of the values times kShrink, and is negated to say so.
template <class T>
struct WideMoments : Moments<T> {
  static constexpr bool kIsUsed = is_same<T, double>;
  using Ordinary = Moments<T>;
  using State = typename Ordinary::State;

  /// Whether Ordinary's result stands.
  static SCONCE_INLINE bool is_in_range(State state) {
    return state.squared_deviation < infinity<T>();
  }
  static SCONCE_INLINE State merge(State a, State b) {
    const State both = Ordinary::merge(a, b);
    const bool is_ordinary = (a.squared_deviation >= 0) & (b.squared_deviation >= 0);
    if (is_ordinary & is_in_range(both)) return both;
    const State small = Ordinary::merge(shrunk(a), shrunk(b));
    return {small.count, small.mean * kGrow, -small.squared_deviation};
  }
  static SCONCE_INLINE T result(State state, const Finish& finish) {
    if (state.squared_deviation >= 0) return Ordinary::result(state, finish);
    return Ordinary::result(shrunk(state), finish) * kGrow * (finish.square_root ? 1 : kGrow);
  }

 private:
  static constexpr double kGrow = 1 / kShrink;

  static SCONCE_INLINE State shrunk(State state) {
    const T squares = state.squared_deviation;
    return {state.count, state.mean * kShrink,
            squares < 0 ? -squares : squares * kShrink * kShrink};
  }
};

/// The logarithm of the sum of the exponentials, which are measured from the largest so far.
template <class T>
struct LogSumExp : ReducerOf<T> {
  static constexpr bool kIsUsed = is_floating<T>;
  struct State {
    T largest;
    T sum;
  };
  static SCONCE_INLINE State identity() { return {lower_bound<T>(), 0}; }
  static SCONCE_INLINE State lift(T value, int64_t /*index*/) { return {value, 1}; }
  /// exp(value - largest), though both be the same infinity.
  static SCONCE_INLINE T ratio(T value, T largest) {
    return quick_exp(value == largest ? 0 : value - largest);
  }
  static SCONCE_INLINE State merge(State a, State b) {
    const bool b_leads = b.largest > a.largest;
    const T largest = max(a.largest, b.largest);
    const T factor = ratio(b_leads ? a.largest : b.largest, largest);
    return {largest, (b_leads ? b.sum : a.sum) + (b_leads ? a.sum : b.sum) * factor};
  }
  static SCONCE_INLINE T result(State state, const Finish& /*finish*/) {
    return state.largest + log(state.sum);
  }
};

/// The same with one number for a state, which a scan needs, at a logarithm for each merge.
template <class T>
struct LogAdd : Fold<T> {
  static constexpr bool kIsUsed = false;
  static SCONCE_INLINE T identity() { return lower_bound<T>(); }
  static SCONCE_INLINE T merge(T a, T b) { return Logaddexp::apply(a, b); }
};

template <class Reducer>
concept HasSecondResult = requires(typename Reducer::State s) { Reducer::second_result(s); };

/// Merges state_at(kBegin) to state_at(kEnd - 1) as a balanced tree: the rounding error is
/// smaller, the merges do not wait on each other, and the counts of Moments become constants.
template <class Reducer, int kEnd, int kBegin = 0, class StateAt>
SCONCE_INLINE typename Reducer::State merge_tree(const StateAt& state_at) {
  if constexpr (kEnd - kBegin == 1) {
    return state_at(kBegin);
  } else {
    constexpr int kMiddle = (kBegin + kEnd) / 2;
    return Reducer::merge(merge_tree<Reducer, kMiddle, kBegin>(state_at),
                          merge_tree<Reducer, kEnd, kMiddle>(state_at));
  }
}

/// The same for kCount elements whose indices follow each other.
template <class Reducer, int kCount, class StateAt>
SCONCE_INLINE typename Reducer::State merge_run(const StateAt& state_at) {
  if constexpr (requires { typename Reducer::Extremum; }) {
    // Finding the value and then its place takes a third of the instructions.
    const auto value_at = [&](int i) { return state_at(i).value; };
    const auto best = merge_tree<typename Reducer::Extremum, kCount>(value_at);
    int place = 0;
    for (int i = kCount - 1; i >= 0; --i) {
      place = (value_at(i) == best) | isnan(value_at(i)) ? i : place;
    }
    return {best, state_at(0).index + place};
  } else if constexpr (is_same<Reducer, Moments<double>> && kCount > 2) {
    // Half the instructions. Measured from one of their own, a few values lose a few bits, which
    // the narrower results do not have.
    const double pivot = state_at(0).mean;
    double sum = 0;
    double squares = 0;
    for (int i = 1; i < kCount; ++i) {
      const double offset = state_at(i).mean - pivot;
      sum += offset;
      squares += offset * offset;
    }
    const double shift = sum * (1.0 / kCount);
    return {kCount, pivot + shift, squares - sum * shift};
  } else {
    return merge_tree<Reducer, kCount>(state_at);
  }
}

}  // namespace at::inline sconce::math
