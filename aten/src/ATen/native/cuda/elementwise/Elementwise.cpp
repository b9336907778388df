#include <ATen/native/cuda/elementwise/Elementwise.h>

#include <ATen/cuda/jit/KernelCache.h>
#include <ATen/native/common/Allocate.h>
#include <ATen/native/common/Backend.h>
#include <ATen/native/cuda/elementwise/RecentCalls.h>
#include <ATen/native/elementwise/Binding.h>
#include <ATen/native/elementwise/Elementwise.h>
#include <c10/core/DeviceGuard.h>
#include <c10/cuda/CUDAFunctions.h>
#include <c10/cuda/internal/launch/CUDALaunch.h>
#include <c10/util/internal/BoundedCache.h>
#include <c10/util/internal/PerThread.h>

#include <mutex>

namespace at::inline sconce::native::cuda {
namespace {

constexpr uint32_t kCustomBody = 1U << 31;

uint32_t body_id(const Computation& computation) {
  using c10::detail::dtype_index;
  static_assert(c10::detail::kDtypeIndexBits == 4);
  return static_cast<uint32_t>(computation.functor) | dtype_index(computation.common) << 8 |
         dtype_index(computation.compute) << 12 | dtype_index(computation.result) << 16 |
         uint32_t{computation.rounded} << 20 | uint32_t{computation.checked} << 28;
}

uint32_t body_id(const ElementwiseBody& body) {
  return kCustomBody |
         id_of_body(str(body.name, ' ', body.outputs, ' ', body.statements.size(), ' ',
                        body.statements, body.functions ? body.functions->text : ""));
}

namespace jit = at::cuda::jit;

template <auto kPolicy = plan_elementwise>
ElementwiseLaunch plan_for(const Traversal& traversal, uint32_t body) {
  ElementwiseLaunch plan = kPolicy(traversal);
  plan.variant.body = body;
  TORCH_CHECK(plan.blocks <= INT32_MAX, traversal.numel, " elements are too many for one launch");
  return plan;
}

void launch(const jit::Kernel& kernel, ElementwiseLaunch& plan, StorageImpl* withheld = nullptr) {
  void* parameters[] = {nullptr, plan.args.data()};
  c10::cuda::launch_with_parameters(kernel,
                                    {.grid = {static_cast<unsigned>(plan.blocks)},
                                     .block = {kElementwiseThreads},
                                     .dependent = true,
                                     .withheld = withheld},
                                    parameters, 0);
}

using MakeBody = std::function<ElementwiseBody()>;

jit::Wanted wanted(DeviceIndex device, const ElementwiseVariant& variant,
                   const MakeBody& make_body) {
  return {device, variant, [&] { return elementwise_source(variant, make_body()); }};
}

/// For a kernel that this thread does not have at hand. False if the general one ran instead.
SCONCE_COLD bool launch_slowly(DeviceIndex device, ElementwiseLaunch& plan,
                               const Traversal& traversal, const MakeBody& make_body,
                               StorageImpl* withheld) {
  const jit::Wanted specialised = wanted(device, plan.variant, make_body);
  if (!jit::may_stand_in()) {
    launch(jit::wait_for(specialised), plan, withheld);
    return true;
  }
  ElementwiseLaunch general = plan_for<plan_general_elementwise>(traversal, plan.variant.body);
  const jit::Wanted any_size = wanted(device, general.variant, make_body);
  if (const jit::Kernel* kernel = jit::specialised_if_ready(specialised, {&any_size, 1})) {
    launch(*kernel, plan, withheld);
    return true;
  }
  launch(jit::get_kernel(device, general.variant, any_size.source), general, withheld);
  return false;
}

template <class Body>
bool launch_best(ElementwiseLaunch& plan, const Traversal& traversal, const Body& make_body,
                 StorageImpl* withheld = nullptr) {
  const DeviceIndex device = c10::cuda::current_device();
  const jit::Kernel* const kernel = jit::recent_kernel(device, plan.variant);
  if (kernel == nullptr)
    return launch_slowly(device, plan, traversal, std::cref(make_body), withheld);
  launch(*kernel, plan, withheld);
  return true;
}

/// A call is remembered only once its specialised kernel has run.
C10_NOINLINE void run_and_remember(RecentCalls& recent, const CallSignature& signature,
                                   uint32_t body, ArrayRef<Operand> inputs,
                                   ArrayRef<ScalarType> result_types, Tensor* results,
                                   const MakeBody& make_body) {
  Binding binding(inputs, result_types);
  std::ranges::move(binding.results(), results);
  if (binding.traversal().numel == 0) return;
  ElementwiseLaunch plan = plan_for(binding.traversal(), body);
  const auto run = [&] { return launch_best(plan, binding.traversal(), make_body); };
  if (binding.device().is_meta()) return rehearse(run);
  const DeviceGuard guard(binding.device());
  if (run() && signature.exists()) {
    recent.add(signature,
               {binding.device(), allocate_like(results[0], kByte, kMeta), std::move(plan)});
  }
}

template <class Body>
void run_into_new(uint32_t body, ArrayRef<Operand> inputs, ArrayRef<ScalarType> result_types,
                  Tensor* results, const Body& make_body) {
  const CallSignature signature(body, inputs, result_types);
  RecentCalls& recent = c10::detail::PerThread<RecentCalls>::get();
  RecentCall* const call = recent.find(signature);
  if (call == nullptr) {
    return run_and_remember(recent, signature, body, inputs, result_types, results,
                            std::cref(make_body));
  }

  const DeviceGuard guard(call->device);
  uint64_t* word = call->launch.operands();
  for (size_t i = 0; i < result_types.size(); ++i) {
    results[i] = Tensor(make_intrusive<TensorImpl>(*GetAllocator(kCUDA), result_types[i],
                                                   *call->result_layout.unsafeGetTensorImpl()));
    *word++ = reinterpret_cast<uintptr_t>(raw_data(results[i]));
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Tensor* tensor = inputs[i].tensor;
    *word++ = tensor != nullptr && tensor->is_cuda()
                  ? reinterpret_cast<uintptr_t>(raw_data(*tensor))
                  : by_value(inputs[i]).word;
  }
  const ElementwiseVariant& variant = call->launch.variant;
  const auto source = [&] { return elementwise_source(variant, make_body()); };
  launch(jit::get_kernel(call->device.index(), variant, source), call->launch);
}

}  // namespace

uint32_t id_of_body(std::string text) {
  constexpr size_t kMaxRemembered = 4096;
  struct Ids {
    std::mutex mutex;
    c10::detail::BoundedCache<std::string, uint32_t, kMaxRemembered> by_text;
    uint32_t next = 0;
  };
  static Ids& ids = *new Ids;
  const std::scoped_lock lock(ids.mutex);
  if (ids.by_text.find_and_renew(text) == nullptr) ids.by_text.add(std::move(text), ids.next++);
  return ids.by_text.newest();
}

void run(const ElementwiseProblem& problem) {
  Computation computation = problem.computation;
  const ArrayRef<ElementwiseOperand> operands = problem.traversal.operands;
  if (computation.checked && operands[2].source == Source::Number) {
    // The host can tell, so the launch needs no ticket. Only the bits that survive the cast count.
    if (operands[2].word << (64 - 8 * elementSize(computation.common)) == 0)
      throw_division_by_zero();
    computation.checked = false;
  }
  ElementwiseLaunch plan = plan_for(problem.traversal, body_id(computation));
  launch_best(
      plan, problem.traversal, [&] { return functor_body(computation, operands.size() - 1); },
      problem.withheld);
}

Tensor elementwise(const Computation& computation, ArrayRef<Operand> inputs) {
  Tensor result;
  run_into_new(body_id(computation), inputs, computation.result, &result,
               [&] { return functor_body(computation, inputs.size()); });
  return result;
}

CustomElementwise::CustomElementwise(ElementwiseBody body)
    : body_(std::move(body)), id_(body_id(body_)) {}

SmallVector<Tensor, 1> CustomElementwise::operator()(ArrayRef<Operand> inputs,
                                                     ArrayRef<ScalarType> result_types) const {
  TORCH_CHECK(result_types.size() < kDescribedOperands, "a kernel has at most ", kDescribedOperands,
              " inputs and outputs");
  SmallVector<Tensor, 1> results(result_types.size());
  run_into_new(id_, inputs, result_types, results.data(),
               [&]() -> const ElementwiseBody& { return body_; });
  return results;
}

}  // namespace at::inline sconce::native::cuda
