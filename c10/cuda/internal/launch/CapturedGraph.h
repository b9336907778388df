#pragma once

#include <c10/cuda/internal/launch/Lane.h>
#include <c10/util/SmallVector.h>

#include <memory>
#include <vector>

namespace c10::cuda::inline sconce::detail {

struct CapturedLaunch {
  LaunchInfo info;
  size_t branch;
  decltype(FailureText::describe) describe;
  DimVector notes;
  bool abandoned = false;

  // A program captures for all its callers, so its ops have no line but the replay's.
  bool has_own_line() const noexcept { return info.op_site.known() || info.launch_site.known(); }
  LaunchInfo called_at(CallSite site) const noexcept {
    LaunchInfo named = info;
    named.op_site = site;
    return named;
  }
};

// The records of a graph's launches. A launch's id is its position, counted from one.
class CapturedGraph {
 public:
  // Streams that took part in the capture may run side by side, so each has its own stamp.
  struct Branch {
    CUstream_st* stream;
    Word* stamp;
  };

  static std::shared_ptr<CapturedGraph> create(int device);
  // Null if the graph is gone.
  static std::shared_ptr<const CapturedGraph> find(uint32_t number);

  CapturedGraph(int device, uint32_t number) : device_(device), number_(number) {}
  CapturedGraph(const CapturedGraph&) = delete;
  CapturedGraph& operator=(const CapturedGraph&) = delete;
  ~CapturedGraph();

  LaunchContext add(CUstream_st* stream, const LaunchRequest& request);
  void abandon(uint64_t id) noexcept { launches_[id - 1].abandoned = true; }

  uint32_t number() const noexcept { return number_; }
  const CapturedLaunch& launch(uint64_t id) const { return launches_.at(id - 1); }
  const std::vector<CapturedLaunch>& launches() const noexcept { return launches_; }
  const std::vector<Branch>& branches() const noexcept { return branches_; }
  // Null if no launch can assert or be withheld. The claim word tells each replay's kernels their
  // record, and the halt word is set once the replay, or one of its inputs, has failed.
  Word* words() const noexcept { return words_; }
  bool can_assert() const noexcept { return can_assert_; }
  bool can_be_withheld() const noexcept { return can_be_withheld_; }
  int64_t most_rows() const noexcept { return most_rows_; }

 private:
  int device_;
  uint32_t number_;
  std::vector<CapturedLaunch> launches_;
  std::vector<Branch> branches_;
  Word* words_ = nullptr;
  bool can_assert_ = false;
  bool can_be_withheld_ = false;
  int64_t most_rows_ = 0;
};

}  // namespace c10::cuda::inline sconce::detail
