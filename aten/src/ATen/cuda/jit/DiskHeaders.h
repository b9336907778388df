#pragma once

#include <ATen/cuda/jit/Compiler.h>

namespace at::cuda::inline sconce::jit {

/// The state of the files that a compile might read. Both strings are empty if there are none.
struct DiskHeaders {
  /// Their paths and checksums.
  std::string contents;
  /// Also changes when an edit is undone, which a compile may have seen meanwhile.
  std::string version;
  /// False if a macro names a header, or one is precompiled. No two versions are then equal.
  bool complete = true;
};

/// NVRTC does not say what it read, so this follows every #include, in any branch, into every
/// folder that it might look in.
DiskHeaders find_disk_headers(const KernelSource& source);

}  // namespace at::cuda::inline sconce::jit
