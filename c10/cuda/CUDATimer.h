#pragma once

#include <c10/cuda/CUDAEvent.h>
#include <c10/cuda/CUDAStream.h>

namespace c10::cuda::inline sconce {

// Times the work that is queued on a stream from its construction on.
class CUDATimer {
 public:
  explicit CUDATimer(CUDAStream stream = getCurrentCUDAStream()) : stream_(stream) {
    start_.record(stream_);
  }

  // Waits for the work queued so far. May be called again for a later reading.
  float elapsed_ms() {
    end_.record(stream_);
    end_.synchronize();
    return start_.elapsed_time(end_);
  }

 private:
  CUDAStream stream_;
  CUDAEvent start_{cudaEventDefault};
  CUDAEvent end_{cudaEventDefault};
};

// The GPU's milliseconds for the work that `scope` queues on the stream.
template <class Scope>
float time_ms(Scope&& scope, CUDAStream stream = getCurrentCUDAStream()) {
  CUDATimer timer(stream);
  scope();
  return timer.elapsed_ms();
}

}  // namespace c10::cuda::inline sconce
