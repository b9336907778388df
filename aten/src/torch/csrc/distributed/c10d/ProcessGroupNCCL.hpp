#pragma once

// See docs/distributed.md. Empty in a build without nccl.h.

#include <torch/csrc/distributed/c10d/Backend.hpp>
#include <torch/csrc/distributed/c10d/PrefixStore.hpp>

#if SCONCE_WITH_NCCL

#include <torch/csrc/distributed/c10d/NCCLUtils.hpp>

#include <memory>

namespace c10d::detail::inline sconce {
class NcclRank;
}

namespace c10d::inline sconce {

class TORCH_API ProcessGroupNCCL final : public Backend {
 public:
  struct Options : Backend::Options {
    /// Ignored: collectives run on the current stream, so its priority is theirs.
    bool is_high_priority_stream;

    explicit Options(bool high_priority = false) : is_high_priority_stream(high_priority) {}
    static c10::intrusive_ptr<Options> create(bool is_high_priority_stream = false) {
      return c10::make_intrusive<Options>(is_high_priority_stream);
    }

    /// Its `blocking` is always taken to be 0.
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
  };

  /// With no store, the ranks meet at the address in NCCL_COMM_ID.
  ProcessGroupNCCL(c10::intrusive_ptr<Store> store, int rank, int size,
                   c10::intrusive_ptr<Options> options = Options::create());
  ProcessGroupNCCL(const ProcessGroupNCCL&) = delete;
  ProcessGroupNCCL& operator=(const ProcessGroupNCCL&) = delete;
  ~ProcessGroupNCCL() override;

  std::string getBackendName() const override { return "nccl"; }
  void eagerConnectSingleDevice(c10::Device device) override;
  void abort() override;
  void shutdown() override;

 private:
  Queued run(const detail::Collective& call) override;
  void note_skip(int peer, detail::Catcher catcher) noexcept override;

  std::shared_ptr<detail::NcclRank> rank_;  // Graphs that hold its calls share it.
};

}  // namespace c10d::inline sconce

#endif
