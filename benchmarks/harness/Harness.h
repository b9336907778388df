#pragma once

// Rows that build against Sconce and, with BENCH_LIBTORCH set to 1, against libtorch:
//
//   BENCH_ROW("memory/add_f32") {
//     const at::Tensor a = at::randn({8192, 8192}, at::kCUDA);
//     bench::set_bytes(state, 2 * a.nbytes());
//     bench::set_floor(state, "memory/copy");
//     bench::time_device(state, [&] { return a + 1; });
//   }
//
// compare.py makes a table of each name's first part and a line of the rest. "NAME@VARIANT" is a
// further column on NAME's line, and any other counter that a row sets is printed beside it.
//
// A row's body runs once, because its set-up may cost more than its measurement. It calls one
// time_ function, which samples for about a tenth of a second and reports the median.

#include <benchmark/benchmark.h>

#include <cstdint>
#include <functional>
#include <string>
#include <type_traits>
#include <vector>

namespace bench {

using State = benchmark::State;

/// Registers a row. One that throws is reported as failed, and the others still run.
bool add_row(const std::string& name, std::function<void(State&)> body);

/// What one call must read and write, or compute, for the table's GB/s or TFLOP/s.
void set_bytes(State& state, int64_t bytes);
void set_flops(State& state, double flops);

/// Names the row that this one cannot beat, such as a bare launch or a plain copy.
void set_floor(State& state, const std::string& row);

/// Reports a time that the row measured in its own way.
void report_seconds(State& state, double seconds);

double median(std::vector<double> samples);

namespace detail {

using Repeat = std::function<void(int64_t)>;

template <class Call>
Repeat repeat(Call& call) {
  return [&call](int64_t count) {
    for (int64_t i = 0; i < count; ++i) {
      if constexpr (std::is_void_v<decltype(call())>) {
        call();
      } else {
        auto result = call();
        benchmark::DoNotOptimize(result);
      }
    }
  };
}

double seconds_of(const Repeat& repeat, int64_t count);
/// Seconds per call over batches long enough for the clock; `settle` runs untimed after each.
double time_batches(const Repeat& repeat, void (*settle)());
double time_settled(const Repeat& repeat);
double time_on_device(const Repeat& repeat);
double time_to_completion(const Repeat& repeat);
void synchronize();
/// How many samples of this length fill the time that a row may take.
int sample_count(double seconds_each);

}  // namespace detail

/// The host's time for a call that does not use the GPU, down to a fraction of a nanosecond.
template <class Call>
void time_host(State& state, Call call) {
  report_seconds(state, detail::time_batches(detail::repeat(call), [] {}));
}

/// The same for a call that uses every core.
template <class Call>
void time_threads(State& state, Call call) {
  report_seconds(state, detail::time_settled(detail::repeat(call)));
}

/// The host's time to queue GPU work. The queue is drained between batches, off the clock.
template <class Call>
void time_launch(State& state, Call call) {
  report_seconds(state, detail::time_batches(detail::repeat(call), detail::synchronize));
}

/// The GPU's time for the work that a call queues on the current stream, by CUDA events, with the
/// L2 cache overwritten before each call.
template <class Call>
void time_device(State& state, Call call) {
  report_seconds(state, detail::time_on_device(detail::repeat(call)));
}

/// The time from a call on an idle GPU until its work is done.
template <class Call>
void time_latency(State& state, Call call) {
  report_seconds(state, detail::time_to_completion(detail::repeat(call)));
}

}  // namespace bench

#define BENCH_ROW(name) BENCH_ROW_ON_LINE(name, __LINE__)
#define BENCH_ROW_ON_LINE(name, line) BENCH_ROW_DEFINE(name, line)
#define BENCH_ROW_DEFINE(name, line)                                                              \
  static void bench_row_##line(bench::State&);                                                    \
  [[maybe_unused]] static const bool bench_added_##line = bench::add_row(name, bench_row_##line); \
  static void bench_row_##line(bench::State& state)
