// With few rows, each weight goes from its bits to its products in registers.

#include <ATen/Parallel.h>
#include <ATen/ceil_div.h>
#include <ATen/native/cpu/common/Elements.h>
#include <ATen/native/cpu/common/Vectors.h>
#include <ATen/native/cpu/matmul/Activate.h>
#include <ATen/native/matmul/QuantizedProblem.h>
#include <c10/core/Allocator.h>

#include <utility>
#include <vector>

namespace at::inline sconce::native::cpu {
namespace {

constexpr int64_t kMostDecodingRows = 32;
constexpr int kRowsAtOnce = 4;
// Of the weight, so many rows stay in the cache while the input's go past.
constexpr int64_t kColumnsAtOnce = 32;
constexpr int64_t kSlabElements = 1 << 20;
constexpr int64_t kWeightsPerThread = 1 << 16;

struct WeightRow {
  const unsigned char* values;
  const float* scales;
  int64_t depth, group_size;

  SCONCE_INLINE float int8_at(int64_t index) const { return static_cast<int8_t>(values[index]); }
  // In 8 bits, where the last whole run ends.
  SCONCE_INLINE int64_t runs_end() const { return depth / math::kInt4Run * math::kInt4Run; }
};

template <int kLanes, int kFirst, size_t... kLane>
SCONCE_INLINE void decode_int4(Lanes<float, kLanes>& codes, const unsigned char* run,
                               std::index_sequence<kLane...> /*lanes*/) {
  int32_t words[math::kInt4Run / 8];
  std::memcpy(words, run, sizeof words);
  const Lanes<int32_t, kLanes> spread{words[(kFirst + kLane) / 8]...};
  const Lanes<int32_t, kLanes> shifts{math::int4_shift(kFirst + kLane)...};
  codes = __builtin_convertvector(spread >> shifts & 15, Lanes<float, kLanes>) - math::kInt4Zero;
}

template <int kLanes, int kFirst, size_t... kLane>
SCONCE_INLINE void decode_int8(Lanes<float, kLanes>& codes, const unsigned char* run,
                               std::index_sequence<kLane...> /*lanes*/) {
  const Lanes<int32_t, kLanes> wide{static_cast<int8_t>(run[kFirst + kLane])...};
  codes = __builtin_convertvector(wide, Lanes<float, kLanes>);
}

// Calls visit(index, weights, an alternating 0 or 1) for each vector of the whole runs. In 8 bits
// the weights are yet to be scaled.
template <int kLanes, class Visit>
SCONCE_INLINE void for_each_vector(const WeightRow& row, const Visit& visit) {
  const auto each_of_run = [](const auto& step) SCONCE_INLINE_LAMBDA {
    [&]<int... kPart>(std::integer_sequence<int, kPart...>) SCONCE_INLINE_LAMBDA {
      (step(LaneCount<kPart * kLanes>()), ...);
    }(std::make_integer_sequence<int, math::kInt4Run / kLanes>());
  };
  constexpr auto kEach = std::make_index_sequence<kLanes>();
  if (row.group_size == 0) {
    for (int64_t i = 0; i < row.runs_end(); i += math::kInt4Run) {
      each_of_run([&](auto first) SCONCE_INLINE_LAMBDA {
        Lanes<float, kLanes> weights;
        decode_int8<kLanes, first>(weights, row.values + i, kEach);
        visit(i + first, weights, first / kLanes % 2);
      });
    }
    return;
  }
  const float* scales = row.scales;
  for (int64_t i = 0; i < row.depth; scales += 2) {
    const float step = scales[0];
    const float offset = scales[1];
    for (const int64_t end = i + row.group_size; i < end; i += math::kInt4Run) {
      each_of_run([&](auto first) SCONCE_INLINE_LAMBDA {
        Lanes<float, kLanes> weights;
        decode_int4<kLanes, first>(weights, row.values + i / 2, kEach);
        weights = weights * step + offset;
        visit(i + first, weights, first / kLanes % 2);
      });
    }
  }
}

template <int kLanes>
SCONCE_INLINE float sum_of_lanes(const Lanes<float, kLanes>& lanes) {
  if constexpr (kLanes == 2) {
    return lanes[0] + lanes[1];
  } else {
    Lanes<float, kLanes / 2> halves[2];
    std::memcpy(halves, &lanes, sizeof halves);
    halves[0] += halves[1];
    return sum_of_lanes<kLanes / 2>(halves[0]);
  }
}

// Adds to `sums`, which are kColumnsAtOnce apart, the weights' products with dense input rows.
template <int kRows>
void add_dots(const WeightRow row, const float* input, float* sums) {
  with_widest_vectors([=](auto lanes) SCONCE_INLINE_LAMBDA {
    using Floats = Lanes<float, lanes>;
    Floats parts[kRows][2] = {};
    for_each_vector<lanes>(row,
                           [&](int64_t i, const Floats& weights, int turn) SCONCE_INLINE_LAMBDA {
#pragma GCC unroll 4
                             for (int r = 0; r < kRows; ++r) {
                               Floats values;
                               load_lanes(values, input + r * row.depth + i);
                               parts[r][turn] += weights * values;
                             }
                           });
#pragma GCC unroll 4
    for (int r = 0; r < kRows; ++r) {
      parts[r][0] += parts[r][1];
      float dot = sum_of_lanes<lanes>(parts[r][0]);
      for (int64_t i = row.runs_end(); i < row.depth; ++i)
        dot += row.int8_at(i) * input[r * row.depth + i];
      sums[r * kColumnsAtOnce] += row.group_size == 0 ? dot * row.scales[0] : dot;
    }
  });
}

void expand_row(const WeightRow row, float* out) {
  const float scale = row.group_size == 0 ? row.scales[0] : 1;
  with_widest_vectors([=](auto lanes) SCONCE_INLINE_LAMBDA {
    using Floats = Lanes<float, lanes>;
    for_each_vector<lanes>(row, [&](int64_t i, const Floats& weights, int) SCONCE_INLINE_LAMBDA {
      const Floats scaled = weights * scale;
      store_lanes(scaled, out + i);
    });
  });
  for (int64_t i = row.runs_end(); i < row.depth; ++i) out[i] = row.int8_at(i) * scale;
}

// One thread's way to the rows of a weight.
class WeightReader {
 public:
  WeightReader(const math::QuantizedRows& weight, ScalarType dtype)
      : weight_(weight), scales_(weight.scales, dtype), buffer_(weight.row_scales()) {}

