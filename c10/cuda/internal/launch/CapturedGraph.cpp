#include <c10/cuda/internal/launch/CapturedGraph.h>

#include <c10/cuda/internal/launch/LaunchMemory.h>

#include <algorithm>
#include <map>

namespace c10::cuda::inline sconce::detail {
namespace {

struct GraphDirectory {
  std::mutex mutex;
  uint32_t count = 0;
  std::map<uint32_t, std::weak_ptr<const CapturedGraph>> graphs;
};

GraphDirectory& graph_directory() {
  static auto* const instance = new GraphDirectory;
  return *instance;
}

}  // namespace

std::shared_ptr<CapturedGraph> CapturedGraph::create(int device) {
  const std::lock_guard lock(graph_directory().mutex);
  auto& entry = graph_directory().graphs[++graph_directory().count];
  auto graph = std::make_shared<CapturedGraph>(device, graph_directory().count);
  entry = graph;
  return graph;
}

std::shared_ptr<const CapturedGraph> CapturedGraph::find(uint32_t number) {
  const std::lock_guard lock(graph_directory().mutex);
  const auto found = graph_directory().graphs.find(number);
  return found != graph_directory().graphs.end() ? found->second.lock() : nullptr;
}

CapturedGraph::~CapturedGraph() {
  for (const Branch& branch : branches_) give_back_mapped_cell(branch.stamp);
  give_back_device_words(device_, words_);
  const std::lock_guard lock(graph_directory().mutex);
  graph_directory().graphs.erase(number_);
}

LaunchContext CapturedGraph::add(CUstream_st* stream, const LaunchRequest& request) {
  const size_t branch = std::ranges::find(branches_, stream, &Branch::stream) - branches_.begin();
  if (branch == branches_.size()) {
    branches_.push_back({stream, static_cast<Word*>(take_mapped_cell())});
  }
  const bool withheld = request.is_guarded();
  if ((request.can_assert || withheld) && words_ == nullptr) words_ = take_device_words(device_);
  const FailureText& text = request.failure_text;
  launches_.push_back({LaunchInfo::of(request), branch, text.describe, DimVector(text.notes)});
  can_assert_ |= request.can_assert;
  can_be_withheld_ |= withheld;
  most_rows_ = std::max(most_rows_, text.rows);
  return {.stamp = branches_[branch].stamp,
          .id = launches_.size(),
          .claim = request.can_assert ? words_ + kClaimWord : nullptr,
          .guard = withheld ? Signal{words_ + kHaltWord, 1} : Signal{}};
}

}  // namespace c10::cuda::inline sconce::detail
