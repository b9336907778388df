#include <ATen/Parallel.h>
#include <ATen/ceil_div.h>
#include <ATen/native/ReductionProblem.h>
#include <ATen/native/cpu/Elements.h>
#include <ATen/native/cpu/ReduceLoops.h>

#include <vector>

namespace at::inline sconce::native::cpu {
namespace {

using math::ReductionShape;

/// Fewer neighbouring results than this do not pay for a vector loop across them.
constexpr int64_t kFewestColumns = 8;
/// Each task down the columns takes at most this many rows one after another.
constexpr int64_t kRowsPerTask = 1024;
constexpr int64_t kTasksWanted = 64;

/// The work as tasks, each of up to `columns` neighbouring results and `share` of their elements.
/// It does not depend on the number of threads, so neither do the results.
struct Tiling {
  explicit Tiling(const ReductionShape& shape)
      : along_rows(shape.along_rows() || shape.inner.size < kFewestColumns),
        columns(along_rows ? 1 : std::min(shape.inner.size, kRunLength)),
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

template <class Reducer>
auto reduce_numbered(Reducer /*tag*/, const typename Reducer::Value* values, int64_t count,
                     int64_t /*index*/) {
  return reduce_run<Reducer>(values, count);
}

/// Finding the extreme and then looking for it beats carrying an index in each lane.
template <class Extreme, class Value>
auto reduce_numbered(math::Located<Extreme> /*tag*/, const Value* values, int64_t count,
                     int64_t index) {
  const int64_t position = find_first(values, count, reduce_run<Extreme>(values, count));
  return math::Located<Extreme>::lift(values[position], index + position);
}

template <class Reducer>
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
    std::vector<State> partials(shares > 1 ? tiling_.tiles * shares * columns : 0);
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
          *states = along_row(tile, begin, end, buffer.data());
        } else {
          down_columns(tile, begin, end, buffer.data(), states);
        }
        if (shares == 1) store(tile, states);
      }
    });
    if (shares > 1) merge_and_store(partials);
  }

 private:
  int64_t offset_of(int64_t index) const {
    if (shape_.segments.size == 1) return index * shape_.length.stride;
    return index / shape_.length.size * shape_.segments.stride +
           index % shape_.length.size * shape_.length.stride;
  }

  State along_row(const Tile& tile, int64_t begin, int64_t end, Value* buffer) const {
    return reduce_pairwise<Reducer>(begin, end, kRunLength, [&](int64_t index, int64_t count) {
      State state = Reducer::identity();
      for (const int64_t stop = index + count; index < stop; index += count) {
        count = stop - index;
        if (shape_.segments.size > 1)
          count = std::min(count, shape_.length.size - index % shape_.length.size);
        const Value* const values =
            input_.read(tile.input_offset + offset_of(index), shape_.length.stride, count, buffer);
        state = Reducer::merge(state, reduce_numbered(Reducer{}, values, count, index));
      }
      return state;
    });
  }

  void down_columns(const Tile& tile, int64_t begin, int64_t end, Value* buffer,
                    State* states) const {
    std::fill_n(states, tile.width, Reducer::identity());
    for (int64_t index = begin; index < end;) {
      const int row_count = end - index >= kTreeWidth ? kTreeWidth : 1;
      std::array<const Value*, kTreeWidth> rows{};
      for (int k = 0; k < row_count; ++k) {
        rows[k] = input_.read(tile.input_offset + offset_of(index + k), shape_.inner.stride,
                              tile.width, buffer + k * tile.width);
      }
      accumulate_rows<Reducer>(states, rows.data(), row_count, tile.width, index);
      index += row_count;
    }
  }

  void merge_and_store(std::vector<State>& partials) const {
    const int64_t columns = tiling_.columns;
    const int64_t shares = tiling_.shares;
    parallel_for(0, tiling_.tiles, ceil_div(internal::GRAIN_SIZE, shares * columns),
                 [&](int64_t first, int64_t last) {
                   for (int64_t number = first; number < last; ++number) {
                     State* const states = &partials[number * shares * columns];
                     for (int64_t gap = columns; gap < shares * columns; gap *= 2) {
                       for (int64_t left = 0; left + gap < shares * columns; left += 2 * gap) {
                         for (int64_t i = left; i < left + columns; ++i)
                           states[i] = Reducer::merge(states[i], states[i + gap]);
                       }
                     }
                     store(tile_at(shape_, tiling_, number), states);
                   }
                 });
  }

  void store(const Tile& tile, const State* states) const {
    const Writer<Value> results(problem_.result, problem_.result_type);
    for (int64_t i = 0; i < tile.width; ++i) {
      const int64_t offset = tile.result_offset + i * shape_.result_inner_stride;
      if (problem_.result != nullptr) {
        const Value result = Reducer::result(states[i], problem_.finish);
        results.write(offset, 1, &result);
      }
      if constexpr (math::HasSecondResult<Reducer>) {
        using Second = decltype(Reducer::second_result(states[i]));
        if (problem_.second_result != nullptr) {
          static_cast<Second*>(problem_.second_result)[offset] = Reducer::second_result(states[i]);
        }
      }
    }
  }

  const ReductionProblem& problem_;
  const ReductionShape& shape_;
  Tiling tiling_;
  Reader<Value> input_;
};

/// Leaves out the instantiations that no op asks for.
template <class Value>
constexpr bool is_used(ReduceOp op) {
  if (op == ReduceOp::Moments) return math::is_floating<Value>;
  return (op != ReduceOp::Sum && op != ReduceOp::Product) || !math::is_same<Value, int32_t>;
}

}  // namespace

void run(const ReductionProblem& problem) {
  visit_value_type(problem.value_type, [&]<class Value>() {
#define SCONCE_TRY_REDUCER(Name)                                                          \
  if constexpr (is_used<Value>(ReduceOp::Name)) {                                         \
    if (problem.op == ReduceOp::Name) return Reduction<math::Name<Value>>(problem).run(); \
  }
    SCONCE_FOR_EACH_REDUCER(SCONCE_TRY_REDUCER)
#undef SCONCE_TRY_REDUCER
    TORCH_INTERNAL_ASSERT(false, "no such reduction in ", problem.value_type);
  });
}

}  // namespace at::inline sconce::native::cpu
