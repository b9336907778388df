#include <ATen/Parallel.h>
#include <ATen/ceil_div.h>
#include <ATen/native/cpu/common/Elements.h>
#include <ATen/native/cpu/reduce/ReduceLoops.h>
#include <ATen/native/cpu/reduce/Terms.h>
#include <ATen/native/reduce/ReductionProblem.h>

#include <memory>

namespace at::inline sconce::native::cpu {
namespace {

using math::ReductionShape;

/// Fewer neighbouring results than this do not pay for a vector loop across them.
constexpr int64_t kFewestColumns = 8;
/// Each task down the columns takes at most this many rows one after another.
constexpr int64_t kRowsPerTask = 1024;
constexpr int64_t kTasksWanted = 64;
/// Narrow strips of columns leave fewer partial results to merge, but prefetch less well.
constexpr int64_t kNarrowestStrip = 256;

/// The work as tasks, each of up to `columns` neighbouring results and `share` of their elements.
/// It does not depend on the number of threads, so neither do the results.
struct Tiling {
  explicit Tiling(const ReductionShape& shape)
      : along_rows(shape.along_rows() || shape.inner.size < kFewestColumns),
        columns(std::min(shape.inner.size, along_rows ? ceil_div(kRunLength, shape.count() + 1)
                                                      : std::clamp(shape.inner.size / 1024 * 64,
                                                                   kNarrowestStrip, kRunLength))),
        tiles_per_outer(ceil_div(shape.inner.size, columns)),
        tiles(shape.outer.size * tiles_per_outer) {
    const int64_t count = std::max<int64_t>(shape.count(), 1);
    share = std::max(ceil_div(count, ceil_div(kTasksWanted, tiles)),
                     ceil_div(internal::GRAIN_SIZE, columns));
    if (!along_rows) share = std::clamp<int64_t>(share, 64, kRowsPerTask);
    share = std::min(share, count);
    shares = ceil_div(count, share);
  }

  bool along_rows;
  int64_t columns;
  int64_t tiles_per_outer;
  int64_t tiles;
  int64_t share;
  int64_t shares;
};

struct Tile {
  int64_t width;
  int64_t input_offset;
  int64_t result_offset;
};

Tile tile_at(const ReductionShape& shape, const Tiling& tiling, int64_t number) {
  const int64_t outer = shape.outer.size == 1 ? 0 : number / tiling.tiles_per_outer;
  const int64_t inner = (number - outer * tiling.tiles_per_outer) * tiling.columns;
  return {std::min(tiling.columns, shape.inner.size - inner),
          outer * shape.outer.stride + inner * shape.inner.stride,
          outer * shape.result_outer_stride + inner * shape.result_inner_stride};
}

template <class Reducer, class Element>
auto reduce_numbered(Reducer /*tag*/, const Element* values, int64_t count, int64_t /*index*/) {
  return reduce_run<Reducer>(values, count);
}

/// Finding the extreme and then looking for it beats carrying an index in each lane.
template <class Extreme, class Value>
auto reduce_numbered(math::Located<Extreme> /*tag*/, const Value* values, int64_t count,
                     int64_t index) {
  const int64_t position = find_first(values, count, reduce_run<Extreme>(values, count));
  return math::Located<Extreme>::lift(values[position], index + position);
}

/// A run stays in the cache, so two passes over it cost less than merging its elements.
template <class Value>
typename math::Moments<Value>::State reduce_numbered(math::Moments<Value> /*tag*/,
                                                     const Value* values, int64_t count,
                                                     int64_t /*index*/) {
  if (count == 0) return math::Moments<Value>::identity();
  const auto size = static_cast<Value>(count);
  const Value mean = values[0] + sum_deviations<false>(values, count, values[0]) / size;
  return {size, mean, sum_deviations<true>(values, count, mean)};
}

template <class Value>
auto reduce_numbered(math::WideMoments<Value> /*tag*/, const Value* values, int64_t count,
                     int64_t index) {
  using Reducer = math::WideMoments<Value>;
  auto state = reduce_numbered(math::Moments<Value>{}, values, count, index);
  if (Reducer::is_in_range(state)) return state;
  state = Reducer::identity();
  for (int64_t i = 0; i < count; ++i) state = Reducer::merge(state, Reducer::lift(values[i], 0));
  return state;
}

template <class Value>
typename math::LogSumExp<Value>::State reduce_numbered(math::LogSumExp<Value> /*tag*/,
                                                       const Value* values, int64_t count,
                                                       int64_t /*index*/) {
  const Value largest = reduce_run<math::Largest<Value>>(values, count);
  return {largest, sum_ratios(values, count, largest)};
}

/// `Element` is what the loops load: the value itself, or BFloat16Bits straight from the input.
template <class Reducer, class Element = typename Reducer::Value>
class Reduction {
  using Value = typename Reducer::Value;
  using State = typename Reducer::State;

