// Waves of 16 threads serve random requests on shared streams, with every kind of recoverable
// failure mixed in. It lasts a minute, or SCONCE_SOAK_SECONDS.

#include <ATen/ATen.h>
#include <ATen/cuda/CUDAContext.h>
#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/FaultInjection.h>

#include <fmt/format.h>
#include <malloc.h>
#include <support/Gpu.h>
#include <support/Thrown.h>

#include <chrono>
#include <random>
#include <thread>

#include "OversizedLaunch.h"

namespace sconce_test {
namespace {

using at::Tensor;
using c10::cuda::driver;
using Clock = std::chrono::steady_clock;

constexpr int kThreads = 16;

class Client {
 public:
  explicit Client(unsigned seed) : random_(seed) {}

  // Returns whether the request was meant to fail.
  bool serve_one() {
    const c10::cuda::FailureScope request;
    const int64_t luck = pick(0, 999);
    if (luck < 20) {
      send_bad_index();
    } else if (luck < 30) {
      const auto error =
          thrown<c10::CUDAError>([] { launch_oversized(at::cuda::getCurrentCUDAStream()); });
      EXPECT_FALSE(error.is_fatal());
    } else if (luck < 32) {
      EXPECT_THROW(at::empty({int64_t{1} << 44}, at::kCUDA), c10::OutOfMemoryError);
    } else {
      send_good_request();
    }
    return luck < 32;
  }

 private:
  int64_t pick(int64_t least, int64_t most) {
    return std::uniform_int_distribution(least, most)(random_);
  }

  // Small whole numbers, so that sums are exact in any order.
  static Tensor values(at::IntArrayRef sizes) { return at::randint(-3, 4, sizes).to(at::kFloat); }

  template <class Op>
  void compare(const char* name, const Tensor& a, const Tensor& b, Op op) {
    const Tensor on_gpu =
        pick(0, 3) == 0 ? a.pin_memory().to(at::kCUDA, a.scalar_type(), true) : a.cuda();
    EXPECT_TRUE(at::allclose(op(on_gpu, b.cuda()).cpu(), op(a, b), 1e-4, 1e-2))
        << name << " of " << a.sizes() << " and " << b.sizes();
  }

  // GEMMs and convolutions draw from fewer shapes, so that the plan cache is full early on.
  void send_good_request() {
    using Arg = const Tensor&;
    const int64_t rows = pick(1, 160);
    const int64_t columns = pick(1, 160);
    const Tensor x = values({rows, columns});
    switch (pick(0, 7)) {
      case 0:
        return compare("add", x, values({columns}), [](Arg a, Arg b) { return (a + b).relu(); });
      case 1:
        return compare("mul", x, values({columns, rows}), [](Arg a, Arg b) { return a * b.t(); });
      case 2:
        return compare("sum", x, x, [dim = pick(0, 1)](Arg a, Arg) { return a.sum(dim); });
      case 3:
        return compare("softmax", x, x, [](Arg a, Arg) { return a.softmax(1); });
      case 4:
        return compare("cat", x, x, [](Arg a, Arg b) { return at::cat({a, b}, 1); });
      case 5:
        return compare("index_select", x, at::randint(0, rows, {columns}).to(at::kLong),
                       [](Arg a, Arg b) { return a.index_select(0, b); });
      case 6:
        return compare("mm", values({pick(1, 4) * 17, 64}), values({64, pick(1, 4) * 12}),
                       [](Arg a, Arg b) { return a.mm(b); });
      default:
        return compare("conv2d", values({pick(1, 2), 8, pick(2, 4) * 4, 12}), values({8, 8, 3, 3}),
                       [](Arg a, Arg b) { return at::conv2d(a, b); });
    }
  }

  void send_bad_index() {
    const int64_t bad = pick(1000, 1'000'000);
    const Tensor table = values({pick(1, 100), 16}).cuda();
    const Tensor index = at::full({3}, bad, at::kLong).cuda();
    const auto error = thrown<c10::IndexError>([&] { (table.index_select(0, index) + 1).cpu(); });
    EXPECT_TRUE(mentions(error.what(), {std::to_string(bad)}));
  }

