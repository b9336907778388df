#include <c10/cuda/internal/failure/LaunchDebugging.h>

#include <c10/cuda/CUDAGraphsC10Utils.h>
#include <c10/cuda/DriverAPI.h>
#include <c10/cuda/detail/CUDAFailureHooks.h>
#include <c10/cuda/internal/failure/Slot.h>

#include <execinfo.h>
#include <fmt/format.h>

#include <cstdlib>

namespace c10::cuda::inline sconce::detail {

void keep_stack_trace(Lane& lane, uint64_t id, Slot* slot) {
  void* frames[48];
  const int depth = backtrace(frames, std::size(frames));
  const std::unique_ptr<char*, void (*)(void*)> symbols(backtrace_symbols(frames, depth),
                                                        std::free);
  std::string trace;
  for (int i = 1; symbols != nullptr && i < depth; ++i) {
    trace += fmt::format("    #{} {}\n", i, symbols.get()[i]);
  }
  if (slot != nullptr) slot->stack_trace = trace;
  lane.set_stack_trace(id, std::move(trace));
}

void wait_and_check(Lane& lane, Slot* slot) {
  const RelaxedCaptureMode relaxed;
  const StreamWait wait(lane.stream());
  C10_CUDA_DRIVER_CHECK(driver().cuStreamSynchronize(lane.stream()),
                        "right after a launch, because SCONCE_LAUNCH_BLOCKING is set");
  wait.finished();
  if (slot != nullptr && slot->has_failed()) std::rethrow_exception(slot->ticket().deliver());
}

}  // namespace c10::cuda::inline sconce::detail
