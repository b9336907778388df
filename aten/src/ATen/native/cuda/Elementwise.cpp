#include <ATen/native/cuda/Elementwise.h>

#include <ATen/cuda/jit/KernelCache.h>
#include <c10/core/DeviceGuard.h>
#include <c10/cuda/CUDAFunctions.h>
#include <c10/cuda/CUDALaunch.h>

#include <map>
#include <mutex>

namespace at::inline sconce::native::cuda {
namespace {

constexpr uint32_t kCustomBody = 1U << 31;

uint32_t body_id(const Computation& computation) {
  return static_cast<uint32_t>(computation.functor) |
         static_cast<uint32_t>(computation.common) << 8 |
         static_cast<uint32_t>(computation.compute) << 12 |
         static_cast<uint32_t>(computation.result) << 16 | uint32_t{computation.rounded} << 20 |
         uint32_t{computation.checked} << 28;
}

// Equal bodies share an id, and so their kernels, however often they are made anew.
uint32_t body_id(const ElementwiseBody& body) {
  constexpr size_t kMaxRemembered = 4096;
  struct Ids {
    std::mutex mutex;
    std::map<std::string, uint32_t> by_text;
    uint32_t next = 0;
  };
  static Ids& ids = *new Ids;
  std::string text = str(body.name, ' ', body.outputs, ' ', body.statements.size(), ' ',
                         body.statements, body.functions ? body.functions->text : "");
  const std::scoped_lock lock(ids.mutex);
  if (ids.by_text.size() == kMaxRemembered) ids.by_text.clear();
  const auto [entry, is_new] = ids.by_text.try_emplace(std::move(text), ids.next);
  ids.next += is_new ? 1 : 0;
  return kCustomBody | entry->second;
}

template <class MakeBody>
void launch_body(const Traversal& traversal, uint32_t id, const MakeBody& make_body) {
  ElementwiseLaunch plan = plan_elementwise(traversal);
  plan.variant.body = id;
  TORCH_CHECK(plan.blocks <= INT32_MAX, traversal.numel, " elements are too many for one launch");
  const DeviceIndex device = c10::cuda::current_device();
  const at::cuda::jit::Kernel& kernel = at::cuda::jit::get_kernel(
      device, plan.variant, [&] { return elementwise_source(plan.variant, make_body()); });
  void* parameters[] = {nullptr, plan.args.data()};
  c10::cuda::launch_with_parameters(kernel,
                                    {.grid = {static_cast<unsigned>(plan.blocks)},
                                     .block = {kElementwiseThreads},
                                     .dependent = c10::cuda::device_properties(device).major >= 9},
                                    parameters, 0);
}

}  // namespace

void run(const ElementwiseProblem& problem) {
  Computation computation = problem.computation;
  const ArrayRef<ElementwiseOperand> operands = problem.traversal.operands;
  if (computation.checked && operands[2].source == Source::Number) {
    // The host can tell, so the launch needs no ticket. Only the bits that survive the cast count.
    if (operands[2].word << (64 - 8 * elementSize(computation.common)) == 0)
      throw_division_by_zero();
    computation.checked = false;
  }
  launch_body(problem.traversal, body_id(computation),
              [&] { return functor_body(computation, operands.size() - 1); });
}

CustomElementwise::CustomElementwise(ElementwiseBody body)
    : body_(std::move(body)), id_(body_id(body_)) {}

void CustomElementwise::launch(Device device, const Traversal& traversal) const {
  if (traversal.numel == 0) return;
  const DeviceGuard guard(device);
  launch_body(traversal, id_, [&]() -> const ElementwiseBody& { return body_; });
}

}  // namespace at::inline sconce::native::cuda
