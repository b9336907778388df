#pragma once

#include <c10/cuda/internal/launch/CUDALaunch.h>

struct CUgraph_st;
struct CUgraphNode_st;

namespace c10::cuda::inline sconce::detail {

// While it exists, this thread's launches on a stream become nodes of a graph, one after another.
// The driver is never told of a capture, so no other thread's call can spoil it, or fail for it.
class Assembly {
 public:
  // This thread's, if it has one on that stream.
  C10_API static Assembly* on(CUstream_st* stream) noexcept;

  explicit Assembly(CUstream_st* stream);
  Assembly(const Assembly&) = delete;
  Assembly& operator=(const Assembly&) = delete;
  ~Assembly();

  void add_kernel(CUfunc_st* function, const LaunchConfig& config, void** parameters);
  CUgraph_st* graph() const { return graph_; }

 private:
  CUgraph_st* graph_;
  CUgraphNode_st* last_ = nullptr;
};

}  // namespace c10::cuda::inline sconce::detail