  std::mt19937 random_;
};

// Counts an entry's calls without failing any.
template <class Status, class... Args>
auto watch(const c10::cuda::Entry<Status(Args...)>& entry) {
  return c10::cuda::InjectedFault(entry, Status{}, {.times = 0});
}

TEST(Soak, NoGoodRequestFailsAndNothingGrows) {
  SCONCE_NEEDS_GPU();
  const char* setting = std::getenv("SCONCE_SOAK_SECONDS");
  const std::chrono::milliseconds duration(1000 * (setting != nullptr ? std::stoi(setting) : 60));
  const auto cudnn_handles = watch(at::cuda::cudnn().cudnnCreate);
  std::atomic<int64_t> allocations = 0;
  const c10::cuda::ReplacedEntry counted(driver().cuMemAlloc, [&](CUdeviceptr* out, size_t bytes) {
    const CUresult status = driver().cuMemAlloc.call_library(out, bytes);
    allocations += status == CUDA_SUCCESS ? 1 : 0;
    return status;
  });
  const auto frees = watch(driver().cuMemFree);
  const auto host_allocations = watch(driver().cuMemHostAlloc);
  const auto host_frees = watch(driver().cuMemFreeHost);
  const std::array streams{at::cuda::getDefaultCUDAStream(), at::cuda::getStreamFromPool(),
                           at::cuda::getStreamFromPool(), at::cuda::getStreamFromPool(true)};

  std::atomic<int64_t> served = 0;
  std::atomic<int64_t> bad = 0;
  unsigned threads_started = 0;
  const auto serve_until = [&](Clock::time_point end, unsigned seed) {
    const at::cuda::CUDAStreamGuard guard(streams[seed % streams.size()]);
    Client client(seed);
    for (; Clock::now() < end; ++served) EXPECT_NO_THROW(bad += client.serve_one() ? 1 : 0);
  };

  struct Footprint {
    int64_t heap_bytes;
    int64_t device_allocations;
    int64_t pinned_allocations;
  };
  const auto run_for = [&](Clock::duration length) {
    for (const auto end = Clock::now() + length; Clock::now() < end && !HasFailure();) {
      const auto wave_end = Clock::now() + std::chrono::milliseconds(250);
      std::array<std::jthread, kThreads> wave;
      for (auto& thread : wave) thread = std::jthread(serve_until, wave_end, threads_started++);
    }
    at::cuda::device_synchronize();
    at::cuda::CUDACachingAllocator::emptyCache();
    at::cuda::PinnedAllocator::emptyCache();
    const struct mallinfo2 heap = mallinfo2();
    return Footprint{static_cast<int64_t>(heap.uordblks + heap.hblkhd), allocations - frees.calls(),
                     host_allocations.calls() - host_frees.calls()};
  };

  const Footprint warm = run_for(duration / 2);
  const Footprint last = run_for(duration / 2);
  fmt::print("{} requests, {} of them bad, on {} threads; {} cuDNN handles; heap {} then {} KiB\n",
             served.load(), bad.load(), threads_started, cudnn_handles.calls(),
             warm.heap_bytes >> 10, last.heap_bytes >> 10);
  EXPECT_GT(bad, 0);
  EXPECT_TRUE(c10::cuda::health().ok());
  EXPECT_EQ(at::cuda::CUDACachingAllocator::getDeviceStats(0).reserved_bytes[0].current, 0);
  EXPECT_LE(cudnn_handles.calls(), kThreads);
  EXPECT_LT(last.heap_bytes - warm.heap_bytes, 16 << 20);
  // The launch registry may still add a slab when more requests than ever are in flight.
  EXPECT_LE(last.device_allocations, warm.device_allocations + 1);
  EXPECT_LE(last.pinned_allocations, warm.pinned_allocations + 1);
}

}  // namespace
}  // namespace sconce_test
