// Library handles. A thread borrows one per device and returns it when it ends, so there are never
// more than there have been threads at once. None is destroyed: that is unsafe while a process
// exits.

#include <ATen/Context.h>
#include <ATen/cuda/CuBLAS.h>
#include <ATen/cuda/CuDNN.h>
#include <c10/cuda/CUDAGraphsC10Utils.h>
#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/CUDATry.h>

#include <pthread.h>

#include <array>
#include <atomic>
#include <mutex>
#include <vector>

namespace at::cuda::inline sconce {
namespace {

template <class T>
using PerDevice = std::array<T, C10_COMPILE_TIME_MAX_GPUS>;

// With this little free, no library can set itself up.
constexpr size_t kStarvedBytes = size_t{64} << 20;

bool device_is_starved() {
  size_t free = 0;
  size_t total = 0;
  const CUresult status = driver().cuMemGetInfo(&free, &total);
  return status == CUDA_ERROR_OUT_OF_MEMORY || (status == CUDA_SUCCESS && free < kStarvedBytes);
}

// A library that lacks memory for a handle may say only "not initialised" or "internal error".
template <class Handle, class Status>
Handle create_handle(const Entry<Status(Handle*)>& create, const char* name) {
  const c10::cuda::detail::RelaxedCaptureMode relaxed;
  Handle handle = nullptr;
  if (C10_CUDA_ERROR_HANDLED(create(&handle)) == Status{}) return handle;
  c10::cuda::detail::release_cached_memory();
  const Status status = create(&handle);
  if (status == Status{}) return handle;
  Diagnosis diagnosis = StatusTraits<Status>::diagnose(status);
  if (device_is_starved()) {
    diagnosis.kind = StatusKind::OutOfMemory;
    diagnosis.text = "out of memory";
    diagnosis.remedy = "Free tensors or use a smaller batch.";
  }
  c10::cuda::detail::raise(std::move(diagnosis), {name, __FILE__, __func__, __LINE__},
                           "asked for a handle");
}

template <class Handle>
class HandlePool {
 public:
  template <class Create>
  static Handle of_this_thread(DeviceIndex device, Create create) {
    Handle& handle = borrowed[device];
    if (C10_UNLIKELY(handle == nullptr)) {
      handle = instance().take_idle(device);
      if (handle == nullptr) handle = create();
      pthread_setspecific(instance().exit_key_, &instance());
    }
    return handle;
  }

 private:
  // A key's destructor runs after those of thread_local objects, which may still call ops.
  HandlePool() {
    TORCH_CHECK(pthread_key_create(&exit_key_, return_borrowed) == 0, "out of thread-local keys");
  }

  static HandlePool& instance() {
    static auto& pool = *new HandlePool;
    return pool;
  }

  Handle take_idle(DeviceIndex device) {
    const std::lock_guard lock(mutex_);
    if (idle_[device].empty()) return nullptr;
    Handle handle = idle_[device].back();
    idle_[device].pop_back();
    return handle;
  }

  static void return_borrowed(void* /*pool*/) {
    const std::lock_guard lock(instance().mutex_);
    for (size_t device = 0; device < borrowed.size(); ++device) {
      if (Handle handle = std::exchange(borrowed[device], nullptr)) {
        instance().idle_[device].push_back(handle);
      }
    }
  }

  static inline thread_local PerDevice<Handle> borrowed{};

  pthread_key_t exit_key_{};
  std::mutex mutex_;
  PerDevice<std::vector<Handle>> idle_;
};

}  // namespace

cublasLtHandle_t getCurrentCUDABlasLtHandle() {
  static constinit PerDevice<std::atomic<cublasLtHandle_t>> handles{};
  static constinit std::mutex mutex;
  const DeviceIndex device = current_device();
  if (cublasLtHandle_t handle = handles[device].load(std::memory_order_acquire)) return handle;
  const CUDAGuard guard(device);
  const std::lock_guard lock(mutex);
  if (handles[device].load() == nullptr) {
    handles[device].store(create_handle(cublaslt().cublasLtCreate, "cublasLtCreate"));
  }
  return handles[device].load();
}

cublasHandle_t getCurrentCUDABlasHandle() {
  const CUDAStream stream = getCurrentCUDAStream();
  set_device(stream.device_index());
  cublasHandle_t handle = HandlePool<cublasHandle_t>::of_this_thread(
      stream.device_index(), [] { return create_handle(cublas().cublasCreate, "cublasCreate"); });
  // The last user may have changed any of these.
  TORCH_CUDABLAS_CHECK(cublas().cublasSetStream(handle, stream));
  TORCH_CUDABLAS_CHECK(cublas().cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_HOST));
  TORCH_CUDABLAS_CHECK(cublas().cublasSetMathMode(handle, globalContext().allowTF32CuBLAS()
                                                              ? CUBLAS_TF32_TENSOR_OP_MATH
                                                              : CUBLAS_DEFAULT_MATH));
  return handle;
}

cudnnHandle_t getCurrentCuDNNHandle() {
  const CUDAStream stream = getCurrentCUDAStream();
  cudnnHandle_t handle = HandlePool<cudnnHandle_t>::of_this_thread(stream.device_index(), [&] {
    set_device(stream.device_index());
    return create_handle(cudnn().cudnnCreate, "cudnnCreate");
  });
  AT_CUDNN_CHECK(cudnn().cudnnSetStream(handle, stream));
  return handle;
}

}  // namespace at::cuda::inline sconce
