// What waits for the device, or frees to the driver, while a graph is being captured.

#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAGraph.h>
#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/FaultInjection.h>
#include <c10/cuda/PinnedAllocator.h>
#include <c10/cuda/internal/device/WaitGate.h>

#include <support/FakeDriver.h>
#include <support/Gpu.h>
#include <support/Throws.h>

#include <future>
#include <thread>

namespace sconce_test {
namespace {

using namespace c10::cuda;
using namespace std::chrono_literals;

constexpr size_t kMostOfTheLimit = size_t{600} << 20;

c10::DataPtr device_memory(size_t bytes) { return CUDACachingAllocator::get()->allocate(bytes); }
int64_t reserved() { return CUDACachingAllocator::getDeviceStats(0).reserved_bytes[0].current; }

class DuringACapture : public testing::TestWithParam<bool> {
 protected:
  void SetUp() override {
    if (GetParam()) SCONCE_NEEDS_GPU();
    if (!is_child_process()) return;
    if (!GetParam()) fake_driver::install();
    const auto total = static_cast<double>(device_properties().totalGlobalMem);
    CUDACachingAllocator::setMemoryFraction((1 << 30) / total, 0);
  }

  // Runs `body` in the middle of a capture, and expects the graph to work.
  static void capture_around(const std::function<void()>& body) {
    const CUDAStreamGuard guard(getStreamFromPool());
    const CUDAStream stream = getCurrentCUDAStream();
    const c10::DataPtr word = device_memory(4);
    CUDAGraph graph;
    graph.capture_begin();
    body();
    C10_CUDA_DRIVER_CHECK(driver().cuMemsetD32Async(device_address(word.get()), 7, 1, stream));
    graph.capture_end();
    graph.replay();
    const CUDAStreamCaptureModeGuard spares_other_captures(cudaStreamCaptureModeRelaxed);
    int value = 0;
    C10_CUDA_DRIVER_CHECK(
        driver().cuMemcpyDtoHAsync(&value, device_address(word.get()), 4, stream));
    stream.synchronize();
    EXPECT_EQ(value, 7);
  }

