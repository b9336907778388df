#include <ATen/program/run/Rehearsal.h>

#include <ATen/Functions.h>
#include <ATen/program/passes/Traits.h>
#include <ATen/program/run/Examples.h>
#include <c10/core/DeviceGuard.h>
#include <c10/core/internal/Rehearsal.h>

#if SCONCE_WITH_CUDA
#include <ATen/cuda/CuBLAS.h>
#include <ATen/cuda/JitCache.h>
#include <ATen/cuda/NVRTC.h>
#include <ATen/cuda/jit/Background.h>
#include <ATen/program/run/cuda/BareWaits.h>
#include <c10/cuda/CUDADeviceAssertionHost.h>
#endif

#include <random>

namespace at::inline sconce::program {
namespace {

bool has_node(const Model& model, bool (*is_wanted)(const Node&)) {
  bool found = false;
  for_each_node(model.graph.main, [&](const Node& node) { found |= is_wanted(node); });
  return found;
}

// A replay copies its inputs, and the bytes of its results.
void copy_as_a_replay_does(ArrayRef<Program::Argument> inputs, Device device) {
  for (const Program::Argument& input : inputs) {
    if (input.value.isTensor()) input.value.toTensor().clone();
  }
  at::empty({16}, at::device(device).dtype(kByte)).clone();
}

// Made-up inputs may be refused, and that is nobody's concern.
bool try_call(Instance& instance, const std::function<int64_t()>& size) {
  const Loaded& loaded = *instance.loaded;
  try {
    const auto inputs =
        example_inputs(loaded.plain.model.signature, loaded.device, loaded.narrow, size);
    instance.call(inputs, CallSite::unknown());
    copy_as_a_replay_does(inputs, loaded.device);
    return true;
  } catch (const c10::Error&) {
    return false;
  }
}

#if SCONCE_WITH_CUDA

// Kernels differ by a size's magnitude and by its powers of two, so both are spread evenly.
void call_with_many_inputs(Instance& instance) {
  constexpr int kCalls = 1000;
  constexpr int kCallsBetweenWaits = 50;  // The compiler's queue is bounded.
  constexpr int kMostBits = 13;
  if (instance.loaded->plain.model.signature.symbols.empty()) return;
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): the same cache on every run
  const auto size = [&] {
    const auto bits = random() % (kMostBits + 1);
    const auto zeros = random() % 2 == 0 ? 0 : random() % (bits + 1);
    return static_cast<int64_t>(((1U << bits) + random() % (1U << bits)) >> zeros << zeros);
  };
  for (int call = 1; call <= kCalls; ++call) {
    try_call(instance, size);
    if (call % kCallsBetweenWaits == 0) at::cuda::wait_for_compiles();
  }
}

// Whatever goes wrong here, the real load or call will meet and report.
std::jthread head_start(const std::function<void()>& work) noexcept {
  try {
    return std::jthread([work] {
      try {
        work();
      } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
      }
    });
  } catch (const std::exception&) {
    return {};
  }
}

bool multiplies(const Model& model) {
  return std::ranges::any_of(model.graph.main.nodes, [](const Node& node) {
    return is_one_of(node, {"linear", "matmul", "mm", "addmm", "bmm", "einsum"});
  });
}

void rehearse(Device device, Rehearsal::Sizes sizes, Model model, const Rehearsal::Load& load) {
  // Loading cuBLASLt takes as long as making the context, and needs none.
  std::jthread library;
  if (multiplies(model)) library = head_start([] { at::cuda::CuBLASLt::library.problem(); });
  if (!model.missing.empty() || has_node(model, is_foreign)) return;

  c10::detail::begin_rehearsal();
  const c10::impl::ExcludeDispatchKeyGuard no_modes(c10::detail::OperatorEntry::with_modes({}));
  // A new thread is on device 0 already, and so need not wait for the context.
  std::optional<DeviceGuard> guard;
  if (device.index() != 0) guard.emplace(device);
  std::optional<at::cuda::jit::background::Pause> pause(std::in_place);
  const std::shared_ptr<Instance> instance = load(std::move(model));
  call_with_typical_inputs(*instance);
  pause.reset();

  // Now that nothing waits for it, a second call starts the libraries.
  library = {};
  call_with_typical_inputs(*instance);
  if (sizes == Rehearsal::Sizes::Many) call_with_many_inputs(*instance);
}

#endif

}  // namespace

Rehearsal::Rehearsal([[maybe_unused]] Device device, [[maybe_unused]] Sizes sizes,
                     [[maybe_unused]] const Read& read, [[maybe_unused]] const Load& load) {
#if SCONCE_WITH_CUDA
  if (!device.is_cuda()) return;
  context_ = head_start([device] {
    const DeviceGuard guard(device);
    may_meet_bare_waits();  // Its first search takes milliseconds.
  });
  rehearsal_ = head_start([=] {
    at::cuda::NVRTC::library.problem();
    rehearse(device, sizes, read(), load);
  });
#endif
}

bool takes_made_up_inputs(const Model& model) {
  return !has_node(
      model, [](const Node& node) { return is_foreign(node) || node.kind == Node::Kind::Loop; });
}

void call_with_typical_inputs(Instance& instance) {
#if SCONCE_WITH_CUDA
  std::optional<c10::cuda::FailureScope> own_failures;
  if (instance.loaded->device.is_cuda()) own_failures.emplace();
#endif
  const bool varies = !instance.loaded->plain.model.signature.symbols.empty();
  for (const int64_t size : {16, 128, 2}) {
    if (try_call(instance, [&] { return size; }) || !varies) return;
  }
}

}  // namespace at::inline sconce::program