 public:
  explicit Reduction(const ReductionProblem& problem)
      : problem_(problem),
        shape_(problem.shape),
        tiling_(shape_),
        input_(problem.input, problem.input_type) {}

  void run() const {
    const int64_t columns = tiling_.columns;
    const int64_t shares = tiling_.shares;
    const auto partials =
        shares > 1 ? std::make_unique_for_overwrite<State[]>(tiling_.tiles * shares * columns)
                   : nullptr;
    const int64_t grain = ceil_div(internal::GRAIN_SIZE, tiling_.share * columns);
    parallel_for(0, tiling_.tiles * shares, grain, [&](int64_t first, int64_t last) {
      std::array<State, kRunLength> own_states;
      std::array<Value, kTreeWidth * kRunLength> buffer;
      for (int64_t task = first; task < last; ++task) {
        const int64_t number = shares == 1 ? task : task / shares;
        const Tile tile = tile_at(shape_, tiling_, number);
        const int64_t begin = (task - number * shares) * tiling_.share;
        const int64_t end = std::min(begin + tiling_.share, shape_.count());
        State* const states = shares == 1 ? own_states.data() : &partials[task * columns];
        if (tiling_.along_rows) {
          for (int64_t i = 0; i < tile.width; ++i) {
            states[i] =
                along_row(tile.input_offset + i * shape_.inner.stride, begin, end, buffer.data());
          }
        } else {
          down_columns(tile, begin, end, buffer.data(), states);
        }
        if (shares == 1) store(tile, states);
      }
    });
    if (shares > 1) merge_and_store(partials.get());
  }

 private:
  int64_t offset_of(int64_t index) const {
    if (shape_.segments.size == 1) return index * shape_.length.stride;
    return index / shape_.length.size * shape_.segments.stride +
           index % shape_.length.size * shape_.length.stride;
  }

  const Element* read(int64_t offset, int64_t stride, int64_t count, Value* buffer) const {
    if constexpr (math::is_same<Element, Value>) {
      const Value* const values = input_.read(offset, stride, count, buffer);
      if constexpr (math::is_floating<Value>) {
        if (problem_.term != math::Term::Itself) {
          take_terms<Value>(problem_.term, problem_.finish.order, values, count, buffer);
          return buffer;
        }
      }
      return values;
    } else {
      return static_cast<const Element*>(problem_.input) + offset;
    }
  }

  SCONCE_INLINE State along_row(int64_t row, int64_t begin, int64_t end, Value* buffer) const {
    const auto of_run = [&](int64_t index, int64_t count) SCONCE_INLINE_LAMBDA {
      return reduce_numbered(Reducer{},
                             read(row + offset_of(index), shape_.length.stride, count, buffer),
                             count, index);
    };
    if (shape_.segments.size == 1 && end - begin <= kRunLength) return of_run(begin, end - begin);
    return reduce_pairwise<Reducer>(begin, end, kRunLength, [&](int64_t index, int64_t count) {
      State state = Reducer::identity();
      for (const int64_t stop = index + count; index < stop; index += count) {
        count = stop - index;
        if (shape_.segments.size > 1)
          count = std::min(count, shape_.length.size - index % shape_.length.size);
        state = Reducer::merge(state, of_run(index, count));
      }
      return state;
    });
  }

  void down_columns(const Tile& tile, int64_t begin, int64_t end, Value* buffer,
                    State* states) const {
    // A merge that tests for overflow is not vectorised, so it is kept for a second try.
    if constexpr (requires { typename Reducer::Ordinary; }) {
      merge_down<typename Reducer::Ordinary>(tile, begin, end, buffer, states);
      if (std::all_of(states, states + tile.width, Reducer::is_in_range)) return;
    }
    merge_down<Reducer>(tile, begin, end, buffer, states);
  }

