#pragma once

#include <ATen/Program.h>

#include <condition_variable>
#include <deque>
#include <future>
#include <mutex>
#include <thread>
#include <vector>

namespace embed {

using Tokens = std::vector<int64_t>;
using Embedding = std::vector<float>;

/// Embeds sentences in batches of whatever is waiting. A bad request fails alone.
class Service {
 public:
  /// `encoder` takes token ids and a mask, and its first output has a vector for each token.
  Service(at::Program encoder, int workers, size_t most_per_batch);

  /// From any thread.
  std::future<Embedding> submit(Tokens tokens);

 private:
  struct Request {
    Tokens tokens;
    std::promise<Embedding> answer;
  };

  void work(const std::stop_token& stop);
  void serve(std::vector<Request> batch) const;
  at::Tensor embed(const std::vector<Request>& batch) const;

  at::Program encoder_;
  size_t most_per_batch_;
  std::mutex mutex_;
  std::condition_variable_any arrived_;
  std::deque<Request> waiting_;
  std::vector<std::jthread> workers_;  // Last, so that they end first.
};

}  // namespace embed
