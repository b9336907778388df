// serve_requests MODEL BATCH LENGTH...: calls a text encoder once for each shape. As each result is
// ready it prints the call's milliseconds, and how many compiles there have been and were waited
// for.

#include <ATen/ATen.h>
#include <ATen/Program.h>
#include <ATen/cuda/JitCache.h>
#include <c10/cuda/CUDAStream.h>

#include <chrono>
#include <iostream>

int main(int argc, char** argv) try {
  TORCH_CHECK(argc >= 4 && argc % 2 == 0, "usage: serve_requests MODEL BATCH LENGTH...");
  const at::Program model = at::Program::load(argv[1], {.device = at::kCUDA});
  for (int i = 2; i < argc; i += 2) {
    const std::vector<int64_t> sizes{std::stoll(argv[i]), std::stoll(argv[i + 1])};
    const at::Tensor ids = at::randint(1000, sizes, at::kLong);
    const at::Tensor mask = at::ones(sizes, at::kLong);
    const auto start = std::chrono::steady_clock::now();
    model({{"input_ids", ids.cuda()}, {"attention_mask", mask.cuda()}});
    c10::cuda::getCurrentCUDAStream().synchronize();
    const std::chrono::duration<double, std::milli> took = std::chrono::steady_clock::now() - start;
    const at::cuda::JitCounters counters = at::cuda::jit_counters();
    std::cout << took.count() << ' ' << counters.compiles << ' ' << counters.waits << '\n'
              << std::flush;
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
