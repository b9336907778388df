#include "Harness.h"

#include <link.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <exception>
#include <utility>

namespace bench {
namespace {

constexpr double kSecondsPerRow = 0.1;
constexpr double kSecondsPerBatch = 500e-6;

}  // namespace

bool add_row(const std::string& name, std::function<void(State&)> body) {
  const auto guarded = [body = std::move(body)](State& state) {
    while (state.KeepRunning()) {
      try {
        body(state);
      } catch (const std::exception& error) {
        state.SkipWithError(error.what());
      }
    }
  };
  benchmark::RegisterBenchmark(name.c_str(), guarded)->Iterations(1)->UseManualTime();
  return true;
}

void set_bytes(State& state, int64_t bytes) { state.counters["bytes"] = bytes; }
void set_flops(State& state, double flops) { state.counters["flops"] = flops; }
void set_floor(State& state, const std::string& row) { state.SetLabel(row); }
void report_seconds(State& state, double seconds) { state.SetIterationTime(seconds); }

double median(std::vector<double> samples) {
  const auto middle = samples.begin() + std::ssize(samples) / 2;
  std::nth_element(samples.begin(), middle, samples.end());
  return *middle;
}

int detail::sample_count(double seconds_each) {
  return static_cast<int>(std::clamp(kSecondsPerRow / seconds_each, 7.0, 500.0));
}

double detail::seconds_of(const Repeat& repeat, int64_t count) {
  const auto start = std::chrono::steady_clock::now();
  repeat(count);
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

double detail::time_batches(const Repeat& repeat, void (*settle)()) {
  const auto batch = [&](int64_t count) {
    const double seconds = seconds_of(repeat, count);
    settle();
    return seconds;
  };
  // The faster of two, so that a first call's compile or a pause does not end the search early.
  const auto warm_batch = [&](int64_t count) { return std::min(batch(count), batch(count)); };
  int64_t count = 1;
  double seconds = warm_batch(count);
  while (seconds < kSecondsPerBatch && count < (1 << 24)) seconds = warm_batch(count *= 2);

  std::vector<double> samples(sample_count(seconds));
  for (double& sample : samples) sample = batch(count) / count;
  return median(std::move(samples));
}

// New threads take a while to be spread over the cores, and any one core's pause stalls them all.
double detail::time_settled(const Repeat& repeat) {
  static double warm_up_left = 1;
  while (warm_up_left > 0) warm_up_left -= seconds_of(repeat, 1);
  std::vector<double> rounds(3);
  for (double& round : rounds) round = time_batches(repeat, [] {});
  return median(std::move(rounds));
}

}  // namespace bench

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();

  // compare.py reads these to show that both sides ran on the same vendor libraries.
  dl_iterate_phdr(
      [](dl_phdr_info* library, size_t, void*) {
        const std::string path = library->dlpi_name;
        if (path.ends_with("/libcudnn.so.9") || path.ends_with("/libcublasLt.so.13")) {
          std::printf("loaded: %s\n", path.c_str());
        }
        return 0;
      },
      nullptr);
}
