#include <distributed/nccl/Processes.h>

#include <c10/cuda/CUDADeviceAssertionHost.h>
#include <torch/csrc/distributed/c10d/FileStore.hpp>
#include <torch/csrc/distributed/c10d/ProcessGroupNCCL.hpp>

#include <distributed/nccl/Loopback.h>
#include <support/ChildProcess.h>
#include <support/TempFolder.h>
#include <unistd.h>

#include <csignal>
#include <future>
#include <iostream>

namespace sconce_test {
namespace {

constexpr unsigned kSecondsForAStep = 90;

std::vector<std::string> environment_of(int rank, const std::string& store_path) {
  return {c10::str("SCONCE_TEST_RANK=", rank), "SCONCE_TEST_STORE=" + store_path,
          "OMP_NUM_THREADS=1"};
}

}  // namespace

RankProcess::RankProcess(int its_rank, int its_size, const std::string& store_path)
    : rank(its_rank),
      size(its_size),
      store(c10::make_intrusive<c10d::FileStore>(store_path, size)) {}

void RankProcess::run(int size, const std::function<void(RankProcess&)>& body, int victim) {
  if (is_child_process()) {
    alarm(kSecondsForAStep);
    RankProcess process(std::stoi(std::getenv("SCONCE_TEST_RANK")), size,
                        std::getenv("SCONCE_TEST_STORE"));
    share_the_gpu_over_loopback(process.rank);
    return body(process);
  }
  const TempFolder folder;
  std::vector<std::future<ProcessResult>> ranks(size);
  for (int rank = 0; rank < size; ++rank)
    ranks[rank] =
        std::async(std::launch::async, rerun_current_test, environment_of(rank, folder / "store"));
  std::string logs;
  for (int rank = 0; rank < size; ++rank) {
    const auto [code, out, err] = ranks[rank].get();
    EXPECT_EQ(code, rank == victim ? 128 + SIGKILL : 0) << "rank " << rank;
    logs += c10::str("---- rank ", rank, '\n', out, err);
  }
  if (testing::Test::HasFailure() || !GTEST_FLAG_GET(brief)) std::cout << logs;
}

void RankProcess::step(const std::string& name, const std::function<void()>& part) {
  meet();
  alarm(kSecondsForAStep);
  std::cout << name << "..." << std::flush;
  const auto start = std::chrono::steady_clock::now();
  const c10::cuda::FailureScope own_failures;
  EXPECT_NO_THROW(part());
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  std::cout << ' ' << time.count() << " s\n" << std::flush;
}

void RankProcess::meet() {
  std::vector<std::string> keys(size);
  for (int other = 0; other < size; ++other) keys[other] = c10::str("met/", meetings_, '/', other);
  ++meetings_;
  store->set(keys[rank], "");
  store->wait(keys);
}

Group RankProcess::join(int ranks, std::chrono::milliseconds timeout) const {
  const auto options = c10d::ProcessGroupNCCL::Options::create();
  options->timeout = timeout;
  return c10::make_intrusive<c10d::ProcessGroupNCCL>(store, rank, ranks, options);
}

}  // namespace sconce_test
