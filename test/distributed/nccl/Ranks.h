#pragma once

// Ranks as threads on the fake NCCL. With a GPU their kernels are real. Without one the handshake
// runs on the host, and no other kernel does anything.

#include <ATen/ATen.h>
#include <c10/cuda/FaultInjection.h>
#include <torch/csrc/distributed/c10d/HashStore.hpp>
#include <torch/csrc/distributed/c10d/ProcessGroupNCCL.hpp>

#include <distributed/nccl/Expectations.h>
#include <distributed/nccl/FakeNccl.h>
#include <support/ChildProcess.h>
#include <support/Gpu.h>
#include <support/Thrown.h>

namespace sconce_test {

class Ranks {
 public:
  enum class Device : uint8_t { Real, Scripted };

  explicit Ranks(Device device);

  /// Each rank has a stream of its own and, on the scripted device, a card.
  void run(int size, const std::function<void(int rank)>& body) const;
  /// On a group of one, which has connected by summing `x`.
  void run_alone(const std::function<void(const Group&, const at::Tensor& x)>& body) const;
  Group join(int rank, int size, std::chrono::milliseconds timeout = std::chrono::minutes(1)) const;

  /// Three floats from a lookup whose index is out of range.
  static at::Tensor failed_data();

 private:
  const Device device_;
  const c10::intrusive_ptr<c10d::Store> store_ = c10::make_intrusive<c10d::HashStore>();
  c10::cuda::ReplacedEntry<decltype(cuLaunchKernelEx)> launch_;
  std::optional<c10::cuda::ReplacedEntry<decltype(cuGraphLaunch)>> replay_;
  std::optional<c10::cuda::ReplacedEntry<decltype(cuStreamBatchMemOp)>> write_words_;
};

class OnRanks : public testing::TestWithParam<Ranks::Device> {
 protected:
  void SetUp() override {
    if (GetParam() == Ranks::Device::Real) SCONCE_NEEDS_GPU();
  }
};

}  // namespace sconce_test

#define SCONCE_ON_RANKS(name) \
  SCONCE_IN_CHILD_PROCESS();  \
  const ::sconce_test::Ranks name(GetParam())

#define SCONCE_ON_BOTH_KINDS_OF_RANK(Suite)                                                        \
  class Suite : public OnRanks {};                                                                 \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::Values(Ranks::Device::Scripted, Ranks::Device::Real), \
                           [](const auto& info) { return info.index == 0 ? "scripted" : "cuda"; })
