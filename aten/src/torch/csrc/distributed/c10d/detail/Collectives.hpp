#pragma once

#include <torch/csrc/distributed/c10d/Types.hpp>
#include <torch/csrc/distributed/c10d/Work.hpp>

namespace c10d::inline sconce {
class ProcessGroup;
}

namespace c10d::detail::inline sconce {

struct Collective;

/// Those who may see an exception drop a request, in the order in which they do.
enum class Catcher : uint8_t { Collective, Operator, Program, User };

/// What a Backend and a ProcessGroup have in common. It checks the arguments, and makes them dense.
/// A vector of tensors holds just one, unless it has one for each rank.
class TORCH_API Collectives : public c10::intrusive_ptr_target {
 public:
  using Tensors = std::vector<at::Tensor>;
  using Queued = c10::intrusive_ptr<Work>;
  using Site = c10::CallSite;

  virtual ~Collectives() = default;

  int getRank() const { return rank_; }
  int getSize() const { return size_; }

  Queued allreduce(const Tensors& tensors, const AllreduceOptions& options = {}, Site site = {});
  Queued broadcast(const Tensors& tensors, const BroadcastOptions& options = {}, Site site = {});
  Queued allgather(const std::vector<Tensors>& outputs, const Tensors& inputs,
                   const AllgatherOptions& options = {}, Site site = {});
  Queued _allgather_base(const at::Tensor& output, const at::Tensor& input,
                         const AllgatherOptions& options = {}, Site site = {});
  Queued reduce_scatter(const Tensors& outputs, const std::vector<Tensors>& inputs,
                        const ReduceScatterOptions& options = {}, Site site = {});
  Queued _reduce_scatter_base(const at::Tensor& output, const at::Tensor& input,
                              const ReduceScatterOptions& options = {}, Site site = {});
  Queued alltoall(const Tensors& outputs, const Tensors& inputs,
                  const AllToAllOptions& options = {}, Site site = {});
  /// The splits are of the first dimension. With none, it is split evenly.
  Queued alltoall_base(const at::Tensor& output, const at::Tensor& input,
                       const std::vector<int64_t>& output_splits,
                       const std::vector<int64_t>& input_splits,
                       const AllToAllOptions& options = {}, Site site = {});
  /// As in PyTorch's NCCL back end, the tag is ignored.
  Queued send(const Tensors& tensors, int to, int tag, Site site = {});
  Queued recv(const Tensors& tensors, int from, int tag, Site site = {});
  Queued barrier(const BarrierOptions& options = {}, Site site = {});

  /// Says, once for each, that this rank has dropped a request and left out calls of it. Unless its
  /// peers have too, the next call then fails, where it would have paired two requests. In a
  /// `catch`, it does not count again what Sconce has counted for that exception.
  void markSkipped(Catcher catcher = Catcher::User) noexcept { note_skip(-1, catcher); }

 protected:
  Collectives(int rank, int size);

 private:
  friend ProcessGroup;

  template <class Prepare>
  Queued submit(Site site, Collective call, const Prepare& prepare);
  void check_peer(int peer) const;

  virtual Queued run(const Collective& call) = 0;
  /// Among the calls with one peer or, for -1, among all.
  virtual void note_skip(int peer, Catcher catcher) noexcept = 0;

  int rank_, size_;
};

}  // namespace c10d::detail::inline sconce
