// Random requests interleave on a device and on the CPU. Each must end the same way on both.

#include <c10/cuda/CUDAEvent.h>

#include <failure/Service.h>
#include <launch/ScriptedDevice.h>
#include <support/Gpu.h>

#include <chrono>
#include <numeric>
#include <random>

namespace sconce_test {
namespace {

using c10::cuda::FailureScope;

struct Tally {
  int64_t served = 0;
  int64_t refused = 0;
  int64_t shared_reads = 0;
};

class Trial {
 public:
  Trial(Machine& machine, unsigned seed, Tally& tally)
      : machine_(machine), random_(seed), tally_(tally) {
    static const std::array streams{c10::cuda::getDefaultCUDAStream(),
                                    c10::cuda::getStreamFromPool(), c10::cuda::getStreamFromPool()};
    streams_ = streams;
    last_step_.record();
  }

  void run(int steps) {
    for (int i = 0; i < steps && !testing::Test::HasFailure(); ++i) {
      as_worker(pick(kWorkers),
                [&](int worker) { pick(5) == 0 ? finish(worker) : advance(worker); });
    }
    for (int i = 0; i < kWorkers; ++i) as_worker(i, [&](int worker) { finish(worker); });
    last_step_.block(c10::cuda::getCurrentCUDAStream());
    for (size_t i = 0; i < service_.shared().size(); ++i) read_shared(i);
    c10::cuda::device_synchronize();
  }

 private:
  struct Request {
    FailureScope::Handle scope;  // the first worker does without
    at::Tensor value;
    at::Tensor expected;
    bool is_bad = false;
  };

  int pick(int count) { return static_cast<int>(random_() % count); }

  void as_worker(int worker, const std::function<void(int)>& step) {
    Request& request = requests_[worker];
    const c10::cuda::CUDAStreamGuard guard(streams_[worker % streams_.size()]);
    last_step_.block(guard.current_stream());
    if (worker != 0 && !request.scope) request.scope = FailureScope().handle();
    std::optional<FailureScope> scope;
    if (request.scope) scope.emplace(request.scope);
    if (!request.value.defined()) {
      const Ints first{pick(9), pick(9), pick(9), pick(9)};
      request.value = service_.constant(first);
      request.expected = oracle_.constant(first);
    }
    machine_.vary_pace(random_());
    step(worker);
    last_step_.record();
  }

  Instruction draw_instruction() {
    Instruction instruction{static_cast<Instruction::Kind>(pick(Instruction::kCount)), Ints(kWidth),
                            Ints(kPoolSize), pick(16) == 0};
    for (int& token : instruction.tokens) token = pick(kTableSize);
    std::iota(instruction.positions.begin(), instruction.positions.end(), 0);
    std::ranges::shuffle(instruction.positions, random_);
    instruction.positions.resize(kWidth);
    if (pick(4) == 0) instruction.tokens[pick(kWidth)] = kTableSize + pick(9);
    if (pick(8) == 0) instruction.positions[pick(kWidth)] = kPoolSize + pick(9);
    return instruction;
  }

  void advance(int worker) {
    Request& request = requests_[worker];
    const Instruction instruction = draw_instruction();
    request.is_bad = request.is_bad || !error_of([&] {
                                          request.expected =
                                              oracle_.run(worker, instruction, request.expected);
                                        }).empty();
    const std::string error =
        error_of([&] { request.value = service_.run(worker, instruction, request.value); });
    if (error.empty()) return;
    EXPECT_TRUE(request.is_bad) << "in instruction " << int{instruction.kind} << ": " << error;
    request = {};
  }

  void finish(int worker) {
    Request& request = requests_[worker];
    const int ending = pick(8);
    if (ending == 0 && request.scope) {
      request = {};  // its client has gone
      return;
    }
    if (!request.is_bad) {
      if (ending == 1) synchronize();
      EXPECT_EQ(machine_.read(request.value), cpu_->read(request.expected));
      ++tally_.served;
      read_shared(pick(std::ssize(service_.shared())));
    } else {
      if (ending == 1) {
        EXPECT_NE(error_of(synchronize), "");
      }
      for (int i = 0; i < 1 + ending % 2; ++i) {
        EXPECT_NE(error_of([&] { machine_.read(request.value); }), "") << "read " << i;
      }
      ++tally_.refused;
    }
    // The next may have the same owner.
    request = {.scope = pick(2) == 0 ? request.scope : nullptr, .value = {}, .expected = {}};
  }

  void read_shared(size_t which) {
    Ints values;
    const std::string error = error_of([&] { values = machine_.read(service_.shared()[which]); });
    if (!error.empty()) {
      EXPECT_TRUE(std::ranges::any_of(requests_, &Request::is_bad)) << "all were told: " << error;
      return;
    }
    EXPECT_EQ(values, cpu_->read(oracle_.shared()[which])) << "in shared tensor " << which;
    ++tally_.shared_reads;
  }

  Machine& machine_;
  std::mt19937 random_;
  Tally& tally_;
  c10::ArrayRef<c10::cuda::CUDAStream> streams_;
  std::unique_ptr<Machine> cpu_ = aten_machine(at::kCPU);
  Service service_{machine_};
  Service oracle_{*cpu_};
  std::array<Request, kWorkers> requests_;
  c10::cuda::CUDAEvent last_step_;
};

void run_trials(Machine& machine, const std::function<bool(unsigned seed)>& goes_on) {
  const Warnings of_clients_that_have_gone;
  Tally tally;
  unsigned seed = 0;
  for (; goes_on(seed) && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE(c10::str("seed ", seed));
    ASSERT_NO_THROW(Trial(machine, seed, tally).run(300));
  }
  std::cout << seed << " programs: " << tally.served << " requests served, " << tally.refused
            << " refused, " << tally.shared_reads << " reads of shared tensors\n";
  EXPECT_GT(std::min({tally.served, tally.refused, tally.shared_reads}), 3 * seed);
}

TEST(RandomRequests, EndAsOnTheCpuOnTheScriptedDevice) {
  SCONCE_ON_SCRIPTED_DEVICE(device);
  run_trials(*scripted_machine(device), [](unsigned seed) { return seed < 150; });
}

TEST(RandomRequests, EndAsOnTheCpuOnThreadsThatShareTheScriptedDevice) {
  SCONCE_ON_SCRIPTED_DEVICE(device);
  std::array<std::jthread, 4> threads;
  for (std::jthread& thread : threads) {
    thread = std::jthread(
        [&] { run_trials(*scripted_machine(device), [](unsigned seed) { return seed < 8; }); });
  }
}

TEST(RandomRequests, EndAsOnTheCpuForAMinuteOnTheGpu) {
  SCONCE_NEEDS_GPU();
  const auto end = std::chrono::steady_clock::now() + std::chrono::minutes(1);
  run_trials(*aten_machine(at::kCUDA),
             [&](unsigned /*seed*/) { return std::chrono::steady_clock::now() < end; });
}

}  // namespace
}  // namespace sconce_test
