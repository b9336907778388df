#include <overhead/Workloads.h>

#include <ATen/ATen.h>
#include <c10/cuda/CUDAStream.h>

namespace bench {
namespace {

template <class Call>
Workload repeated(const Call& call) {
  return [call](int64_t count) {
    for (int64_t i = 0; i < count; ++i) call();
  };
}

at::Tensor random_halves(at::IntArrayRef sizes) {
  return at::randn(sizes, at::device(at::kCUDA).dtype(at::kHalf));
}

}  // namespace

#ifdef SCONCE_UNCHECKED
Workload unchecked_workload(std::string_view op, bool large, CUstream_st* stream) {
#else
Workload checked_workload(std::string_view op, bool large, CUstream_st* stream) {
#endif
  c10::cuda::setCurrentCUDAStream(c10::cuda::getStreamFromExternal(stream, 0));
  if (op == "conv") {
    const auto format = at::MemoryFormat::ChannelsLast;
    const int64_t side = large ? 56 : 8;
    const at::Tensor image = random_halves({large ? 64 : 1, 64, side, side}).contiguous(format);
    const at::Tensor filters = random_halves({64, 64, 3, 3}).contiguous(format);
    return repeated([=] { at::conv2d(image, filters, {}, 1, 1); });
  }
  const int64_t side = op == "gemm" ? (large ? 2048 : 64) : (large ? 8192 : 32);
  const at::Tensor a = random_halves({side, side});
  if (op == "gather") {
    const at::Tensor rows = at::randint(side, {side}, at::device(at::kCUDA).dtype(at::kLong));
    return repeated([=] { a.index_select(0, rows); });
  }
  const at::Tensor b = random_halves({side, side});
  if (op == "gemm") {
    // A small product of halves would not reach cuBLASLt.
    const at::ScalarType dtype = large ? at::kHalf : at::kFloat;
    return repeated([x = a.to(dtype), y = b.to(dtype)] { x.mm(y); });
  }
  return repeated([=] { a + b; });
}

}  // namespace bench
