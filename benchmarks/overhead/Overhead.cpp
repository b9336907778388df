// What all the checking costs a whole op, or a program. Batches alternate between the two copies of
// Sconce, on the same threads and streams, and are timed until the GPU has finished them.

#include <ATen/ATen.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAException.h>
#include <c10/cuda/CUDAStream.h>

#include <harness/Harness.h>
#include <overhead/Workloads.h>

#include <algorithm>
#include <barrier>
#include <chrono>
#include <cmath>
#include <cstdlib>
#include <future>
#include <optional>
#include <thread>

namespace {

using Clock = std::chrono::steady_clock;

// A row ends when its interval is this narrow, or its time is up.
constexpr double kNarrowEnough = 0.003;
constexpr std::chrono::milliseconds kTimePerRow{700};
constexpr int kPairsPerRound = 20;

struct Estimate {
  double low;
  double median;
  double high;
};

// The 95% interval of a median lies 0.98 sqrt(n) ranks to each side, whatever the distribution.
Estimate estimate(std::vector<double> samples) {
  std::ranges::sort(samples);
  const size_t middle = samples.size() / 2;
  const auto reach = static_cast<size_t>(std::ceil(0.98 * std::sqrt(samples.size())));
  return {samples[middle - reach], samples[middle], samples[middle + reach]};
}

// Threads that each run a batch when told to.
class Team {
 public:
  Team(std::string_view op, bool large, int threads) : meeting_(threads + 1) {
    static const auto streams = [] {
      std::array<cudaStream_t, 8> all{};
      std::ranges::generate(all, [] { return c10::cuda::getStreamFromPool().stream(); });
      return all;
    }();
    for (int i = 0; i < threads; ++i) {
      threads_.emplace_back([=, this] { work(op, large, streams.at(i)); });
    }
  }

  ~Team() {
    count_ = 0;
    meeting_.arrive_and_wait();
  }

  // Seconds per op, as each thread sees it.
  double time(bool checked, int64_t count) {
    checked_ = checked;
    count_ = count;
    total_seconds_ = 0;
    meeting_.arrive_and_wait();
    meeting_.arrive_and_wait();
    return total_seconds_ / static_cast<double>(count * std::ssize(threads_));
  }

 private:
  void work(std::string_view op, bool large, cudaStream_t stream) {
    std::array<c10::DataPtr, 3> memory;
    bench::Places places{};
    c10::cuda::setCurrentCUDAStream(c10::cuda::getStreamFromExternal(stream, 0));
    for (size_t i = 0; large && i < places.size(); ++i) {
      memory[i] = c10::cuda::CUDACachingAllocator::get()->allocate(bench::kBytesPerPlace);
      places[i] = memory[i].get();
    }
    const bench::Workload sides[] = {bench::unchecked_workload(op, places, stream),
                                     bench::checked_workload(op, places, stream)};
    while (meeting_.arrive_and_wait(), count_ != 0) {
      const Clock::time_point start = Clock::now();
      sides[checked_ ? 1 : 0](count_);
      C10_CUDA_CHECK_WO_DSA(cudaStreamSynchronize(stream));
      total_seconds_ += std::chrono::duration<double>(Clock::now() - start).count();
      meeting_.arrive_and_wait();
    }
  }

  std::barrier<> meeting_;
  bool checked_ = false;
  int64_t count_ = 0;
  std::atomic<double> total_seconds_ = 0;
  std::vector<std::jthread> threads_;
};

// A request whose assertion has failed, and which collects the error only when this is destroyed.
class UncollectedFailure {
 public:
  UncollectedFailure() {
    std::promise<void> failed;
    thread_ = std::jthread([&] {
      const at::Tensor rows =
          at::zeros({4}, at::kCUDA).index_select(0, at::full({1}, 9, at::device(at::kCUDA)));
      C10_CUDA_CHECK_WO_DSA(cudaDeviceSynchronize());
      const std::future<void> release = release_.get_future();
      failed.set_value();
      release.wait();
      try {
        rows.cpu();
        std::abort();
      } catch (const c10::IndexError&) {  // expected
      }
    });
    failed.get_future().wait();
  }
  ~UncollectedFailure() { release_.set_value(); }

 private:
  std::promise<void> release_;
  std::jthread thread_;
};

void measure(bench::State& state, std::string_view op, bool large, int threads, bool failure) {
  std::optional<UncollectedFailure> uncollected;
  if (failure) uncollected.emplace();
  Team team(op, large, threads);
  const int64_t count = (large || op.ends_with(".pt2") ? 16 : 256) / (threads == 1 ? 1 : 4);
  for (const bool checked : {false, true, false, true}) team.time(checked, count);

  std::vector<double> checked;
  std::vector<double> unchecked;
  std::vector<double> ratios;
  Estimate ratio{};
  const auto end = Clock::now() + kTimePerRow;
  do {
    for (int pair = 0; pair < kPairsPerRound; ++pair) {
      const bool checked_first = pair % 2 == 0;
      const double first = team.time(checked_first, count);
      const double second = team.time(!checked_first, count);
      checked.push_back(checked_first ? first : second);
      unchecked.push_back(checked_first ? second : first);
      ratios.push_back(checked.back() / unchecked.back());
    }
    ratio = estimate(ratios);
  } while (ratio.high - ratio.low > kNarrowEnough && Clock::now() < end);

  const double unchecked_ns = bench::median(unchecked) * 1e9;
  state.counters["unchecked_ns"] = unchecked_ns;
  state.counters["extra_ns"] = (ratio.median - 1) * unchecked_ns;
  state.counters["ratio"] = ratio.median;
  state.counters["ratio_low"] = ratio.low;
  state.counters["ratio_high"] = ratio.high;
  bench::report_seconds(state, bench::median(checked));
}

bool add_rows() {
  struct Setting {
    const char* name;
    int threads;
    bool failure;
  };
  for (const Setting setting : {Setting{"1_thread", 1, false}, Setting{"8_threads", 8, false},
                                Setting{"failure_pending", 1, true}}) {
    for (const char* op : {"add", "gather", "gemm", "conv"}) {
      for (const bool large : {false, true}) {
        bench::add_row(c10::str("overhead/", large ? "large_" : "small_", op, "_", setting.name),
                       [=](bench::State& state) {
                         measure(state, op, large, setting.threads, setting.failure);
                       });
      }
    }
  }
  // export_programs.py fills such a folder.
  const char* const folder = std::getenv("OVERHEAD_PROGRAMS");
  if (folder == nullptr) return true;
  for (const char* name : {"bert", "decode"}) {
    const std::string path = c10::str(folder, '/', name, ".pt2");
    bench::add_row(c10::str("overhead/program_", name),
                   [=](bench::State& state) { measure(state, path, false, 1, false); });
  }
  return true;
}

[[maybe_unused]] const bool added = add_rows();

}  // namespace
