#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/CUDATry.h>
#include <c10/cuda/detail/CUDAFailureHooks.h>
#include <c10/cuda/internal/device/Streams.h>
#include <c10/cuda/internal/failure/LaunchDebugging.h>
#include <c10/cuda/internal/failure/Relay.h>
#include <c10/cuda/internal/failure/SlotPool.h>
#include <c10/cuda/internal/graph/Assembly.h>
#include <c10/cuda/internal/graph/Capture.h>
#include <c10/cuda/internal/launch/CUDALaunch.h>
#include <c10/util/ScopeGuard.h>

#include <fmt/format.h>

namespace c10::cuda::inline sconce {
namespace detail {
namespace {

// Nearly always the current stream, which is found without a lock.
CUDAStream stream_of(CUstream handle) {
  const StreamState& current = current_stream();
  return current.handle == handle && !has_been_replaced(current)
             ? CUDAStream(current)
             : getStreamFromExternal(handle, -1);
}

}  // namespace

Launch::Launch(CUstream stream, const LaunchRequest& request)
    : Launch(stream_of(stream), request) {}

Launch::Launch(const CUDAStream& stream, const LaunchRequest& request) : stream_(stream) {
  capture_ = Capture::for_work_on(stream);
  if (C10_UNLIKELY(capture_ != nullptr)) {
    context_ = capture_->add_launch(stream, request);
    return;
  }

  lane_ = &Lane::of(stream);
  context_.stamp = lane_->stamp_address();
  context_.id = lane_->next_id();
  LaunchInfo info = LaunchInfo::of(request);
  if (request.graph != nullptr) info.graph = request.graph->number();
  if (request.can_assert || request.withheld != nullptr || request.reads_failures) {
    take_slot(stream, request, info);
  }
  if (C10_UNLIKELY(lane_->wants_stack_traces())) keep_stack_trace(*lane_, context_.id, slot_);
  lane_->open(context_.id, info);
}

void Launch::take_slot(const CUDAStream& stream, const LaunchRequest& request, LaunchInfo& info) {
  // Without any stamps, nothing would ever show that the slots can be reused.
  if (!info.stamps && lane_->is_due_for_stamp(context_.id)) {
    // A user's launch may be its thread's first use of CUDA, when no context is current yet.
    const CUDAGuard guard(stream.device_index());
    write_words(stream, {{context_.stamp, context_.id}});
    info.stamps = true;
  }
  SlotPool& pool = SlotPool::of_this_thread(lane_->device());
  slot_ = &pool.take(*lane_, context_.id, request.failure_text.rows);
  if (request.can_assert) slot_->issue(info, request.failure_text, pool.bit());
  if (request.can_assert && request.graph == nullptr) {
    context_.claim = slot_->words() + kClaimWord;
    context_.record = slot_->record();
  }
  if (!request.is_guarded()) return;
  if (const auto tickets = request.withheld != nullptr
                               ? c10::detail::withholding_tickets(*request.withheld)
                               : c10::detail::operand_tickets()) {
    const auto undo = make_scope_fail([this] { abandon(); });
    context_.guard = signal_for(stream, *tickets, *slot_);
  }
}

void Launch::close() noexcept {
  if (!std::exchange(open_, false) || C10_UNLIKELY(capture_ != nullptr)) return;
  const uint64_t horizon = lane_->close(context_.id);
  if (slot_ != nullptr) slot_->set_horizon(horizon);
}

void Launch::submitted() {
  close();
  if (C10_UNLIKELY(capture_ != nullptr)) return;
  if (context_.record != nullptr) {
    c10::detail::TicketRef ticket = slot_->first_reference();
    const bool has_flow = c10::detail::innermost_flow != nullptr;
    if (C10_UNLIKELY(!has_flow || is_outside_ops())) slot_->owner().suspect(ticket);
    if (has_flow) c10::detail::attach_to_current_op(std::move(ticket));
  }
  if (C10_UNLIKELY(Capture::any())) Capture::refuse_stranger(stream_, /*has_launched=*/true);
  if (C10_UNLIKELY(lane_->blocking)) wait_and_check(*lane_, slot_);
}

void Launch::abandon() noexcept {
  if (capture_ != nullptr) return capture_->remove_launch(context_.id);
  // A vendor call may have enqueued some of its work, and a check may have failed after a launch.
  close();
  lane_->erase(context_.id);
}

}  // namespace detail

namespace {

std::string describe(const KernelHandle& kernel, const LaunchConfig& config) {
  const auto text = [](Dim3 size) { return fmt::format("({},{},{})", size.x, size.y, size.z); };
  return fmt::format("while launching {} with grid {}, block {} and {} bytes of shared memory",
                     kernel.name, text(config.grid), text(config.block), config.shared_bytes);
}

void enqueue(const KernelHandle& kernel, const LaunchConfig& config, const CUDAStream& stream,
             void** parameters) {
  CUlaunchAttribute attributes[2];
  unsigned count = 0;
  if (config.dependent && device_properties(stream.device_index()).major >= 9) {
    attributes[count].id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
    attributes[count++].value.programmaticStreamSerializationAllowed = 1;
  }
  if (config.cluster.x * config.cluster.y * config.cluster.z != 1) {
    attributes[count].id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
    attributes[count++].value.clusterDim = {config.cluster.x, config.cluster.y, config.cluster.z};
  }
  const CUlaunchConfig shape{config.grid.x,  config.grid.y,  config.grid.z,       config.block.x,
                             config.block.y, config.block.z, config.shared_bytes, stream,
                             attributes,     count};
  try {
    cuda_try(C10_CUDA_RETRY_OOM(
        driver().cuLaunchKernelEx(&shape, kernel.function, parameters, nullptr)));
  } catch (const CUDAFatalError&) {
    throw;  // an earlier kernel's fault: naming this one would only mislead
  } catch (Error& error) {
    TORCH_RETHROW(error, describe(kernel, config));
  }
}

C10_ALWAYS_INLINE detail::LaunchRequest request_for(const KernelHandle& kernel,
                                                    const LaunchConfig& config, bool has_context,
                                                    CallSite site) {
  return {kernel.name,
          site,
          has_context && kernel.can_assert,
          has_context && kernel.stamps,
          config.failure_text,
          config.withheld,
          nullptr,
          config.reads_failures};
}

// False if the stream has no Assembly.
bool assemble_launch(const KernelHandle& kernel, const LaunchConfig& config,
                     const CUDAStream& stream, void** parameters, size_t context_index,
                     CallSite site) {
  detail::Assembly* const assembly = detail::Assembly::on(stream);
  if (assembly == nullptr) return false;
  const bool has_context = context_index != kNoLaunchContext;
  detail::Capture& capture = *detail::Capture::of_this_thread();
  LaunchContext context =
      capture.add_launch(stream, request_for(kernel, config, has_context, site));
  keep_alive_in_graph(kernel.owner.lock());
  if (has_context) parameters[context_index] = &context;
  assembly->add_kernel(kernel.function, config, parameters);
  return true;
}

}  // namespace

void launch_with_parameters(const KernelHandle& kernel, const LaunchConfig& config,
                            void** parameters, size_t context_index, CallSite site) {
  const CUDAStream stream(detail::current_stream());
  if (C10_UNLIKELY(detail::Capture::any()) &&
      assemble_launch(kernel, config, stream, parameters, context_index, site))
    return;
  const bool has_context = context_index != kNoLaunchContext;
#ifdef SCONCE_UNCHECKED
  LaunchContext context;
  if (has_context) parameters[context_index] = &context;
  enqueue(kernel, config, stream, parameters);
#else
  detail::Launch launch(stream, request_for(kernel, config, has_context, site));
  if (C10_UNLIKELY(detail::Capture::any())) keep_alive_in_graph(kernel.owner.lock());
  if (has_context) parameters[context_index] = const_cast<LaunchContext*>(&launch.context());
  enqueue(kernel, config, stream, parameters);
  launch.submitted();
#endif
}

bool current_stream_is_capturing() {
  return detail::Capture::any() && detail::Capture::of(getCurrentCUDAStream()) != nullptr;
}

void keep_alive_in_graph(const std::shared_ptr<const void>& resource) {
  if (!detail::Capture::any() || resource == nullptr) return;
  if (auto* const capture = detail::Capture::of(getCurrentCUDAStream())) capture->keep(resource);
}

}  // namespace c10::cuda::inline sconce
