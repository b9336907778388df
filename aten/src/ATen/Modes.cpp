#include <ATen/Modes.h>

#include <ATen/core/Library.h>
#include <c10/util/ScopeGuard.h>
#include <c10/util/internal/Settings.h>

#include <cmath>
#include <cstdio>
#include <optional>

#if SCONCE_WITH_CUDA
#include <c10/cuda/CUDAGraphsC10Utils.h>
#include <c10/cuda/detail/CUDAFailureHooks.h>
#include <c10/cuda/internal/launch/CUDALaunch.h>

#include <nvtx3/nvToolsExt.h>
#endif

namespace at::inline sconce {
namespace {

constexpr DispatchKeySet kModes{DispatchKey::CheckFinite, DispatchKey::NVTX, DispatchKey::Trace};

thread_local std::ostream* trace_stream = nullptr;

// The ops that this one is made of are not the mode's concern.
void continue_below(DispatchKey key, const OperatorHandle& op, DispatchKeySet keys, Stack* stack) {
  const c10::impl::ExcludeDispatchKeyGuard inner(key);
  op.redispatchBoxed(keys & DispatchKeySet(DispatchKeySet::FULL_AFTER, key), stack);
}

ArrayRef<IValue> arguments_of(const OperatorHandle& op, const Stack* stack) {
  return torch::jit::last(stack, op.schema().arguments().size());
}

ArrayRef<IValue> results_of(const OperatorHandle& op, const Stack* stack) {
  return torch::jit::last(stack, op.schema().returns().size());
}

void trace(const OperatorHandle& op, DispatchKeySet keys, Stack* stack) {
  const std::string call =
      str(op.operator_name(), '(', c10::detail::describe_arguments(arguments_of(op, stack)), ')');
  std::string outcome = "threw";
  const auto print = make_scope_exit([&] {
    const std::string line = str(call, ' ', outcome, " at ", c10::detail::current_op.site.str(),
                                 c10::detail::origin_line(c10::detail::current_origin), '\n');
    trace_stream != nullptr ? static_cast<void>(*trace_stream << line)
                            : static_cast<void>(std::fputs(line.c_str(), stderr));
  });
  continue_below(DispatchKey::Trace, op, keys, stack);
  outcome = "-> " + c10::detail::describe_arguments(results_of(op, stack));
}

enum class Finiteness : uint8_t { Finite, Infinite, NotANumber };

Finiteness finiteness(const IValue& value) {
  if (value.isDouble() && !std::isfinite(value.toDouble())) {
    return std::isnan(value.toDouble()) ? Finiteness::NotANumber : Finiteness::Infinite;
  }
  const c10::impl::ExcludeDispatchKeyGuard unobserved(kModes);
#if SCONCE_WITH_CUDA
  // So that reading the answer spares another thread's capture.
  std::optional<c10::cuda::detail::RelaxedCaptureMode> relaxed;
  if (c10::cuda::detail::capture_in_progress()) relaxed.emplace();
#endif
  Finiteness worst = Finiteness::Finite;
  value.for_each_tensor([&](const Tensor& given) {
    if (!given.is_floating_point() || given.is_meta()) return;
    const Tensor tensor = isFloat8Type(given.scalar_type()) ? given.to(kHalf) : given;
    if (tensor.isfinite().all().item<bool>()) return;
    worst = std::max(
        worst, tensor.isnan().any().item<bool>() ? Finiteness::NotANumber : Finiteness::Infinite);
  });
  return worst;
}

bool computes_values(const FunctionSchema& schema) {
  const std::string& name = schema.name();
  const bool leaves_unset = name.starts_with("aten::empty") ||
                            name.starts_with("aten::new_empty") || name == "aten::resize_";
  const bool is_view = !schema.returns().empty() && schema.returns()[0].alias_info() != nullptr &&
                       !schema.is_mutable();
  return !leaves_unset && (!is_view || name == "aten::to");  // a cast may overflow
}

void check_finite(const OperatorHandle& op, DispatchKeySet keys, Stack* stack) {
  bool checks = computes_values(op.schema());
#if SCONCE_WITH_CUDA
  checks = checks && !c10::cuda::current_stream_is_capturing();
#endif
  if (!checks) return continue_below(DispatchKey::CheckFinite, op, keys, stack);

  const Stack arguments = arguments_of(op, stack).vec();
  Stack outputs;
  Finiteness before = Finiteness::Finite;
  for (size_t i = 0; i < arguments.size(); ++i) {
    if ((op.unsafe_entry().roles.unread >> i & 1) == 0)
      before = std::max(before, finiteness(arguments[i]));
    if (op.schema().arguments()[i].is_write()) outputs.push_back(arguments[i]);
  }
  continue_below(DispatchKey::CheckFinite, op, keys, stack);
  for (const IValue& result : results_of(op, stack)) outputs.push_back(result);
  for (const IValue& output : outputs) {
    const Finiteness after = finiteness(output);
    TORCH_CHECK_VALUE(after <= before, "produced ",
                      after == Finiteness::NotANumber ? "a NaN" : "an infinity", " in ", output,
                      " from (", c10::detail::describe_arguments(arguments), ")");
  }
}

#if SCONCE_WITH_CUDA
void mark_range(const OperatorHandle& op, DispatchKeySet keys, Stack* stack) {
  nvtxRangePushA(op.operator_name().name.c_str());
  const auto pop = make_scope_exit([] { nvtxRangePop(); });
  continue_below(DispatchKey::NVTX, op, keys, stack);
}
#endif

template <auto kFallback>
void install(torch::Library& library, DispatchKey key, bool for_every_thread) {
  library.fallback(torch::CppFunction::makeFromBoxedFunction<kFallback>());
  if (for_every_thread) c10::detail::process_keys = c10::detail::process_keys.add(key);
}

TORCH_LIBRARY_IMPL(_, Trace, m) {
  install<&trace>(m, DispatchKey::Trace, c10::detail::settings().trace);
}

TORCH_LIBRARY_IMPL(_, CheckFinite, m) {
  install<&check_finite>(m, DispatchKey::CheckFinite, c10::detail::settings().check_finite);
}

#if SCONCE_WITH_CUDA
TORCH_LIBRARY_IMPL(_, NVTX, m) {
  install<&mark_range>(m, DispatchKey::NVTX, c10::detail::settings().nvtx);
}
#endif

}  // namespace

TraceGuard::TraceGuard(std::ostream* out) : previous_(std::exchange(trace_stream, out)) {}

TraceGuard::~TraceGuard() { trace_stream = previous_; }

}  // namespace at::inline sconce
