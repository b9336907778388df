// Threads serve requests, one in a hundred of them with a token that is not in the vocabulary.
// They share a cache, in which each takes a slot and sees what earlier ones left there. Exactly the
// bad ones must fail, each with its own token and line, and leave no trace; memory must stay flat.

#include <ATen/ATen.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDADeviceAssertionHost.h>
#include <c10/cuda/CUDAEvent.h>
#include <c10/cuda/CUDAGuard.h>

#include <CLI/CLI.hpp>
#include <sys/resource.h>

#include <atomic>
#include <chrono>
#include <deque>
#include <mutex>
#include <thread>

namespace {

using c10::cuda::FailureScope;

constexpr int64_t kWords = 50257;
constexpr int64_t kWidth = 16;
constexpr int64_t kTokens = 24;
constexpr int kPagesPerSlot = 2;
constexpr size_t kBacklog = 4;
// The second round's threads bring new stacks and heaps.
constexpr int64_t kHostSlackKiB = 8 << 10;

struct Options {
  int threads = 8;
  int64_t requests = 100'000;
  std::string pattern = "alone";
};

bool is_bad(int64_t id) { return id % 100 == 49; }
int64_t bad_token(int64_t id) { return kWords + id; }
int64_t token(int64_t id, int64_t position) {
  return is_bad(id) && position == id % kTokens ? bad_token(id)
                                                : (id * 31 + position * 977) % kWords;
}

// A part of the cache, and the requests whose rows its pages should hold.
struct Slot {
  at::Tensor pages;
  std::array<std::optional<int64_t>, kPagesPerSlot> writers{};
};

struct Request {
  int64_t id = 0;
  Slot slot;
  FailureScope::Handle owner;
  at::Tensor result;
  c10::cuda::CUDAEvent queued;
  std::string error;
};

class Server {
 public:
  Server(Options options, at::Device device) : options_(std::move(options)), device_(device) {
    // Small whole numbers, so that every answer is exact.
    words_ = (at::arange(kWords * kWidth) % 13).view({kWords, kWidth}).to(device, at::kFloat);
    projection_ = at::eye(kWidth, device) * 2;
    const auto slots = static_cast<int64_t>(options_.threads * (kBacklog + 1));
    const at::Tensor cache = at::zeros({slots, kPagesPerSlot, kTokens, kWidth}, device);
    for (const at::Tensor& pages : cache.unbind()) free_slots_.push_back({pages});
    uses_ = at::zeros({kWords}, at::dtype(at::kLong).device(device));
    for (int i = 0; device.is_cuda() && i < options_.threads; ++i) {
      streams_.push_back(c10::cuda::getStreamFromPool());
    }
    if (device.is_cuda()) c10::cuda::device_synchronize();
  }

  // Serves the requests up to number `end`.
  void run(int64_t end) {
    std::vector<std::jthread> threads(options_.threads);
    for (int i = 0; i < options_.threads; ++i)
      threads[i] = std::jthread(&Server::work, this, i, end);
    threads.clear();
    next_id_ = end;
  }

  bool has_counted_only_served_tokens() const {
    return uses_.sum().item<int64_t>() == served * kTokens;
  }

  std::atomic<int64_t> served = 0;
  std::atomic<int64_t> refused = 0;
  std::atomic<int64_t> wrong = 0;

 private:
  at::Tensor handle(const Request& request) {
    std::vector<int64_t> tokens(kTokens);
    for (int64_t i = 0; i < kTokens; ++i) tokens[i] = token(request.id, i);
    const at::Tensor indices = at::tensor(tokens).to(device_);
    lookup_line_ = __LINE__ + 1;
    const at::Tensor embedded = at::embedding(words_, indices);
    if (options_.pattern == "twice") words_.index_select(0, indices);
    request.slot.pages[request.id % kPagesPerSlot].copy_(embedded);
    {
      // On a GPU the additions are atomic.
      std::unique_lock lock(mutex_, std::defer_lock);
      if (device_.is_cpu()) lock.lock();
      uses_.index_add_(0, indices, at::ones_like(indices));
    }
    return at::linear(request.slot.pages, projection_).sum({0, 1});
  }

  Slot take_slot() {
    const std::lock_guard lock(mutex_);
    Slot slot = std::move(free_slots_.front());
    free_slots_.pop_front();
    return slot;
  }

  // On the CPU a bad request fails here; on a GPU it fails when its result is read.
  Request start(int64_t id) {
    const FailureScope scope;
    Request request;
    request.id = id;
    request.slot = take_slot();
    request.owner = scope.handle();
    try {
      request.result = handle(request);
      if (device_.is_cuda()) request.queued.record();
    } catch (const c10::Error& error) {
      request.error = error.what();
    }
    return request;
  }