  template <class Merger>
  void merge_down(const Tile& tile, int64_t begin, int64_t end, Value* buffer,
                  State* states) const {
    std::fill_n(states, tile.width, Reducer::identity());
    for (int64_t index = begin; index < end;) {
      const int row_count = end - index >= kTreeWidth ? kTreeWidth : 1;
      std::array<const Element*, kTreeWidth> rows{};
      for (int k = 0; k < row_count; ++k) {
        rows[k] = read(tile.input_offset + offset_of(index + k), shape_.inner.stride, tile.width,
                       buffer + k * tile.width);
      }
      accumulate_rows<Merger>(states, rows.data(), row_count, tile.width, index);
      index += row_count;
    }
  }

  void merge_and_store(State* partials) const {
    const int64_t columns = tiling_.columns;
    const int64_t per_tile = tiling_.shares * columns;
    const auto merge_tile = [&](int64_t number) {
      const Tile tile = tile_at(shape_, tiling_, number);
      State* const states = partials + number * per_tile;
      for (int64_t gap = columns; gap < per_tile; gap *= 2) {
        for (int64_t left = 0; left + gap < per_tile; left += 2 * gap) {
#pragma omp simd
          for (int64_t i = left; i < left + tile.width; ++i) {
            states[i] = Reducer::merge(states[i], states[i + gap]);
          }
        }
      }
      store(tile, states);
    };
    parallel_for(0, tiling_.tiles, ceil_div(internal::GRAIN_SIZE, per_tile),
                 [&](int64_t first, int64_t last) {
                   for (int64_t number = first; number < last; ++number) merge_tile(number);
                 });
  }

  void store(const Tile& tile, const State* states) const {
    const int64_t stride = shape_.result_inner_stride;
    if (problem_.result != nullptr) {
      std::array<Value, kRunLength> results;
      const math::Finish finish = problem_.finish;
#pragma omp simd
      for (int64_t i = 0; i < tile.width; ++i) results[i] = Reducer::result(states[i], finish);
      if constexpr (math::is_floating<Value>) {
        if (problem_.term != math::Term::Itself)
          take_roots<Value>(problem_.term, finish.order, results.data(), tile.width);
      }
      const Writer<Value> output(problem_.result, problem_.result_type);
      const int64_t run = stride == 1 ? tile.width : 1;
      for (int64_t i = 0; i < tile.width; i += run)
        output.write(tile.result_offset + i * stride, run, &results[i]);
    }
    if constexpr (math::HasSecondResult<Reducer>) {
      if (problem_.second_result == nullptr) return;
      auto* const seconds =
          static_cast<decltype(Reducer::second_result(*states))*>(problem_.second_result);
      for (int64_t i = 0; i < tile.width; ++i)
        seconds[tile.result_offset + i * stride] = Reducer::second_result(states[i]);
    }
  }

  const ReductionProblem& problem_;
  const ReductionShape& shape_;
  Tiling tiling_;
  Reader<Value> input_;
};

}  // namespace

void run(const ReductionProblem& problem) {
  // A sum does so little with each element that converting them first would take most of its time.
  if (problem.op == ReduceOp::Sum && problem.input_type == kBFloat16 &&
      problem.value_type == kFloat && problem.term == math::Term::Itself) {
    const math::Axis& loaded =
        Tiling(problem.shape).along_rows ? problem.shape.length : problem.shape.inner;
    if (loaded.stride == 1) return Reduction<math::Sum<float>, BFloat16Bits>(problem).run();
  }
  visit_value_type(problem.value_type, [&]<class Value>() {
#define SCONCE_TRY_REDUCER(Name)                                                          \
  if constexpr (math::Name<Value>::kIsUsed) {                                             \
    if (problem.op == ReduceOp::Name) return Reduction<math::Name<Value>>(problem).run(); \
  }
    SCONCE_FOR_EACH_REDUCER(SCONCE_TRY_REDUCER)
#undef SCONCE_TRY_REDUCER
    TORCH_INTERNAL_ASSERT(false, "no such reduction in ", problem.value_type);
  });
}

}  // namespace at::inline sconce::native::cpu
