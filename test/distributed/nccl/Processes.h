#pragma once

// Ranks as processes on the real NCCL. They share one GPU, and talk over the loopback alone.

#include <torch/csrc/distributed/c10d/Store.hpp>

#include <distributed/nccl/Expectations.h>

namespace sconce_test {

class RankProcess {
 public:
  /// Starts the current test `size` times. Each of those calls `body`. A `victim` must end by
  /// SIGKILL.
  static void run(int size, const std::function<void(RankProcess&)>& body, int victim = -1);

  /// Runs a part of the test, once all have come, and logs it. The process ends if that hangs.
  void step(const std::string& name, const std::function<void()>& part);
  /// Waits for all the ranks.
  void meet();
  /// A new group of the first `ranks`.
  Group join(int ranks, std::chrono::milliseconds timeout = std::chrono::hours(1)) const;

  const int rank, size;
  const c10::intrusive_ptr<c10d::Store> store;

 private:
  RankProcess(int its_rank, int its_size, const std::string& store_path);

  int meetings_ = 0;
};

}  // namespace sconce_test
