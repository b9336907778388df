#pragma once

#include <ATen/cuda/jit/Kernel.h>
#include <c10/cuda/CUDAEvent.h>
#include <torch/csrc/distributed/c10d/ProcessGroupNCCL.hpp>
#include <torch/csrc/distributed/c10d/internal/Collective.h>
#include <torch/csrc/distributed/c10d/internal/nccl/Communicator.h>

namespace c10d::inline sconce::detail {

/// One rank of a group: it queues each collective inside a Handshake.
class NcclRank {
 public:
  NcclRank(c10::intrusive_ptr<Store> store, int rank, int size,
           const ProcessGroupNCCL::Options& options);

  void connect(c10::Device device);
  c10::intrusive_ptr<Work> run(const Collective& call);
  void note_skip(int peer) noexcept;
  void abort();
  void shut_down();

 private:
  c10::Device ready_on(std::optional<c10::Device> device, std::chrono::milliseconds timeout);
  void enqueue(const Collective& call, at::math::Handshake handshake);
  at::Tensor enqueue_as_op(const Collective& call, const at::math::Progress::Call& signed_call);

  const Meeting meeting_;
  const int rank_, size_;
  const ncclConfig_t config_;
  const std::chrono::milliseconds timeout_;
  std::vector<std::atomic<int>> skips_;  // Of the whole group's calls, then of each peer's.

  // abort() must get through while a call waits, so it takes only the second.
  std::mutex one_call_at_a_time_, ending_;
  bool has_ended_ = false;
  std::exception_ptr last_skip_;
  std::shared_ptr<Communicator> communicator_;  // It is set under both.

  c10::Device device_ = c10::kCUDA;
  std::shared_ptr<const at::cuda::jit::Kernel> kernel_;
  std::shared_ptr<c10::cuda::CUDAEvent> last_end_;
  std::optional<c10::cuda::CUDAStream> last_stream_;
};

}  // namespace c10d::inline sconce::detail
