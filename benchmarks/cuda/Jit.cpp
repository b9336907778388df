// The first call of an elementwise kernel from source. Each measurement is a new process, whose
// memory holds no kernel. This process never starts CUDA, so it may fork.

#include <ATen/ATen.h>
#include <ATen/cuda/jiterator.h>

#include <harness/Harness.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <filesystem>

namespace {

double median_first_call() {
  const at::Tensor x = at::ones({32, 32}).cuda();
  std::vector<double> samples;
  for (int i = 0; i < 7; ++i) {
    const std::string name = c10::str("blend", i);
    const std::string source =
        c10::str("template <typename T> T ", name, "(T a, T b) { return a * b + T(", i, "); }");
    const auto call = [&](int64_t /*count*/) {
      at::cuda::CompileAndLaunchKernel(source, name, 1, {x, x}, {}, false);
      bench::detail::synchronize();
    };
    samples.push_back(bench::detail::seconds_of(call, 1));
  }
  return bench::median(samples);
}

/// A disk cache that starts empty.
class Cache {
 public:
  Cache() { TORCH_CHECK(mkdtemp(folder_.data()) != nullptr, "cannot create ", folder_); }
  Cache(const Cache&) = delete;
  Cache& operator=(const Cache&) = delete;
  ~Cache() { std::filesystem::remove_all(folder_); }

  double time_new_process() const {
    std::array<int, 2> ends{};
    TORCH_CHECK(pipe(ends.data()) == 0, "cannot make a pipe");
    double seconds = 0;
    const pid_t child = fork();
    if (child == 0) {
      for (const char* name :
           {"SCONCE_CACHE_DIR", "PYTORCH_KERNEL_CACHE_PATH", "CUDA_CACHE_PATH"}) {
        setenv(name, folder_.c_str(), 1);
      }
      seconds = []() noexcept { return median_first_call(); }();
      _exit(write(ends[1], &seconds, sizeof(seconds)) > 0 ? 0 : 1);
    }
    close(ends[1]);
    const bool answered = read(ends[0], &seconds, sizeof(seconds)) == sizeof(seconds);
    close(ends[0]);
    waitpid(child, nullptr, 0);
    TORCH_CHECK(answered, "the process that was to be timed failed");
    return seconds;
  }

 private:
  std::string folder_ = std::filesystem::temp_directory_path() / "jit-benchmark-XXXXXX";
};

/// With a cold disk cache, and with the one that this leaves.
const std::array<double, 2>& first_calls() {
  static const std::array<double, 2> seconds = [] {
    const Cache cache;
    return std::array{cache.time_new_process(), cache.time_new_process()};
  }();
  return seconds;
}

BENCH_ROW("jit/first_call") { bench::report_seconds(state, first_calls()[0]); }
BENCH_ROW("jit/first_call_from_disk") { bench::report_seconds(state, first_calls()[1]); }

}  // namespace
