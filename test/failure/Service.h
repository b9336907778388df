#pragma once

// A service whose requests share a cache, a pool and a total, and which any Machine can run.

#include <ATen/cuda/CUDAGraph.h>

#include <failure/Machine.h>

#include <array>

namespace sconce_test {

inline constexpr int kWorkers = 4;
inline constexpr int kWidth = 4;
inline constexpr int kTableSize = 10;
inline constexpr int kPoolSize = 12;

// Each takes a request's running value to the next, so that all its writes follow from it.
struct Instruction {
  enum Kind : uint8_t {
    Lookup,
    WriteSlot,
    WritePartOfSlot,
    WriteStridedSlot,
    Put,
    AddAt,
    AddToTotal,
    ThroughInput,
    ThroughPartOfInput,
    ThroughNewBuffer,
    KernelOnTensors,
    KernelOnPointers,
    KernelOnBoundBuffers,
    Replay,
    ReplayWithKernel,
    kCount
  };

  Kind kind;
  Ints tokens;     // into the table
  Ints positions;  // into the pool, all different
  bool kernel_fails;
};

class Service {
 public:
  explicit Service(Machine& machine);

  at::Tensor constant(const Ints& values);
  at::Tensor run(int worker, const Instruction& instruction, const at::Tensor& x);
  // Views of what all requests share.
  std::vector<at::Tensor> shared() const;

 private:
  struct Worker {
    at::Tensor slot, column;
    at::Tensor input, scratch, tokens, positions;
    at::Tensor bound_input, bound_output;
    int* bound_input_data;
    int* bound_output_data;
    std::array<at::cuda::CUDAGraph, 2> graphs;
    std::array<at::Tensor, 2> outputs;
  };

  at::Tensor through_pointers(const at::Tensor& x, bool fails);
  at::Tensor graph_body(const Worker& worker, bool with_kernel);
  at::Tensor replay(Worker& worker, bool with_kernel);

  Machine& machine_;
  at::Tensor zeros_, table_, cache_, pool_, total_;
  std::array<Worker, kWorkers> workers_;
};

}  // namespace sconce_test
