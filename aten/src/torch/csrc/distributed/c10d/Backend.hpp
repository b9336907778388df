#pragma once

#include <torch/csrc/distributed/c10d/detail/Collectives.hpp>

#include <string>

namespace c10d::inline sconce {

inline constexpr std::chrono::milliseconds kProcessGroupNCCLDefaultTimeout =
    std::chrono::minutes(10);

class TORCH_API Backend : public detail::Collectives {
 public:
  struct Options : c10::intrusive_ptr_target {
    virtual ~Options() = default;

    /// For connecting, and for each collective from when the device begins it.
    std::chrono::milliseconds timeout = kProcessGroupNCCLDefaultTimeout;
    /// Tells apart groups of one size that meet in one store.
    std::string group_name;
  };

  virtual std::string getBackendName() const = 0;
  /// Connects now, and not in the first collective.
  virtual void eagerConnectSingleDevice(c10::Device device) = 0;
  /// Fails what is queued and all that follows. Any thread may call it.
  virtual void abort() = 0;
  /// Waits for what is queued, and leaves the group. The destructor does so too.
  virtual void shutdown() = 0;

 protected:
  using Collectives::Collectives;
};

}  // namespace c10d::inline sconce
