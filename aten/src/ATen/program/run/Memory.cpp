#include <ATen/program/run/Memory.h>

#if SCONCE_WITH_CUDA
#include <c10/cuda/CUDAGraphsC10Utils.h>
#include <c10/cuda/DriverAPI.h>
#endif

namespace at::inline sconce::program {

Memory::Turn::Turn(Memory& memory)
    : memory_(memory),
      lock_(memory.mutex_),
      is_ordered_(memory.has_state_ && memory.device_.is_cuda()) {
#if SCONCE_WITH_CUDA
  // The replays of a graph are ordered by whoever captured it.
  is_ordered_ = is_ordered_ &&
                c10::cuda::currentStreamCaptureStatusMayInitCtx() == c10::cuda::CaptureStatus::None;
  if (is_ordered_) memory.last_turn_.block(c10::cuda::getCurrentCUDAStream(memory.device_.index()));
#endif
}

Memory::Turn::~Turn() {
#if SCONCE_WITH_CUDA
  try {
    if (is_ordered_)
      memory_.last_turn_.record(c10::cuda::getCurrentCUDAStream(memory_.device_.index()));
  } catch (const c10::Error&) {  // NOLINT(bugprone-empty-catch): the context is lost, and every
                                 // call says so
  }
#endif
}

void Memory::Turn::replace(Weights weights) {
#if SCONCE_WITH_CUDA
  // Not synchronize(), which would throw an unrelated request's failure here.
  if (memory_.device_.is_cuda()) {
    const c10::cuda::detail::RelaxedCaptureMode relaxed;
    C10_CUDA_DRIVER_CHECK(c10::cuda::driver().cuStreamSynchronize(
        c10::cuda::getCurrentCUDAStream(memory_.device_.index())));
  }
#endif
  memory_.has_state_ = !weights.state_names().empty();
  memory_.weights_ = std::make_shared<Weights>(std::move(weights));
}

void Memory::Turn::use_on_stream([[maybe_unused]] ArrayRef<Tensor> tensors,
                                 [[maybe_unused]] std::vector<Stream>& seen) const {
#if SCONCE_WITH_CUDA
  if (!memory_.device_.is_cuda()) return;
  const Stream stream = c10::cuda::getCurrentCUDAStream(memory_.device_.index());
  if (std::ranges::find(seen, stream) != seen.end()) return;
  for (const Tensor& tensor : tensors) {
    if (tensor.is_cuda()) tensor.record_stream(stream);
  }
  seen.push_back(stream);
#endif
}

}  // namespace at::inline sconce::program
