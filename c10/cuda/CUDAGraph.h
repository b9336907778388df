#pragma once

// Records GPU work once and replays it with one launch. See docs/graphs.md.

#include <c10/cuda/CUDAGraphsC10Utils.h>
#include <c10/util/CallSite.h>

#include <functional>
#include <memory>

namespace c10::cuda::inline sconce {

// A new private memory pool, for graphs that are never replayed at the same time to share.
C10_API MempoolId_t graph_pool_handle();

class C10_API CUDAGraph {
 public:
  CUDAGraph();
  CUDAGraph(CUDAGraph&& other) noexcept;
  CUDAGraph& operator=(CUDAGraph&& other) noexcept;
  // Abandons a capture that is still under way.
  ~CUDAGraph();

  // Captures the current stream, which must not be the default one. Without a pool, the graph gets
  // one of its own. Meanwhile other threads' work on that stream is refused.
  void capture_begin(MempoolId_t pool = {0, 0},
                     cudaStreamCaptureMode mode = cudaStreamCaptureModeGlobal);
  // Call it on the thread that began. If it throws, the graph is left empty.
  void capture_end();

  // Captures what `body` does, on a stream of its own unless the current one is external. Other
  // threads may go on using CUDA. If `body` throws, the graph is left empty.
  void capture(const std::function<void()>& body, MempoolId_t pool = {0, 0});

  // As capture(), but with no capture of the driver's, so another thread may call
  // cudaDeviceSynchronize(). `body` may only call Sconce's ops, on the current stream. One that
  // needs a vendor's library, or a copy to or from the host, throws NotImplementedError.
  void assemble(const std::function<void()>& body, MempoolId_t pool = {0, 0});

  // Launches on the current stream. A failed assertion goes to the current owner and follows the
  // graph's outputs.
  void replay(CallSite site = {});

  // Frees the graph and its hold on the pool, or abandons the capture.
  void reset() noexcept;

  MempoolId_t pool() const;

  // Does nothing: a capture finds the generators that it draws from.
  template <class Generator>
  void register_generator_state(const Generator& /*generator*/) {}

 private:
  struct State;

  void check_can_begin() const;
  void begin(MempoolId_t pool, cudaStreamCaptureMode mode, cudaStream_t displaced);

  std::unique_ptr<State> state_;
};

}  // namespace c10::cuda::inline sconce