  WeightRow row(int64_t index) {
    const int64_t count = std::ssize(buffer_);
    return {weight_.row(index), scales_.read(index * count, 1, count, buffer_.data()),
            weight_.depth, weight_.group_size};
  }

 private:
  math::QuantizedRows weight_;
  Reader<float> scales_;
  std::vector<float> buffer_;
};

void multiply_columns(const GemmProblem& p, const float* input, WeightReader& weights,
                      Span columns) {
  float sums[kMostDecodingRows * kColumnsAtOnce];
  float buffer[kColumnsAtOnce];
  std::fill_n(sums, p.m * kColumnsAtOnce, 0);
  for (const Matrix& term : {Matrix{p.bias}, p.addend}) {
    for (int64_t row = 0; term.data != nullptr && row < p.m; ++row) {
      const float* const terms =
          Reader<float>(term.data, p.dtype)
              .read(row * term.line_stride + columns.first, 1, columns.count, buffer);
      for (int64_t j = 0; j < columns.count; ++j) sums[row * kColumnsAtOnce + j] += terms[j];
    }
  }
  for (int64_t row = 0; row < p.m;) {
    const int64_t rows = p.m - row >= kRowsAtOnce ? kRowsAtOnce : std::min<int64_t>(p.m - row, 2);
    const auto add = rows == kRowsAtOnce ? add_dots<kRowsAtOnce>
                     : rows == 2         ? add_dots<2>
                                         : add_dots<1>;
    for (int64_t j = 0; j < columns.count; ++j)
      add(weights.row(columns.first + j), input + row * p.k, sums + row * kColumnsAtOnce + j);
    row += rows;
  }
  if (p.activation != nullptr) activate(*p.activation, sums, p.m * kColumnsAtOnce);
  for (int64_t row = 0; row < p.m; ++row) {
    Writer<float>(p.out.data, p.dtype)
        .write(row * p.out.line_stride + columns.first, columns.count, sums + row * kColumnsAtOnce);
  }
}

void multiply_few_rows(const QuantizedProblem& problem) {
  const GemmProblem& p = problem.product;
  const DataPtr memory = GetCPUAllocator()->allocate(p.m * p.k * sizeof(float));
  auto* const input = static_cast<float*>(memory.get());
  for (int64_t row = 0; row < p.m; ++row) {
    float* const to = input + row * p.k;
    const float* const from =
        Reader<float>(p.a.data, p.dtype).read(row * p.a.line_stride, 1, p.k, to);
    if (from != to) std::copy_n(from, p.k, to);
  }
  const int64_t grain = ceil_div(kWeightsPerThread, p.m * p.k * kColumnsAtOnce);
  parallel_for(0, ceil_div(p.n, kColumnsAtOnce), grain, [&](int64_t begin, int64_t end) {
    WeightReader weights(problem.weight, p.dtype);
    for (int64_t first = begin * kColumnsAtOnce; begin < end; ++begin, first += kColumnsAtOnce)
      multiply_columns(p, input, weights, {first, std::min(kColumnsAtOnce, p.n - first)});
  });
}

}  // namespace

void run(const DequantizeProblem& problem) {
  const int64_t depth = problem.weight.depth;
  const Writer<float> out(problem.out, problem.dtype);
  const int64_t grain = ceil_div(kWeightsPerThread, depth);
  parallel_for(0, problem.weight.rows, grain, [&](int64_t begin, int64_t end) {
    WeightReader weights(problem.weight, problem.dtype);
    std::vector<float> buffer(problem.dtype == kFloat ? 0 : depth);
    for (int64_t row = begin; row < end; ++row) {
      float* const expanded = out.stage(row * depth, buffer.data());
      expand_row(weights.row(row), expanded);
      out.write(row * depth, depth, expanded);
    }
  });
}

void run(const QuantizedProblem& problem) {
  const GemmProblem& p = problem.product;
  if (p.m <= kMostDecodingRows) return multiply_few_rows(problem);
  const int64_t columns = problem.slab_columns(kSlabElements);
  const DataPtr scratch = GetCPUAllocator()->allocate(columns * p.k * elementSize(p.dtype));
  problem.in_slabs(scratch.get(), columns, [](const auto& step) { cpu::run(step); });
}

}  // namespace at::inline sconce::native::cpu
