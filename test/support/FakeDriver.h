#pragma once

// A CUDA driver in host memory, for tests without a GPU. Copies and fills happen at once, or at
// each replay if captured. Kernels run nothing. It enforces launch limits and the rules of capture.
// To fail or watch one function, put a c10::cuda::InjectedFault or ReplacedEntry on top.

#include <cuda.h>
#include <support/ChildProcess.h>

#include <cstddef>
#include <cstdint>

namespace sconce_test::fake_driver {

struct Options {
  int devices = 1;
  size_t memory_bytes = size_t{1} << 30;
  int version = CUDA_VERSION;
};

// Must precede the process's first use of CUDA.
void install(Options options = {});

// Makes the stream's queries, and those of events recorded on it from now on, answer "not ready"
// until it is finished or someone waits for it.
void keep_busy(CUstream stream);
void finish(CUstream stream);

// A context other than the primary one, as from cuCtxCreate.
CUcontext own_context(int device);

// From now on every call that needs the context returns `status`.
void lose_context(CUresult status = CUDA_ERROR_ILLEGAL_ADDRESS);

struct Counts {
  int64_t launches = 0;          // run, not captured
  int64_t synchronizations = 0;  // of streams, events and the device
  int64_t contexts = 0;
  // What is alive:
  size_t device_bytes = 0;
  int64_t device_allocations = 0;
  int64_t host_allocations = 0;
  int64_t events = 0;
  int64_t graphs = 0;  // executable ones too
};

Counts counts();

}  // namespace sconce_test::fake_driver

// The rest of the test runs in a process of its own on the fake driver, with these Options.
#define SCONCE_ON_FAKE_DRIVER(...) \
  SCONCE_IN_CHILD_PROCESS();       \
  ::sconce_test::fake_driver::install({__VA_ARGS__})
