#include <ATen/cuda/CUDAGraph.h>
#include <ATen/cuda/CuFile.h>
#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/FaultInjection.h>

#include <support/FakeDriver.h>
#include <support/Gpu.h>
#include <support/TempFolder.h>

#include <cerrno>
#include <cstring>
#include <thread>

#include "../Checkpoints.h"

namespace sconce_test {
namespace {

using namespace at::io;
using c10::cuda::driver;
using c10::cuda::InjectedFault;
using c10::cuda::ReplacedEntry;

struct SavedFile {
  explicit SavedFile(TensorMap contents = small_tensors()) : tensors(std::move(contents)) {
    save_safetensors(path, tensors);
  }
  static TensorMap small_tensors() {
    return {{"a", at::randn({1000})}, {"b", at::arange(7)}, {"c", at::empty({0})}};
  }
  TensorMap load(Route route) const { return load_safetensors(path, at::kCUDA, {.route = route}); }

  TempFolder folder;
  std::string path = folder / "model.safetensors";
  TensorMap tensors;
};

TEST(GpuLoad, EveryRouteDeliversTheData) {
  SCONCE_NEEDS_GPU();
  const c10::cuda::CUDAStreamGuard guard(c10::cuda::getStreamFromPool());
  TensorMap tensors = large_tensors();
  tensors.merge(assorted_tensors());
  const SavedFile file(tensors);
  for (const Route route :
       {Route::Automatic, Route::PinnedBuffers, Route::CuFileStreamOrdered, Route::CuFile}) {
    // Spoilt afterwards, since the next load gets the same blocks.
    const TensorMap loaded = file.load(route);
    expect_same(loaded, tensors);
    EXPECT_TRUE(loaded.at("a").is_cuda());
    for (const auto& [name, tensor] : loaded) tensor.zero_();
  }
  RecordProperty("cufile_fallback_reason", cufile_fallback_reason());

  save_safetensors(file.path, file.load(Route::Automatic));
  expect_same(load_safetensors(file.path), tensors);
}

TEST(GpuLoad, SparesAnotherThreadsCapture) {
  SCONCE_ON_FAKE_DRIVER();
  const SavedFile file;
  const c10::cuda::CUDAStreamGuard guard(c10::cuda::getStreamFromPool());
  TensorMap loaded;
  at::cuda::CUDAGraph graph;
  graph.capture_begin();
  std::thread([&] { EXPECT_NO_THROW(loaded = file.load(Route::PinnedBuffers)); }).join();
  graph.capture_end();
  expect_same(loaded, file.tensors);
}

TEST(GpuLoad, SaysWhenThereIsNoGpu) {
  SCONCE_IN_CHILD_PROCESS("CUDA_VISIBLE_DEVICES=");
  const SavedFile file;
  EXPECT_TRUE(fails_with([&] { file.load(Route::Automatic); }, {"CUDA", file.path}));
}

TEST(GpuLoad, AFewPinnedBuffersServeAFileOfAnySize) {
  SCONCE_ON_FAKE_DRIVER();
  const SavedFile file(large_tensors());
  int64_t pinned_bytes = 0;
  const ReplacedEntry count(driver().cuMemHostAlloc, [&](void** data, size_t size, unsigned flags) {
    pinned_bytes += size;
    return driver().cuMemHostAlloc.call_library(data, size, flags);
  });
  int64_t left = -1;
  const TensorMap loaded = load_safetensors(
      file.path, at::kCUDA, {.progress = [&](int64_t done, int64_t all) { left = all - done; }});
  EXPECT_EQ(left, 0);
  EXPECT_LT(pinned_bytes, 66 << 20);
  EXPECT_NE(cufile_fallback_reason().find("under 1 GiB"), std::string::npos);
  expect_same(loaded, file.tensors);
}

TEST(GpuLoad, WaitsForItsCopiesBeforeItThrows) {
  SCONCE_ON_FAKE_DRIVER();
  const SavedFile file;
  const InjectedFault fault(driver().cuMemcpyHtoDAsync, CUDA_ERROR_INVALID_VALUE, {.skip = 1});
  const int64_t waits = fake_driver::counts().synchronizations;
  EXPECT_THROW(file.load(Route::PinnedBuffers), c10::CUDAError);
  EXPECT_GT(fake_driver::counts().synchronizations, waits);
}

#if SCONCE_WITH_CUFILE

using at::cuda::cufile;

/// A cuFile that accepts the file and reads it into the fake driver's memory. Queued reads happen
/// only when the stream is waited for.
struct FakeCuFile {
  explicit FakeCuFile(const std::string& path)
      : contents(std::istreambuf_iterator<char>(std::ifstream(path, std::ios::binary).rdbuf()),
                 {}) {}

