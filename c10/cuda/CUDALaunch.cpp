#include <c10/cuda/CUDALaunch.h>

#include <c10/cuda/CUDAFailureHooks.h>
#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/CUDATry.h>
#include <c10/cuda/internal/Capture.h>
#include <c10/cuda/internal/LaunchDebugging.h>
#include <c10/cuda/internal/Streams.h>
#include <c10/cuda/internal/failure/LaunchTicket.h>

#include <fmt/format.h>

namespace c10::inline sconce::cuda {
namespace detail {
namespace {

// A capture that is not a CUDAGraph's is replayed unseen, so its launches can have no ticket.
bool is_in_foreign_capture(CUstream stream) {
  if (stream == nullptr) return false;  // the default stream cannot be captured
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  C10_CUDA_DRIVER_CHECK(driver().cuStreamIsCapturing(stream, &status));
  return status != CU_STREAM_CAPTURE_STATUS_NONE;
}

// Nearly always the current stream, which is found without a lock.
CUDAStream stream_of(CUstream handle) {
  const CUDAStream current(current_stream());
  return current.stream() == handle ? current : getStreamFromExternal(handle, -1);
}

// A user's launch may be its thread's first use of CUDA, when no context is current yet.
void stamp_by_stream(const CUDAStream& stream, const LaunchContext& context) {
  const CUDAGuard guard(stream.device_index());
  C10_CUDA_DRIVER_CHECK(
      driver().cuStreamWriteValue64(stream, device_address(context.stamp), context.id, 0));
}

}  // namespace

Launch::Launch(CUstream stream, const LaunchRequest& request)
    : Launch(stream_of(stream), request) {}

Launch::Launch(const CUDAStream& stream, const LaunchRequest& request) : stream_(stream) {
  capture_ = Capture::of(stream);
  if (C10_UNLIKELY(capture_ != nullptr)) {
    context_ = capture_->add_launch(stream, request);
    return;
  }

  lane_ = &Lane::of(stream);
  context_.stamp = lane_->stamp_address();
  context_.id = lane_->next_id();
  LaunchInfo info = LaunchInfo::of(request);

  if (request.can_assert && !is_in_foreign_capture(stream)) {
    // Without any stamps, nothing would ever show that the slots can be reused.
    if (!info.stamps && lane_->is_due_for_stamp(context_.id)) {
      stamp_by_stream(stream, context_);
      info.stamps = true;
    }
    ticket_ = &LaunchTicket::issue(*lane_, context_.id, info, request.failure_text);
    context_.claim = ticket_->claim();
    context_.record = ticket_->record();
  }
  if (C10_UNLIKELY(lane_->wants_stack_traces())) keep_stack_trace(*lane_, context_.id, ticket_);
  lane_->open(context_.id, info);
}

void Launch::submitted() {
  open_ = false;
  if (C10_UNLIKELY(capture_ != nullptr)) return;
  const uint64_t horizon = lane_->close(context_.id);
  if (ticket_ != nullptr) {
    ticket_->set_horizon(horizon);
    if (c10::detail::current_op.op != nullptr) {
      c10::detail::attach_to_current_op(c10::detail::TicketRef::reclaim_copy(ticket_));
    }
  }
  if (C10_UNLIKELY(lane_->blocking)) wait_and_check(*lane_, ticket_);
}

void Launch::abandon() noexcept {
  if (capture_ != nullptr) return capture_->remove_launch(context_.id);
  // A vendor call may have enqueued some of its work, and a check may have failed after a launch.
  const uint64_t horizon = lane_->close(context_.id);
  if (ticket_ != nullptr) ticket_->set_horizon(horizon);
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

}  // namespace

void launch_with_parameters(const KernelHandle& kernel, const LaunchConfig& config,
                            void** parameters, size_t context_index, CallSite site) {
  const CUDAStream stream(detail::current_stream());
  const bool has_context = context_index != kNoLaunchContext;
#ifdef SCONCE_UNCHECKED
  static_cast<void>(site);
  LaunchContext context;
  if (has_context) parameters[context_index] = &context;
  enqueue(kernel, config, stream, parameters);
#else
  detail::Launch launch(stream, {kernel.name, site, has_context && kernel.can_assert,
                                 has_context && kernel.stamps, config.failure_text});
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

}  // namespace c10::inline sconce::cuda
