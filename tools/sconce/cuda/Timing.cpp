#include <ATen/ATen.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAFunctions.h>
#include <c10/cuda/CUDATimer.h>

#include <sconce/Programs.h>

namespace sconce_command {

double time_on_gpu_ms(const std::function<void()>& call) {
  const int64_t cache_bytes = c10::cuda::device_properties().l2CacheSize;
  at::empty({4 * cache_bytes}, at::device(at::kCUDA).dtype(at::kByte)).fill_(1);
  return c10::cuda::time_ms(call);
}

// Not the tensors' peak, which leaves out the pool that graphs run in.
int64_t peak_gpu_bytes() {
  return c10::cuda::CUDACachingAllocator::getDeviceStats(c10::cuda::current_device())
      .reserved_bytes[0]
      .peak;
}

}  // namespace sconce_command
