#pragma once

#include <ATen/cuda/jit/Kernel.h>
#include <c10/cuda/internal/graph/ReplayHook.h>
#include <torch/csrc/distributed/c10d/ProcessGroupNCCL.hpp>
#include <torch/csrc/distributed/c10d/internal/Collective.h>
#include <torch/csrc/distributed/c10d/internal/nccl/HostNodeGate.h>
#include <torch/csrc/distributed/c10d/internal/nccl/NcclWork.h>

#include <map>

namespace c10d::detail::inline sconce {

/// One rank of a group: it queues each collective inside a Handshake.
class NcclRank final : public c10::cuda::detail::ReplayHook,
                       public std::enable_shared_from_this<NcclRank> {
 public:
  NcclRank(c10::intrusive_ptr<Store> store, int rank, int size,
           const ProcessGroupNCCL::Options& options);
  NcclRank(const NcclRank&) = delete;
  NcclRank& operator=(const NcclRank&) = delete;
  ~NcclRank() override;

  void connect(c10::Device device);
  c10::intrusive_ptr<Work> run(const Collective& call);
  void note_skip(int peer, Catcher catcher) noexcept;
  void abort();
  void shut_down();

 private:
  struct CapturedCalls {
    HostNodeGate gate;
    c10::intrusive_ptr<CallEnd> last_end;
    std::optional<c10::cuda::CUDAStream> last_stream;
  };

  c10::Device ready_on(std::optional<c10::Device> device, std::chrono::milliseconds timeout);
  void launch(at::math::Handshake::Stage stage, at::math::Handshake handshake) const;
  void enqueue(const Collective& call, const at::math::Handshake& handshake);
  at::Tensor enqueue_as_op(const Collective& call, const at::math::Progress::Call& signed_call);
  CapturedCalls& calls_of_capture(uint64_t id);
  c10::intrusive_ptr<Work> capture(const Collective& call,
                                   const at::math::Progress::Call& signed_call,
                                   const c10::cuda::CUDAStream& stream);
  bool is_in_a_graph() const { return weak_from_this().use_count() > 1; }
  void tell_device_of_skips();
  template <class Queue>
  void in_turn(const c10::cuda::CUDAStream& stream, int64_t calls, const Queue& queue);
  void around_replay(const c10::cuda::CUDAStream& stream, int64_t calls, c10::CallSite site,
                     const std::function<void()>& launch) override;

  const Meeting meeting_;
  const int rank_, size_;
  const ncclConfig_t config_;
  const std::chrono::milliseconds timeout_;
  std::vector<std::atomic<int>> skips_;  // Among all calls, then among those with each peer alone.
  std::vector<int> skips_on_device_;

  // abort() must get through while a call waits, so it takes only the second.
  std::mutex one_call_at_a_time_, ending_;
  bool has_ended_ = false;
  struct Skip {
    std::exception_ptr cause;
    int peer = -1;
    Catcher catcher = Catcher::User;
  } last_skip_;
  std::shared_ptr<Communicator> communicator_;  // It is set under both.

  c10::Device device_ = c10::kCUDA;
  std::shared_ptr<const at::cuda::jit::Kernel> kernel_;
  c10::intrusive_ptr<CallEnd> last_end_ = c10::make_intrusive<CallEnd>();
  std::optional<c10::cuda::CUDAStream> last_stream_;
  std::map<uint64_t, std::weak_ptr<CapturedCalls>> captures_;  // Their graphs own them.
};

}  // namespace c10d::detail::inline sconce
