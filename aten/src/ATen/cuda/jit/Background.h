#pragma once

// Threads that run NVRTC while requests go on. They never call the driver: whoever takes a kernel
// loads it. So they cannot upset a capture, and need no device.

#include <ATen/cuda/jit/Compiler.h>

#include <optional>

namespace at::cuda::inline sconce::jit::background {

inline constexpr size_t kMostQueued = 256;

enum class Progress : uint8_t { Unknown, Pending, Ended };
enum class Urgency : bool { Later, First };

Progress progress(const std::string& key);

/// Does nothing if the key is known, or the queue is full.
void start(const std::string& key, KernelSource source, int architecture, Urgency urgency);

/// Holds a kernel that needed no compile, for take().
void keep(const std::string& key, CompiledKernel kernel);

/// Waits for a compile that has begun, and withdraws one that has not. Empty unless it succeeded:
/// the caller then compiles for itself, so that any error is thrown by the op that it concerns.
std::optional<CompiledKernel> take(const std::string& key);

/// No compile begins while there is one. So the urgent ones among many get the threads.
class Pause {
 public:
  Pause();
  Pause(const Pause&) = delete;
  Pause& operator=(const Pause&) = delete;
  ~Pause();
};

bool is_paused();
bool is_busy();
void wait_until_idle();

}  // namespace at::cuda::inline sconce::jit::background
