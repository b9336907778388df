// The host's time for a collective. With one rank NCCL launches nothing, so this program starts
// itself again as a second. The two take turns on one GPU, so their latency would mean nothing.

#include <ATen/ATen.h>
#include <ATen/cuda/CUDAGraph.h>
#include <c10/cuda/CUDAGuard.h>
#include <torch/csrc/distributed/c10d/FileStore.hpp>
#include <torch/csrc/distributed/c10d/HashStore.hpp>
#include <torch/csrc/distributed/c10d/ProcessGroupNCCL.hpp>

#include <distributed/nccl/Loopback.h>
#include <fcntl.h>
#include <harness/Harness.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>

namespace {

using Group = c10::intrusive_ptr<c10d::Backend>;
using Store = c10::intrusive_ptr<c10d::Store>;

constexpr int kCallsPerBatch = 16;
constexpr int64_t kWidth = 8192;  // Of a 70B model, so 16 KB.

Group join(const Store& store, int rank, int size) {
  const auto options = c10d::ProcessGroupNCCL::Options::create();
  options->timeout = std::chrono::seconds(30);
  return c10::make_intrusive<c10d::ProcessGroupNCCL>(store, rank, size, options);
}

at::Tensor rows(int64_t count) {
  return at::zeros({count, kWidth}, at::device(at::kCUDA).dtype(at::kBFloat16));
}

// On the current stream, as Python's all_reduce is by default.
void sum(const Group& group, const at::Tensor& tensor) {
  std::vector<at::Tensor> tensors{tensor};
  c10d::AllreduceOptions options;
  options.asyncOp = false;
  group->allreduce(tensors, options);
}

// Both ranks must make the same calls, so their number is fixed. The first batch warms up.
double host_seconds(const std::function<at::Tensor()>& make_input,
                    const std::function<void(at::Tensor&)>& call) {
  std::vector<double> samples;
  for (int batch = 0; batch < 4; ++batch) {
    for (int i = 0; i < kCallsPerBatch; ++i) {
      at::Tensor input = make_input();
      const double seconds = bench::detail::seconds_of([&](int64_t) { call(input); }, 1);
      if (batch > 0) samples.push_back(seconds);
    }
    bench::detail::synchronize();
  }
  return bench::median(samples);
}

void capture_sums(at::cuda::CUDAGraph& graph, const Group& group, const at::Tensor& x, int count) {
  sum(group, x);
  bench::detail::synchronize();
  const c10::cuda::CUDAStreamGuard guard(c10::cuda::getStreamFromPool());
  graph.capture_begin({0, 0}, cudaStreamCaptureModeThreadLocal);
  for (int i = 0; i < count; ++i) sum(group, x);
  graph.capture_end();
}

#if !BENCH_LIBTORCH
// Until ncclAllReduce has launched, on a communicator of its own.
double bare_seconds(const Store& store, int rank, bool blocks) {
  using at::cuda::nccl;
  ncclUniqueId id{};
  const std::string key = c10::str("bare/", blocks);
  if (rank == 0) {
    C10D_NCCL_CHECK(nccl().ncclGetUniqueId(&id));
    store->set(key, std::string(id.internal, sizeof id.internal));
  }
  std::ranges::copy(store->get(key), id.internal);
  ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
  config.blocking = blocks ? 1 : 0;
  ncclComm_t handle = nullptr;
  const auto finish = [&](ncclResult_t state) {
    while (state == ncclInProgress) C10D_NCCL_CHECK(nccl().ncclCommGetAsyncError(handle, &state));
    C10D_NCCL_CHECK(state);
  };
  finish(nccl().ncclCommInitRankConfig(&handle, 2, id, rank, &config));
  const double seconds =
      host_seconds([] { return rows(1); },
                   [&](at::Tensor& input) {
                     finish(nccl().ncclAllReduce(input.data_ptr(), input.data_ptr(), kWidth,
                                                 ncclBfloat16, ncclSum, handle, nullptr));
                   });
  finish(nccl().ncclCommDestroy(handle));
  return seconds;
}
#endif

void measure(bench::State& state, const std::string& store_path, int rank) {
  sconce_test::share_the_gpu_over_loopback(rank);
  const Store store = c10::make_intrusive<c10d::FileStore>(store_path, 2);
  const Group group = join(store, rank, 2);
  const auto reduce = [&](at::Tensor& input) { sum(group, input); };
  bench::report_seconds(state, host_seconds([] { return rows(1); }, reduce));

  // Its index has yet to be checked, so Sconce must carry the outcome to the peer.
  const at::Tensor table = rows(2);
  const at::Tensor index = at::zeros({1}, at::device(at::kCUDA).dtype(at::kLong));
  state.counters["after_lookup_ns"] =
      1e9 * host_seconds([&] { return at::embedding(table, index); }, reduce);

  const at::Tensor x = rows(1);
  at::cuda::CUDAGraph graph;
  capture_sums(graph, group, x, 1);
  state.counters["replay_ns"] =
      1e9 * host_seconds([] { return at::Tensor(); }, [&](at::Tensor&) { graph.replay(); });
#if BENCH_LIBTORCH
  graph.reset();
  group->shutdown();
#else
  state.counters["bare_ns"] = 1e9 * bare_seconds(store, rank, true);
  state.counters["bare_abortable_ns"] = 1e9 * bare_seconds(store, rank, false);
#endif
}

// This program again, as rank 1, with its own results thrown away.
class Peer {
 public:
  static constexpr const char* kStorePath = "BENCH_STORE_OF_PEER";

  explicit Peer(const std::string& store_path) {
    setenv(kStorePath, store_path.c_str(), 1);  // NOLINT(concurrency-mt-unsafe)
    std::string program = std::filesystem::read_symlink("/proc/self/exe");
    std::string filter = "--benchmark_filter=allreduce_16KB";
    char* const arguments[] = {program.data(), filter.data(), nullptr};
    posix_spawn_file_actions_t quiet;
    posix_spawn_file_actions_init(&quiet);
    posix_spawn_file_actions_addopen(&quiet, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    const int error = posix_spawn(&process_, arguments[0], &quiet, nullptr, arguments, environ);
    posix_spawn_file_actions_destroy(&quiet);
    unsetenv(kStorePath);  // NOLINT(concurrency-mt-unsafe)
    TORCH_CHECK(error == 0, "cannot start the second rank: error ", error);
  }
  Peer(const Peer&) = delete;
  Peer& operator=(const Peer&) = delete;
  ~Peer() { waitpid(process_, nullptr, 0); }

 private:
  pid_t process_ = 0;
};

}  // namespace

BENCH_ROW("collective/allreduce_16KB") {
  if (const char* const path = std::getenv(Peer::kStorePath)) return measure(state, path, 1);
  const std::string path =
      std::filesystem::temp_directory_path() / c10::str("bench-store-", getpid());
  const Peer peer(path);
  measure(state, path, 0);
}

#if !BENCH_LIBTORCH
// With one rank, the handshake's own kernels are all that runs.
BENCH_ROW("collective/handshake_kernels_on_device") {
  constexpr int kCalls = 50;
  sconce_test::share_the_gpu_over_loopback(0);
  const Group group = join(c10::make_intrusive<c10d::HashStore>(), 0, 1);
  const at::Tensor x = rows(1);
  at::cuda::CUDAGraph graph;
  capture_sums(graph, group, x, kCalls);
  auto replay = [&] { graph.replay(); };
  bench::report_seconds(state,
                        bench::detail::time_on_device(bench::detail::repeat(replay)) / kCalls);
}
#endif
