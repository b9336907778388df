#include <torch/csrc/distributed/c10d/ProcessGroupNCCL.hpp>

#include <torch/csrc/distributed/c10d/internal/nccl/NcclRank.h>

namespace c10d::inline sconce {

ProcessGroupNCCL::ProcessGroupNCCL(c10::intrusive_ptr<Store> store, int rank, int size,
                                   c10::intrusive_ptr<Options> options)
    : Backend(rank, size) {
  if (!options) options = Options::create();
  rank_ = std::make_shared<detail::NcclRank>(std::move(store), rank, size, *options);
}

ProcessGroupNCCL::~ProcessGroupNCCL() { rank_->shut_down(); }

void ProcessGroupNCCL::eagerConnectSingleDevice(c10::Device device) { rank_->connect(device); }
void ProcessGroupNCCL::abort() { rank_->abort(); }
void ProcessGroupNCCL::shutdown() { rank_->shut_down(); }

Backend::Queued ProcessGroupNCCL::run(const detail::Collective& call) { return rank_->run(call); }

void ProcessGroupNCCL::note_skip(int peer, detail::Catcher catcher) noexcept {
  rank_->note_skip(peer, catcher);
}

}  // namespace c10d::inline sconce
