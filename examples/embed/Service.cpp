#include "Service.h"

#include <ATen/ATen.h>
#if SCONCE_WITH_CUDA
#include <c10/cuda/CUDAGuard.h>
#endif

#include <algorithm>
#include <stdexcept>

namespace embed {

Service::Service(at::Program encoder, int workers, size_t most_per_batch)
    : encoder_(std::move(encoder)), most_per_batch_(most_per_batch) {
  workers_.reserve(workers);
  for (int i = 0; i < workers; ++i)
    workers_.emplace_back([this](const std::stop_token& stop) { work(stop); });
}

std::future<Embedding> Service::submit(Tokens tokens) {
  if (tokens.empty()) throw std::invalid_argument("there are no tokens");
  const std::scoped_lock lock(mutex_);
  arrived_.notify_one();
  return waiting_.emplace_back(Request{std::move(tokens), {}}).answer.get_future();
}

void Service::work(const std::stop_token& stop) {
#if SCONCE_WITH_CUDA
  std::optional<c10::cuda::CUDAStreamGuard> stream;
  if (encoder_.device().is_cuda())
    stream.emplace(c10::cuda::getStreamFromPool(false, encoder_.device().index()));
#endif
  std::unique_lock lock(mutex_);
  while (arrived_.wait(lock, stop, [&] { return !waiting_.empty(); })) {
    std::vector<Request> batch;
    for (; !waiting_.empty() && batch.size() < most_per_batch_; waiting_.pop_front())
      batch.push_back(std::move(waiting_.front()));
    lock.unlock();
    serve(std::move(batch));
    lock.lock();
  }
}

void Service::serve(std::vector<Request> batch) const {
  while (!batch.empty()) {
    try {
      const at::Tensor vectors = embed(batch);
      for (int64_t row = 0; Request & request : batch) {
        const float* const first = vectors[row++].const_data_ptr<float>();
        request.answer.set_value({first, first + vectors.size(1)});
      }
      return;
    } catch (const std::exception& error) {
      std::vector<int64_t> bad = c10::failed_rows(error);
      // An error that names no row, such as a length past the model's, is put down to the longest.
      if (bad.empty()) {
        bad = {
            std::ranges::max_element(batch, {}, [](const Request& r) { return r.tokens.size(); }) -
            batch.begin()};
      }
      // Alone, each gets an error that gives its own value and not a neighbour's.
      if (batch.size() == 1) return batch[0].answer.set_exception(std::current_exception());
      for (auto row = bad.rbegin(); row != bad.rend(); ++row) {
        std::vector<Request> alone;
        alone.push_back(std::move(batch.at(*row)));
        batch.erase(batch.begin() + *row);
        serve(std::move(alone));
      }
    }
  }
}

// The mean of each sentence's token vectors, at unit length.
at::Tensor Service::embed(const std::vector<Request>& batch) const {
  int64_t longest = 0;
  for (const Request& request : batch) longest = std::max(longest, std::ssize(request.tokens));
  const at::Tensor ids = at::zeros({std::ssize(batch), longest}, at::kLong);
  const at::Tensor present = at::zeros_like(ids);
  for (int64_t row = 0; const Request& request : batch) {
    std::ranges::copy(request.tokens, ids[row].data_ptr<int64_t>());
    std::fill_n(present[row++].data_ptr<int64_t>(), request.tokens.size(), 1);
  }
  const at::Tensor mask = present.to(encoder_.device());
  const at::Tensor tokens = encoder_({ids.to(encoder_.device()), mask})[0];
  const at::Tensor sums = (tokens.to(at::kFloat) * mask.unsqueeze(2)).sum(1);
  return (sums / sums.norm(2, 1, true)).cpu();
}

}  // namespace embed
