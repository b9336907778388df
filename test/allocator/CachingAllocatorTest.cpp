#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/CUDATry.h>
#include <c10/cuda/FaultInjection.h>

#include <support/FakeDriver.h>
#include <support/Thrown.h>

#include <map>
#include <mutex>
#include <random>
#include <thread>

namespace sconce_test {
namespace {

using namespace c10::cuda;
using namespace c10::cuda::CUDACachingAllocator;
using c10::DataPtr;

constexpr size_t kMiB = 1 << 20;
constexpr c10::MempoolId_t kPool{0, 1};

DataPtr allocate(size_t bytes) { return get()->allocate(bytes); }
int64_t segments() { return fake_driver::counts().device_allocations; }

// A capture on a stream of its own, which allocates from kPool.
class Capture {
 public:
  explicit Capture(CUDAStream stream) : guard_(stream) {
    beginAllocateToPool(0, kPool,
                        [stream](cudaStream_t other) { return other == stream.stream(); });
    cuda_try<&DriverAPI::cuStreamBeginCapture>(stream, CU_STREAM_CAPTURE_MODE_GLOBAL);
  }
  ~Capture() {
    CUgraph graph = nullptr;
    EXPECT_EQ(driver().cuStreamEndCapture(guard_.current_stream(), &graph), CUDA_SUCCESS);
    if (graph != nullptr) driver().cuGraphDestroy(graph);
    endAllocateToPool(0, kPool);
  }

