#pragma once

#include <ATen/core/Tensor.h>

#include <chrono>
#include <exception>
#include <vector>

inline constexpr std::chrono::milliseconds kNoTimeout{0};

namespace c10d::inline sconce {

enum class OpType : uint8_t {
  BROADCAST = 0,
  ALLREDUCE = 1,
  ALLGATHER = 4,
  _ALLGATHER_BASE = 5,
  REDUCE_SCATTER = 9,
  ALLTOALL_BASE = 10,
  ALLTOALL = 11,
  SEND = 12,
  RECV = 13,
  BARRIER = 15,
  _REDUCE_SCATTER_BASE = 16,
  UNKNOWN = 100,
};

/// A collective that has been queued. Its results fail with it, so it may be dropped unasked.
class TORCH_API Work : public c10::intrusive_ptr_target {
 public:
  virtual ~Work() = default;

  virtual bool isCompleted() = 0;
  /// Null unless it has completed, and failed.
  virtual std::exception_ptr exception() const = 0;
  bool isSuccess() const { return exception() == nullptr; }

  /// Makes the current stream wait for it.
  virtual void synchronize() = 0;
  /// The same. With a time-out, or for a barrier, the host waits too and a failure is thrown.
  virtual bool wait(std::chrono::milliseconds timeout = kNoTimeout) = 0;

  virtual std::vector<at::Tensor> result() = 0;
  virtual OpType retrieveOpType() const = 0;
};

}  // namespace c10d::inline sconce