  static void meanwhile(const std::function<void()>& action) {
    capture_around([&] { std::async(std::launch::async, action).get(); });
  }
};

INSTANTIATE_TEST_SUITE_P(, DuringACapture, testing::Bool(),
                         [](const auto& test) { return test.param ? "Real" : "Fake"; });

TEST_P(DuringACapture, AnotherThreadsSynchronizeWaits) {
  SCONCE_IN_CHILD_PROCESS();
  std::future<void> done;
  capture_around([&] {
    done = std::async(std::launch::async, device_synchronize);
    EXPECT_EQ(done.wait_for(200ms), std::future_status::timeout);
  });
  done.get();
}

TEST_P(DuringACapture, AnAllocationThatNeedsTheCacheEmptiedIsServed) {
  SCONCE_IN_CHILD_PROCESS();
  device_memory(kMostOfTheLimit);
  meanwhile([] {
    const CUDAStream side = getStreamFromPool();
    CUDACachingAllocator::recordStream(device_memory(kMostOfTheLimit + (100 << 20)), side);
    EXPECT_TRUE(device_memory(kMostOfTheLimit + (200 << 20)));
  });
}

TEST_P(DuringACapture, EitherCacheCanBeEmptied) {
  SCONCE_IN_CHILD_PROCESS();
  device_memory(kMostOfTheLimit);
  const void* const pinned = PinnedAllocator::get()->allocate(8 << 20).get();
  meanwhile([&] {
    CUDACachingAllocator::emptyCache();
    EXPECT_LT(reserved(), kMostOfTheLimit);
    PinnedAllocator::emptyCache();
    EXPECT_FALSE(PinnedAllocator::is_pinned(static_cast<const char*>(pinned) + (4 << 20)));
  });
}

TEST_P(DuringACapture, MemoryIsNotFreedUnderQueuedWork) {
  SCONCE_IN_CHILD_PROCESS();
  meanwhile([] {
    const CUDAStreamGuard guard(getStreamFromPool());
    const CUdeviceptr freed = device_address(device_memory(kMostOfTheLimit).get());
    for (int i = 0; i < (GetParam() ? 300 : 1); ++i) {
      C10_CUDA_DRIVER_CHECK(driver().cuMemsetD8Async(freed, 1, GetParam() ? kMostOfTheLimit : 1,
                                                     guard.current_stream()));
    }
    if (!GetParam()) fake_driver::keep_busy(guard.current_stream());
    CUDACachingAllocator::emptyCache();
    const detail::RelaxedCaptureMode relaxed;
    EXPECT_TRUE(guard.current_stream().query());
  });
}

TEST_P(DuringACapture, ARetryAfterRunningOutFindsRoom) {
  SCONCE_IN_CHILD_PROCESS();
  device_memory(kMostOfTheLimit);
  meanwhile([] {
    const auto needs_room = [] {
      return reserved() < int64_t{kMostOfTheLimit} ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
    };
    EXPECT_EQ(C10_CUDA_RETRY_OOM(needs_room()), CUDA_SUCCESS);
  });
}

TEST_P(DuringACapture, ItsOwnThreadIsToldWhatItCannotDo) {
  SCONCE_IN_CHILD_PROCESS();
  device_memory(kMostOfTheLimit);
  capture_around([] {
    const char* const why = "this thread is capturing";
    EXPECT_ERROR(c10::CUDAError, device_synchronize(), "cannot wait for cuda:0", why);
    EXPECT_ERROR(c10::OutOfMemoryError, device_memory(kMostOfTheLimit), "emptyCache() before");
    std::thread([&, stream = getCurrentCUDAStream()] {
      const CUDAStreamGuard joined(stream);
      EXPECT_ERROR(c10::CUDAError, device_synchronize(), why);
    }).join();
  });
}

TEST_P(DuringACapture, ThatWaitsForItsWaiterNothingHangs) {
  SCONCE_IN_CHILD_PROCESS();
  detail::longest_wait_for_capture = 50ms;
  capture_around([] {
    std::thread([] { EXPECT_ERROR(c10::CUDAError, device_synchronize(), "does not end"); }).join();
  });
  EXPECT_NO_THROW(device_synchronize());
}

TEST_P(DuringACapture, ThatNeedsASecondOneAWaiterLetsItPass) {
  SCONCE_IN_CHILD_PROCESS();
  std::future<void> done;
  capture_around([&] {
    done = std::async(std::launch::async, device_synchronize);
    EXPECT_EQ(done.wait_for(100ms), std::future_status::timeout);
    std::thread([] { capture_around([] {}); }).join();
  });
  done.get();
}

TEST_P(DuringACapture, OrAWaitOnEveryThreadNeitherStarves) {
  SCONCE_IN_CHILD_PROCESS();
  std::vector<std::jthread> threads;
  for (int i = 0; i < 2; ++i) {
    threads.emplace_back([] {
      const CUDAStreamCaptureModeGuard spares_other_captures(cudaStreamCaptureModeRelaxed);
      for (int turn = 0; turn < 8; ++turn) capture_around([] { device_memory(1 << 20); });
    });
    threads.emplace_back([] {
      for (int turn = 0; turn < 100; ++turn) {
        device_synchronize();
        CUDACachingAllocator::emptyCache();
      }
    });
  }
}

TEST(WaitGate, ACaptureHoldsUpOnlyItsOwnDevice) {
  SCONCE_ON_FAKE_DRIVER(.devices = 2);
  // The fake does not tell its devices' streams apart.
  const ReplacedEntry harmless(driver().cuCtxSynchronize, [] { return CUDA_SUCCESS; });
  CUDAGraph().capture([] {
    const CUDAGuard other(1);
    EXPECT_NO_THROW(device_synchronize());
  });
}

}  // namespace
}  // namespace sconce_test