 private:
  CUDAStreamGuard guard_;
};

TEST(CachingAllocator, SplitsAndMerges) {
  SCONCE_ON_FAKE_DRIVER();
  void* const start = allocate(60 * kMiB).get();
  {
    std::array<DataPtr, 3> thirds{allocate(20 * kMiB), allocate(20 * kMiB), allocate(20 * kMiB)};
    EXPECT_EQ(thirds[1].get(), static_cast<char*>(start) + 20 * kMiB);
    thirds[0].clear();
    thirds[2].clear();
  }
  EXPECT_EQ(allocate(60 * kMiB).get(), start);
  EXPECT_EQ(segments(), 1);
  EXPECT_EQ(allocate(0).get(), nullptr);
}

TEST(CachingAllocator, TheWarmPathNeverCallsTheDriver) {
  SCONCE_ON_FAKE_DRIVER();
  allocate(100);
  const InjectedFault no_context(driver().cuCtxGetCurrent, CUDA_ERROR_UNKNOWN);
  const InjectedFault no_memory(driver().cuMemAlloc, CUDA_ERROR_UNKNOWN);
  EXPECT_TRUE(allocate(5000));
  EXPECT_EQ(no_context.calls() + no_memory.calls(), 0);
}

TEST(CachingAllocator, RandomBlocksFromManyThreadsNeverOverlap) {
  SCONCE_ON_FAKE_DRIVER(.memory_bytes = size_t{16} << 30);
  const std::array streams{getDefaultCUDAStream(), getStreamFromPool()};
  std::mutex mutex;
  std::map<char*, std::pair<size_t, DataPtr>> live;
  const auto churn = [&](unsigned seed) {
    std::mt19937 random(seed);
    for (int step = 0; step < 5000; ++step) {
      setCurrentCUDAStream(streams[random() % 2]);
      const size_t bytes = 1 + random() % (size_t{1} << (random() % 26));
      DataPtr memory = allocate(bytes);
      if (step % 16 == 0) recordStream(memory, streams[random() % 2]);
      if (step % 1000 == 0) emptyCache();
      char* const start = static_cast<char*>(memory.get());
      ASSERT_EQ(reinterpret_cast<uintptr_t>(start) % 512, 0);
      DataPtr victim;  // freed outside the lock
      const std::lock_guard lock(mutex);
      const auto next = live.lower_bound(start);
      ASSERT_TRUE(next == live.end() || start + bytes <= next->first);
      ASSERT_TRUE(next == live.begin() ||
                  std::prev(next)->first + std::prev(next)->second.first <= start);
      live.emplace(start, std::pair(bytes, std::move(memory)));
      if (live.size() > 100) {
        victim = std::move(live.extract(std::next(live.begin(), static_cast<long>(random() % 100)))
                               .mapped()
                               .second);
      }
    }
  };
  {
    const std::array<std::jthread, 3> threads{std::jthread(churn, 1), std::jthread(churn, 2),
                                              std::jthread(churn, 3)};
  }
  live.clear();
  emptyCache();
  EXPECT_EQ(segments(), 0);
  EXPECT_EQ(fake_driver::counts().events, 0);
  EXPECT_EQ(getDeviceStats(0).allocation[0].freed, 15000);
}

TEST(CachingAllocator, ABlockStaysWithItsStreamAndWaitsForOthersThatUseIt) {
  SCONCE_ON_FAKE_DRIVER();
  const CUDAStream other = getStreamFromPool();
  DataPtr memory = allocate(32 * kMiB);
  void* const address = memory.get();
  recordStream(memory, other);
  fake_driver::keep_busy(other);
  memory.clear();
  const DataPtr meanwhile = allocate(32 * kMiB);
  EXPECT_NE(meanwhile.get(), address);
  fake_driver::finish(other);
  EXPECT_EQ(allocate(32 * kMiB).get(), address);
  EXPECT_EQ(fake_driver::counts().synchronizations, 0);
  const CUDAStreamGuard guard(other);
  EXPECT_NE(allocate(32 * kMiB).get(), address);
}

TEST(CachingAllocator, EmptiesItselfBeforeItGivesUp) {
  SCONCE_ON_FAKE_DRIVER();
  allocate(600 * kMiB);
  const CUDAStreamGuard guard(getStreamFromPool());
  const DataPtr held = allocate(700 * kMiB);
  EXPECT_EQ(getDeviceStats(0).num_alloc_retries, 1);

  const auto error = thrown<c10::CUDAOutOfMemoryError>([] { allocate(400 * kMiB); });
  EXPECT_EQ(error.report().code, CUDA_ERROR_OUT_OF_MEMORY);
  EXPECT_TRUE(mentions(error.what(), {"asked for 400.00 MiB", "324.00 MiB free of 1.00 GiB",
                                      "700.00 MiB used", "0 bytes cached"}));
  EXPECT_THROW(allocate(SIZE_MAX), c10::OutOfMemoryError);
  EXPECT_EQ(getDeviceStats(0).num_ooms, 2);
  EXPECT_TRUE(allocate(300 * kMiB));
  setMemoryFraction(0.7, 0);
  EXPECT_THROW(allocate(310 * kMiB), c10::OutOfMemoryError);
}

TEST(CachingAllocator, EverLargerRequestsLeaveTheCacheBounded) {
  SCONCE_ON_FAKE_DRIVER(.memory_bytes = size_t{64} << 30);
  for (size_t mebibytes = 10; mebibytes <= 400; mebibytes += 2) allocate(mebibytes * kMiB);
  EXPECT_LT(getDeviceStats(0).reserved_bytes[0].peak, 2300 * kMiB);
}

TEST(CachingAllocator, KeepsStatistics) {
  SCONCE_ON_FAKE_DRIVER();
  const DataPtr kept = allocate(1);
  allocate(1000);
  DeviceStats stats = getDeviceStats(0);
  EXPECT_EQ(stats.allocated_bytes[0].current, 512);
  EXPECT_EQ(stats.allocated_bytes[0].peak, 1536);
  EXPECT_EQ(stats.allocated_bytes[0].freed, 1024);
  EXPECT_EQ(stats.allocation[0].peak, 2);
  EXPECT_EQ(stats.reserved_bytes[0].current, 2 * kMiB);
  for (const size_t bytes : {1000, 1000, 2000, 1000}) allocate(bytes);
  stats = getDeviceStats(0);
  EXPECT_EQ(stats.allocated_bytes[0].peak, 512 + 2048);
  EXPECT_EQ(stats.allocation[0].allocated, 6);
  allocate(1000);
  resetPeakStats(0);
  stats = getDeviceStats(0);
  EXPECT_EQ(stats.allocated_bytes[0].peak, 512);
}

TEST(CachingAllocator, APrivatePoolIsKeptUntilReleasedAndOutlivedByItsBlocks) {
  SCONCE_ON_FAKE_DRIVER();
  const CUDAStream stream = getStreamFromPool();
  allocate(64);
  void* scratch = nullptr;
  DataPtr result;
  {
    const Capture capture(stream);
    scratch = allocate(32 * kMiB).get();
    EXPECT_EQ(allocate(32 * kMiB).get(), scratch);
    result = allocate(64);
    EXPECT_THROW(allocate(2000 * kMiB), c10::OutOfMemoryError);
    recordStream(allocate(64), getDefaultCUDAStream());
    emptyCache();
  }
  const CUDAStreamGuard guard(stream);
  EXPECT_NE(allocate(32 * kMiB).get(), scratch);
  emptyCache();
  EXPECT_EQ(segments(), 2);
  releasePool(0, kPool);
  emptyCache();
  EXPECT_EQ(segments(), 1);
  result.clear();
  emptyCache();
  EXPECT_EQ(segments(), 0);
  EXPECT_THROW(releasePool(0, kPool), c10::Error);
}

TEST(CachingAllocator, WithoutCachingEachBlockIsExactTo16Bytes) {
  SCONCE_IN_CHILD_PROCESS("SCONCE_NO_MEMORY_CACHING=1");
  fake_driver::install();
  DataPtr exact = allocate(100);
  EXPECT_EQ(fake_driver::counts().device_bytes, 112);
  enable(true);
  exact.clear();
  EXPECT_EQ(segments(), 0);
}

TEST(CachingAllocator, RawPointersAreDeletedOnce) {
  SCONCE_ON_FAKE_DRIVER();
  void* pointer = raw_alloc(100);
  EXPECT_EQ(getDeviceStats(0).allocation[0].current, 1);
  raw_delete(pointer);
  EXPECT_EQ(getDeviceStats(0).allocation[0].current, 0);
  EXPECT_THROW(raw_delete(pointer), c10::Error);
}

}  // namespace
}  // namespace sconce_test
