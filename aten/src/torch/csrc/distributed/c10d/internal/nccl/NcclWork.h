#pragma once

#include <c10/core/detail/OpFrame.h>
#include <c10/cuda/CUDAEvent.h>
#include <c10/cuda/internal/launch/CUDALaunch.h>
#include <torch/csrc/distributed/c10d/internal/Collective.h>
#include <torch/csrc/distributed/c10d/internal/KeyTable.h>
#include <torch/csrc/distributed/c10d/internal/nccl/Communicator.h>

namespace c10d::detail::inline sconce {

/// Marks the end of a call. Once no Work holds it, it serves the next.
struct CallEnd : c10::intrusive_ptr_target, c10::cuda::CUDAEvent {};

class NcclWork final : public Work {
 public:
  /// `receipt` fails with the call, whether or not that has results.
  NcclWork(const Collective& call, at::Tensor receipt, c10::intrusive_ptr<CallEnd> end,
           std::weak_ptr<Communicator> communicator)
      : op_(call.op),
        site_(call.site),
        results_(call.results),
        receipt_(std::move(receipt)),
        end_(std::move(end)),
        communicator_(std::move(communicator)) {}

  bool isCompleted() override { return end_->is_complete(); }

  std::exception_ptr exception() const override {
    try {
      if (end_->is_complete()) c10::detail::throw_if_failed(*receipt_.unsafeGetTensorImpl());
      return nullptr;
    } catch (const c10::Error&) {
      return std::current_exception();
    }
  }

  void synchronize() override {
    const c10::cuda::CUDAStream current = c10::cuda::getCurrentCUDAStream(stream_.device_index());
    if (current != stream_) end_->block(current);
  }

  bool wait(std::chrono::milliseconds timeout) override {
    synchronize();
    if ((timeout == kNoTimeout && op_ != OpType::BARRIER) || was_captured_) return true;
    if (!poll_until(timeout, [this] { return isCompleted(); })) {
      const c10::detail::OpFrame frame(name_of(op_), site_);
      if (const auto communicator = communicator_.lock()) communicator->lose_patience(timeout);
      C10_THROW_ERROR(DistBackendError,
                      c10::str("waited for longer than ", timeout.count(), " ms"));
    }
    c10::detail::throw_if_failed(*receipt_.unsafeGetTensorImpl());
    return true;
  }

  std::vector<at::Tensor> result() override { return results_; }
  OpType retrieveOpType() const override { return op_; }

 private:
  OpType op_;
  c10::CallSite site_;
  std::vector<at::Tensor> results_;
  at::Tensor receipt_;
  c10::intrusive_ptr<CallEnd> end_;
  std::weak_ptr<Communicator> communicator_;
  c10::cuda::CUDAStream stream_ = c10::cuda::getCurrentCUDAStream();
  bool was_captured_ = c10::cuda::current_stream_is_capturing();
};

}  // namespace c10d::detail::inline sconce
