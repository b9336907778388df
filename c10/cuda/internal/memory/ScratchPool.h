#pragma once

#include <c10/cuda/CUDAGraphsC10Utils.h>

#include <memory>
#include <mutex>

namespace c10::cuda::inline sconce::detail {

// The private pool of all the graphs that replay on one stream only, and keep nothing in it between
// replays. It borrows from that stream's cache, and counts as cached: when memory is short, the
// allocator takes it back unless somebody holds this. So keep a weak pointer beside each graph, and
// never replay one whose pointer has expired.
struct ScratchPool {
  C10_API static std::shared_ptr<ScratchPool> of(const CUDAStream& stream);

  explicit ScratchPool(MempoolId_t its_id) : id(std::move(its_id)) {}

  const MempoolId_t id;
  // Hold it from the first use of the memory that is queued until the last.
  std::mutex turn;
};

}  // namespace c10::cuda::inline sconce::detail