  void finish(Request request) {
    const FailureScope scope(request.owner);
    try {
      if (device_.is_cuda()) request.queued.block(c10::cuda::getCurrentCUDAStream());
      if (request.error.empty()) request.result = request.result.cpu();
    } catch (const c10::Error& error) {
      request.error = error.what();
    }
    try {
      if (device_.is_cuda()) c10::cuda::getCurrentCUDAStream().synchronize();
    } catch (const c10::Error& error) {
      request.error = c10::str("left over for the next synchronisation: ", error.what());
    }

    if (!is_bad(request.id)) request.slot.writers[request.id % kPagesPerSlot] = request.id;
    const bool right = is_bad(request.id) ? has_own_error(request) : has_right_answer(request);
    const int64_t nth = ++(!right ? wrong : is_bad(request.id) ? refused : served);
    if (right ? request.id == 49 : nth <= 10) {
      std::cout << c10::str("request ", request.id, right ? ": " : " went wrong: ", request.error,
                            "\n");
    }
    const std::lock_guard lock(mutex_);
    free_slots_.push_back(std::move(request.slot));
  }

  bool has_own_error(const Request& request) const {
    return request.error.starts_with(c10::str("embedding: index ", bad_token(request.id), " ")) &&
           request.error.find(c10::str("serve.cpp:", lookup_line_.load(), " ")) !=
               std::string::npos;
  }

  static bool has_right_answer(const Request& request) {
    if (!request.error.empty()) return false;
    const float* const answer = request.result.const_data_ptr<float>();
    for (int64_t column = 0; column < kWidth; ++column) {
      int64_t expected = 0;
      for (const std::optional<int64_t> writer : request.slot.writers) {
        for (int64_t i = 0; writer && i < kTokens; ++i)
          expected += 2 * ((token(*writer, i) * kWidth + column) % 13);
      }
      if (answer[column] != static_cast<float>(expected)) return false;
    }
    return true;
  }

  // Started requests wait in a queue: the thread's own, or one that any thread finishes from.
  void work(int thread, int64_t end) {
    c10::cuda::OptionalCUDAStreamGuard stream;
    if (device_.is_cuda()) stream.reset_stream(streams_[thread]);
    const bool moving = options_.pattern == "moving";
    const size_t backlog = moving || options_.pattern == "interleaved" ? kBacklog : 0;
    std::deque<Request> own_queue;
    std::deque<Request>& queue = moving ? shared_queue_ : own_queue;
    while (true) {
      const int64_t id = next_id_++;
      std::optional<Request> started = id < end ? std::optional(start(id)) : std::nullopt;
      std::unique_lock lock(mutex_);
      if (started) queue.push_back(std::move(*started));
      if (!started && queue.empty()) return;
      if (started && queue.size() <= backlog) continue;
      Request oldest = std::move(queue.front());
      queue.pop_front();
      lock.unlock();
      finish(std::move(oldest));
    }
  }

  Options options_;
  at::Device device_;
  at::Tensor words_;
  at::Tensor projection_;
  at::Tensor uses_;  // of each word
  std::vector<c10::cuda::CUDAStream> streams_;
  std::atomic<int64_t> next_id_ = 0;
  std::atomic<int> lookup_line_ = 0;
  std::mutex mutex_;
  std::deque<Slot> free_slots_;
  std::deque<Request> shared_queue_;
};

struct PeakMemory {
  explicit PeakMemory(at::Device device) {
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    host_kib = usage.ru_maxrss;
    if (device.is_cuda()) {
      device_kib = c10::cuda::CUDACachingAllocator::getDeviceStats(0).reserved_bytes[0].peak >> 10;
    }
  }

  int64_t host_kib;
  int64_t device_kib = 0;
};

}  // namespace

int main(int argc, char** argv) try {
  Options options;
  CLI::App app("Serves requests, 1% of them bad, and checks that exactly those fail.");
  app.add_option("--threads", options.threads)->check(CLI::Range(1, 32));
  app.add_option("--requests", options.requests)->check(CLI::Range(1000, 1'000'000'000));
  app.add_option("--pattern", options.pattern,
                 "Requests run alone, fail twice, interleave on a thread, or move between threads")
      ->check(CLI::IsMember({"alone", "twice", "interleaved", "moving"}));
  CLI11_PARSE(app, argc, argv);

  const at::Device device = at::hasCUDA() ? at::kCUDA : at::kCPU;
  Server server(options, device);
  const int64_t warm_up = options.requests / 5;
  server.run(warm_up);
  const PeakMemory before(device);
  const auto start = std::chrono::steady_clock::now();
  server.run(options.requests);
  const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
  const PeakMemory after(device);

  if (!server.has_counted_only_served_tokens()) ++server.wrong;
  const int64_t host_growth = after.host_kib - before.host_kib;
  const int64_t device_growth = after.device_kib - before.device_kib;
  std::cout << options.pattern << ", on " << device << ": " << server.served << " served, "
            << server.refused << " refused, " << server.wrong << " wrong; "
            << std::lround(static_cast<double>(options.requests - warm_up) / seconds.count())
            << " requests/s.\nAfter the first fifth, peak memory grew by " << host_growth
            << " KiB on the host and " << device_growth << " KiB on the device.\n";
  return server.wrong == 0 && device_growth == 0 && host_growth < kHostSlackKiB ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 1;
}
