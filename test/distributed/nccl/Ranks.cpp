#include <distributed/nccl/Ranks.h>

#include <ATen/math/Handshake.h>
#include <c10/cuda/CUDAGuard.h>

#include <support/FakeDriver.h>
#include <support/ScriptedLaunch.h>

#include <thread>

namespace sconce_test {
namespace {

using c10::cuda::driver;
using c10::cuda::FailureKind;
using c10::cuda::LaunchContext;

constexpr int kMostRanks = 4;

thread_local bool looks_up_a_bad_index = false;

void run_handshake(const LaunchContext& context, const at::math::Handshake& handshake) {
  const auto [kind, sequence, first, count] = handshake.run(is_raised(context.guard));
  if (kind != at::math::Handshake::Verdict::kClean)
    fail_launch(context, FailureKind::Collective, {kind, sequence, first, count});
}

// On the fake driver a kernel's handle is its name.
std::function<void()> on_the_host(std::string_view name, void** parameters) {
  if (name == c10::cuda::detail::kRelayName)
    return std::bind_front(run_relay, *static_cast<c10::cuda::detail::RelayArgs*>(parameters[0]));
  std::optional<at::math::Handshake> handshake;
  if (name == "sconce_handshake") handshake = *static_cast<at::math::Handshake*>(parameters[1]);
  return [handshake, context = *static_cast<LaunchContext*>(parameters[0]),
          fails = looks_up_a_bad_index] {
    store_word(context.stamp, context.id);
    if (handshake) run_handshake(context, *handshake);
    if (fails && context.claim != nullptr) fail_launch(context, FailureKind::Index, {7});
  };
}

Ranks::Device installed(Ranks::Device device) {
  if (device == Ranks::Device::Scripted) fake_driver::install({.devices = kMostRanks});
  fake_nccl::install();
  return device;
}

}  // namespace

Ranks::Ranks(Device device)
    : device_(installed(device)),
      launch_(driver().cuLaunchKernelEx, [this](const CUlaunchConfig* config, CUfunction kernel,
                                                void** parameters, void** extra) {
        fake_nccl::finish_this_threads_work();
        if (device_ == Device::Real)
          return launch_.call_original(config, kernel, parameters, extra);
        fake_nccl::run_in_stream(config->hStream,
                                 on_the_host(reinterpret_cast<const char*>(kernel), parameters));
        return CUDA_SUCCESS;
      }) {
  if (device == Device::Real) return;
  // The fake driver serves one thread at a time, so no rank can wait for another inside it.
  replay_.emplace(driver().cuGraphLaunch, [this](CUgraphExec graph, CUstream stream) {
    const CUresult status = replay_->call_original(graph, stream);
    fake_nccl::finish_this_threads_work();
    return status;
  });
  write_words_.emplace(driver().cuStreamBatchMemOp, [](CUstream, unsigned count,
                                                       CUstreamBatchMemOpParams* writes, unsigned) {
    for (const auto& write : std::span(writes, count))
      store_word(reinterpret_cast<c10::cuda::detail::Word*>(write.writeValue.address),
                 write.writeValue.value64);
    return CUDA_SUCCESS;
  });
}

void Ranks::run(int size, const std::function<void(int rank)>& body) const {
  std::vector<std::jthread> threads;
  threads.reserve(size);
  for (int rank = 0; rank < size; ++rank) {
    threads.emplace_back([&, rank] {
      const auto card = static_cast<c10::DeviceIndex>(device_ == Device::Scripted ? rank : 0);
      const c10::cuda::CUDAStreamGuard guard(c10::cuda::getStreamFromPool(false, card));
      EXPECT_NO_THROW(body(rank)) << "rank " << rank;
    });
  }
}

void Ranks::run_alone(const std::function<void(const Group&, const at::Tensor& x)>& body) const {
  run(1, [&](int rank) {
    const Group group = join(rank, 1);
    const at::Tensor x = on_gpu({1});
    group->allreduce({x});
    body(group, x);
  });
}

Group Ranks::join(int rank, int size, std::chrono::milliseconds timeout) const {
  const auto options = c10d::ProcessGroupNCCL::Options::create();
  options->timeout = timeout;
  return c10::make_intrusive<c10d::ProcessGroupNCCL>(store_, rank, size, options);
}

at::Tensor Ranks::failed_data() {
  const at::Tensor table = on_gpu({1, 2, 3}).view({1, 3});
  const at::Tensor index = at::tensor({7}).cuda();
  looks_up_a_bad_index = true;
  const at::Tensor row = at::embedding(table, index);
  looks_up_a_bad_index = false;
  return row.view({3});
}

}  // namespace sconce_test
