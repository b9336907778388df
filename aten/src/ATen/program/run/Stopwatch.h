#pragma once

#include <ATen/Program.h>

namespace at::inline sconce::program {

/// Times the steps of one call.
class Stopwatch {
 public:
  static std::unique_ptr<Stopwatch> on(Device device);
  virtual ~Stopwatch() = default;

  /// Then steps may be marked in a capture before start(), and replayed after it.
  virtual bool sees_kernels() const { return false; }
  virtual void start() {}
  /// Before each step, and with their count after the last.
  virtual void mark(size_t step) = 0;
  /// Waits for the device, and gives the steps their times.
  virtual void stop(std::vector<ProgramStep>& steps) = 0;
};

}  // namespace at::inline sconce::program
