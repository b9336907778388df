#pragma once

#include <torch/csrc/distributed/c10d/Backend.hpp>
#include <torch/csrc/distributed/c10d/Store.hpp>

namespace c10d::inline sconce {

/// Passes its calls to a back end. It is what exported programs find by name.
class TORCH_API ProcessGroup : public detail::Collectives {
 public:
  enum BackendType : uint8_t { NCCL = 2 };

  ProcessGroup(int rank, int size) : Collectives(rank, size) {}
  ProcessGroup(const c10::intrusive_ptr<Store>& /*store*/, int rank, int size)
      : Collectives(rank, size) {}

  /// Before any other thread uses the group.
  void setBackend(c10::DeviceType device, BackendType type,
                  const std::optional<c10::intrusive_ptr<Backend>>& backend);
  void setDefaultBackend(BackendType /*the only one*/) {}
  c10::intrusive_ptr<Backend> getBackend(c10::DeviceType device) const;
  c10::intrusive_ptr<Backend> getDefaultBackend() const { return getBackend(c10::kCUDA); }

  std::string getBackendName() const { return getDefaultBackend()->getBackendName(); }
  void abort() { getDefaultBackend()->abort(); }
  void shutdown() { getDefaultBackend()->shutdown(); }

 private:
  Queued run(const detail::Collective& call) override;
  void note_skip(int peer, detail::Catcher catcher) noexcept override;

  c10::intrusive_ptr<Backend> backend_;
};

}  // namespace c10d::inline sconce
