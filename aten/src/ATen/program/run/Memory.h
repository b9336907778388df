#pragma once

#include <ATen/program/run/Weights.h>

#include <mutex>

#if SCONCE_WITH_CUDA
#include <c10/cuda/CUDAEvent.h>
#endif

namespace at::inline sconce::program {

/// The weights and state that some programs share.
class Memory {
 public:
  explicit Memory(Device device) : device_(device) {}

  /// Held through a load, during which calls go on with the weights that were there.
  std::mutex loading;

  /// The right to use the state, both on the host and in the order of the streams.
  class Turn {
   public:
    explicit Turn(Memory& memory);
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn();

    /// A snapshot, which changes only by being replaced.
    const std::shared_ptr<const Weights>& weights() const { return memory_.weights_; }
    /// Waits until their contents are there for every stream.
    void replace(Weights weights);
    /// Keeps the memory of all these from being reused while the current stream may read it.
    void use_on_stream(ArrayRef<Tensor> tensors, std::vector<Stream>& seen) const;

   private:
    Memory& memory_;
    std::scoped_lock<std::mutex> lock_;
    bool is_ordered_;
  };

 private:
  Device device_;
  std::mutex mutex_;
  std::shared_ptr<const Weights> weights_ = std::make_shared<Weights>();
  bool has_state_ = false;
#if SCONCE_WITH_CUDA
  c10::cuda::CUDAEvent last_turn_;
#endif
};

}  // namespace at::inline sconce::program
