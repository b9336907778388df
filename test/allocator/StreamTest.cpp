// Devices, streams, guards and events.

#include <c10/cuda/CUDAEvent.h>
#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/CUDATry.h>

#include <support/FakeDriver.h>
#include <support/Gpu.h>
#include <support/Thrown.h>

#include <cstring>
#include <thread>
#include <unordered_set>

namespace sconce_test {
namespace {

using namespace c10::cuda;

TEST(Device, GuardsRestoreWithoutCreatingAContext) {
  SCONCE_ON_FAKE_DRIVER(.devices = 3);
  {
    CUDAGuard guard(2);
    EXPECT_EQ(current_device(), 2);
    guard.set_index(1);
    EXPECT_EQ(guard.current_device(), c10::Device(c10::kCUDA, 1));
    EXPECT_EQ(guard.original_device(), c10::Device(c10::kCUDA, 0));
  }
  EXPECT_EQ(current_device(), 0);
  EXPECT_FALSE(hasPrimaryContext(0));
  EXPECT_TRUE(hasPrimaryContext(2));

  OptionalCUDAGuard optional;
  EXPECT_FALSE(optional.current_device());
  optional.set_index(2);
  EXPECT_EQ(current_device(), 2);
  optional.reset();
  EXPECT_EQ(current_device(), 0);
}

TEST(Device, FollowsTheOneThatOtherCodeMadeCurrent) {
  SCONCE_ON_FAKE_DRIVER(.devices = 3);
  cuda_try<&DriverAPI::cuCtxSetCurrent>(cuda_try<&DriverAPI::cuDevicePrimaryCtxRetain>(1));
  EXPECT_EQ(getCurrentCUDAStream().device_index(), 1);
  static_cast<void>(CUDAGuard(2));
  EXPECT_EQ(current_device(), 1);
}

TEST(Device, OneThatDoesNotExistIsNamed) {
  SCONCE_ON_FAKE_DRIVER();
  EXPECT_TRUE(mentions(thrown<c10::CUDAError>([] { set_device(99); }).what(), {"cuda:99"}));
  EXPECT_THROW(getCurrentCUDAStream(-2), c10::CUDAError);
  EXPECT_THROW(CUDAGuard(c10::Device(c10::kCPU)), c10::Error);
}

TEST(Device, PropertiesAreTheRuntimes) {
  SCONCE_NEEDS_GPU();
  const cudaDeviceProp want = cuda_try<cudaGetDeviceProperties>(0);
  const auto* ours = reinterpret_cast<const char*>(&device_properties(0));
  const auto* theirs = reinterpret_cast<const char*>(&want);
  for (size_t at = offsetof(cudaDeviceProp, totalGlobalMem);
       at < offsetof(cudaDeviceProp, reserved); at += sizeof(int)) {
    EXPECT_EQ(std::memcmp(ours + at, theirs + at, sizeof(int)), 0) << "at byte " << at;
  }
}

TEST(Stream, CurrentIsPerThreadAndPerDevice) {
  SCONCE_ON_FAKE_DRIVER(.devices = 2);
  const CUDAStream far = getStreamFromPool(false, 1);
  const CUDAStream near = getStreamFromPool(false, 0);
  {
    CUDAStreamGuard guard(far);
    EXPECT_EQ(getCurrentCUDAStream(), far);
    EXPECT_EQ(getCurrentCUDAStream(0), getDefaultCUDAStream(0));
    std::thread([] { EXPECT_EQ(getCurrentCUDAStream(1).stream(), nullptr); }).join();
    guard.reset_stream(near);
    EXPECT_EQ(getCurrentCUDAStream(), near);
    EXPECT_EQ(getCurrentCUDAStream(1), getDefaultCUDAStream(1));
  }
  EXPECT_EQ(getCurrentCUDAStream(), getDefaultCUDAStream(0));
}

TEST(Stream, PoolsGoRoundAndHandlesKeepTheirIdentity) {
  SCONCE_ON_FAKE_DRIVER();
  std::unordered_set<CUDAStream> streams;
  for (int i = 0; i < 100; ++i) streams.insert(getStreamFromPool());
  EXPECT_EQ(streams.size(), 32);
  const CUDAStream urgent = getStreamFromPool(true);
  EXPECT_EQ(urgent.priority(), std::get<1>(CUDAStream::priority_range()));
  EXPECT_EQ(CUDAStream(urgent.unwrap()), urgent);
  EXPECT_EQ(getStreamFromExternal(urgent.stream(), 0), urgent);
  EXPECT_EQ(getStreamFromExternal(cudaStreamLegacy, 0), getDefaultCUDAStream());
  EXPECT_THROW(getStreamFromExternal(cudaStreamPerThread, 0), c10::Error);
  EXPECT_THROW(CUDAStream(c10::Stream(c10::Stream::UNSAFE, urgent.device(), 999)), c10::Error);
}

TEST(Event, IsCreatedLateAndDestroyedOnce) {
  SCONCE_ON_FAKE_DRIVER(.devices = 2);
  const CUDAStream stream = getStreamFromPool();
  {
    CUDAEvent event;
    EXPECT_TRUE(event.query());
    EXPECT_FALSE(event.isCreated());
    fake_driver::keep_busy(stream);
    event.record(stream);
    EXPECT_THROW(event.record(getDefaultCUDAStream(1)), c10::Error);
    const CUDAEvent moved = std::move(event);
    EXPECT_FALSE(moved.query() || stream.query());
    moved.synchronize();
    EXPECT_TRUE(moved.query() && stream.query());
    EXPECT_THROW(moved.elapsed_time(moved), c10::ValueError);
  }
  EXPECT_EQ(fake_driver::counts().events, 0);
}

}  // namespace
}  // namespace sconce_test
