#pragma once

// CUPTI, NVIDIA's tracing library: the device's own record of when each kernel ran.

#include <cstdint>
#include <mutex>
#include <string>
#include <vector>

namespace at::inline sconce::program {

/// A kernel, a copy or a fill.
struct DeviceWork {
  std::string name;
  uint64_t start_ns, end_ns;
  bool is_in_graph;
  size_t label;
};

/// Records the work that this thread queues. Traces take turns.
class CuptiTrace {
 public:
  /// Throws if the library is missing, or busy for another profiler.
  CuptiTrace();
  CuptiTrace(const CuptiTrace&) = delete;
  CuptiTrace& operator=(const CuptiTrace&) = delete;
  ~CuptiTrace();

  /// For all work from now on. Work with no label is left out.
  void label(size_t label);
  /// Once the work has ended.
  std::vector<DeviceWork> collect();

 private:
  std::unique_lock<std::mutex> turn_;
  [[maybe_unused]] bool has_label_ = false;
};

}  // namespace at::inline sconce::program