  ssize_t read(void* base, size_t size, off_t file_offset, off_t buffer_offset) const {
    if (result) return *result;
    size = std::min(size, longest_read);
    std::memcpy(static_cast<char*>(base) + buffer_offset, &contents.at(file_offset), size);
    return static_cast<ssize_t>(size);
  }

  std::string contents;
  size_t longest_read = SIZE_MAX;
  std::optional<ssize_t> result;
  int handles = 0;
  std::vector<std::function<void()>> queue;

  ReplacedEntry<decltype(cuFileHandleRegister)> on_register{
      cufile().cuFileHandleRegister, [this](CUfileHandle_t* handle, CUfileDescr_t*) {
        ++handles;
        *handle = this;
        return CUfileError_t{};
      }};
  ReplacedEntry<decltype(cuFileHandleDeregister)> on_deregister{
      cufile().cuFileHandleDeregister, [this](CUfileHandle_t) { --handles; }};
  ReplacedEntry<decltype(cuFileRead)> on_read{cufile().cuFileRead,
                                              [this](CUfileHandle_t, auto... range) {
                                                errno = EIO;
                                                return read(range...);
                                              }};
  ReplacedEntry<decltype(cuFileReadAsync)> on_read_async{
      cufile().cuFileReadAsync, [this](CUfileHandle_t, void* base, size_t* size, off_t* file_offset,
                                       off_t* buffer_offset, ssize_t* count, CUstream) {
        queue.emplace_back([=, this] { *count = read(base, *size, *file_offset, *buffer_offset); });
        return CUfileError_t{};
      }};
  ReplacedEntry<decltype(cuStreamSynchronize)> on_wait{
      driver().cuStreamSynchronize, [this](CUstream stream) {
        for (const auto& queued : std::exchange(queue, {})) queued();
        return driver().cuStreamSynchronize.call_library(stream);
      }};
};

TEST(CuFileLoad, ReadsThroughCuFileWhereItAccepts) {
  SCONCE_ON_FAKE_DRIVER();
  const SavedFile file;
  FakeCuFile fake(file.path);
  const InjectedFault no_staging(driver().cuMemcpyHtoDAsync, CUDA_ERROR_INVALID_VALUE);
  const TensorMap queued = file.load(Route::CuFileStreamOrdered);
  expect_same(queued, file.tensors);
  fake.longest_read = 333;
  expect_same(file.load(Route::CuFile), file.tensors);
  EXPECT_EQ(cufile_fallback_reason(), "");
  EXPECT_EQ(fake.handles, 0);
}

TEST(CuFileLoad, FallsBackAndKeepsTheReason) {
  SCONCE_ON_FAKE_DRIVER();
  const SavedFile file;
  const InjectedFault refusal(cufile().cuFileHandleRegister,
                              CUfileError_t{CU_FILE_HANDLE_NOT_REGISTERED, CUDA_SUCCESS});
  expect_same(file.load(Route::CuFile), file.tensors);
  EXPECT_NE(cufile_fallback_reason().find("5027"), std::string::npos) << cufile_fallback_reason();
}

TEST(CuFileLoad, AFailedOrShortReadNeverPassesAsWhole) {
  SCONCE_ON_FAKE_DRIVER();
  const SavedFile file;
  FakeCuFile fake(file.path);
  const auto fails = [&](Route route, const std::string& phrase) {
    return fails_with([&] { file.load(route); }, {file.path, phrase});
  };
  fake.longest_read = 333;
  EXPECT_TRUE(fails(Route::CuFileStreamOrdered, "333"));
  fake.result = 0;
  EXPECT_TRUE(fails(Route::CuFile, "cuFileRead"));
  fake.result = -1;
  EXPECT_TRUE(fails(Route::CuFile, "Input/output error"));
  fake.result = -CU_FILE_INTERNAL_ERROR;
  EXPECT_TRUE(fails(Route::CuFile, "CU_FILE_INTERNAL_ERROR"));
  EXPECT_TRUE(fails(Route::CuFileStreamOrdered, "CU_FILE_INTERNAL_ERROR"));

  const InjectedFault second(cufile().cuFileReadAsync,
                             CUfileError_t{CU_FILE_INVALID_VALUE, CUDA_SUCCESS}, {.skip = 1});
  EXPECT_TRUE(fails(Route::CuFileStreamOrdered, "CU_FILE_INVALID_VALUE"));
  EXPECT_TRUE(fake.queue.empty());
  EXPECT_EQ(fake.handles, 0);
}

#endif

}  // namespace
}  // namespace sconce_test
