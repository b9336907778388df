#include <torch/csrc/distributed/c10d/internal/nccl/NcclRank.h>

#include <ATen/core/dispatch/TypedCall.h>
#include <ATen/cuda/jit/KernelCache.h>
#include <ATen/native/common/Allocate.h>
#include <c10/cuda/CUDAGuard.h>
#include <c10/util/ScopeGuard.h>
#include <torch/csrc/distributed/c10d/internal/nccl/Incident.h>
#include <torch/csrc/distributed/c10d/internal/nccl/NcclWork.h>
#include <torch/csrc/distributed/c10d/internal/nccl/Payload.h>

namespace c10d::inline sconce::detail {
namespace {

using at::math::Handshake;
using at::math::Signature;

constexpr c10::detail::ArgumentRoles kOverwritesSecond{.written = 2, .unread = 2};

void list_input_and_output(const void* erased, c10::detail::ArgumentTensors& tensors) {
  const auto& call = *static_cast<const Collective*>(erased);
  if (call.input.defined()) tensors.push_back({call.input.unsafeGetTensorImpl(), 1});
  if (call.output.defined()) tensors.push_back({call.output.unsafeGetTensorImpl(), 2});
}

std::chrono::milliseconds checked_timeout(std::chrono::milliseconds timeout) {
  TORCH_CHECK_VALUE(timeout.count() > 0, "a time-out must be positive, but is ", timeout.count(),
                    " ms");
  return timeout;
}

at::cuda::jit::KernelSource handshake_source() {
  return {.code = "#include <ATen/native/cuda/collective/kernels/Handshake.cuh>\n",
          .name_expression = "at::native::cuda::sconce_handshake"};
}

}  // namespace

NcclRank::NcclRank(c10::intrusive_ptr<Store> store, int rank, int size,
                   const ProcessGroupNCCL::Options& options)
    : meeting_(std::move(store), options.group_name, rank, size),
      rank_(rank),
      size_(size),
      config_(options.config),
      timeout_(checked_timeout(options.timeout)),
      skips_(size + 1) {}

c10::Device NcclRank::ready_on(std::optional<c10::Device> device,
                               std::chrono::milliseconds timeout) {
  TORCH_CHECK_VALUE(!device || device->is_cuda(), "NCCL takes tensors on a GPU, not on ", *device);
  const bool is_named = device && device->has_index();
  if (communicator_ != nullptr) {
    communicator_->throw_if_broken();
    TORCH_CHECK_VALUE(!is_named || device == device_, "this rank is on ", device_, ", not on ",
                      *device);
    return device_;
  }
  device_ = is_named ? *device : c10::Device(c10::kCUDA, c10::cuda::current_device());
  const c10::cuda::CUDAGuard guard(device_);
  TORCH_CHECK(!c10::cuda::getCurrentCUDAStream().is_capturing(),
              "the group must connect before a capture: call it once, or eagerConnectSingleDevice");
  kernel_ = at::cuda::jit::load_kernel(device_.index(), handshake_source());
  auto fresh = std::make_shared<Communicator>(meeting_, rank_, size_);
  {
    const std::scoped_lock lock(ending_);
    TORCH_CHECK_WITH(DistBackendError, !has_ended_, "the group has been aborted or shut down");
    communicator_ = std::move(fresh);
  }
  communicator_->or_break([&] { communicator_->connect(config_, timeout); });
  return device_;
}

void NcclRank::connect(c10::Device device) {
  const std::scoped_lock lock(one_call_at_a_time_);
  ready_on(device, timeout_);
}

void NcclRank::enqueue(const Collective& call, Handshake handshake) {
  cudaStream_t stream = c10::cuda::getCurrentCUDAStream();
  const int64_t group = communicator_->number();
  // Under a capture the device begins nothing, so the watchdog times nothing.
  const std::chrono::milliseconds patience(
      c10::cuda::getCurrentCUDAStream().is_capturing() ? handshake.call.timeout_ms : 0);
  const auto launch = [&](Handshake::Stage stage) {
    c10::cuda::KernelHandle kernel = *kernel_;
    kernel.can_assert = stage == Handshake::Stage::Judge;
    handshake.stage = stage;
    c10::cuda::launch(kernel,
                      {.failure_text = {describe_verdict, group},
                       .reads_failures = stage == Handshake::Stage::Open},
                      handshake);
  };
  const auto share = [&]<class T>(T* parts) {
    communicator_->enqueue("NCCL's part of a handshake", patience, [&](ncclComm_t handle) {
      share_among(handshake, parts, sizeof(T), handle, stream);
    });
  };
  launch(Handshake::Stage::Open);
  share(handshake.signatures);
  launch(Handshake::Stage::Compare);
  communicator_->enqueue("NCCL's collective", patience,
                         [&](ncclComm_t handle) { move_payload(call, handle, stream); });
  launch(Handshake::Stage::Seal);
  share(handshake.seals);
  launch(Handshake::Stage::Judge);
}

// The handshake's memory is the op's result, and so says how a call with no other went.
at::Tensor NcclRank::enqueue_as_op(const Collective& call,
                                   const at::math::Progress::Call& signed_call) {
  c10::detail::OperandSummary operands;
  operands.add(call.input);
  operands.add(call.output);
  c10::detail::TicketFlow flow(kOverwritesSecond, operands.has_tickets, &call,
                               list_input_and_output);
  return c10::detail::run_in_flow(flow, [&] {
    const int parties = call.peer < 0 ? size_ : 2;
    const auto bytes = static_cast<int64_t>(parties * (sizeof(Signature) + sizeof(uint64_t)));
    at::Tensor receipt = at::native::allocate({bytes}, at::kByte, device_);
    auto* const signatures = static_cast<Signature*>(at::native::raw_data(receipt));
    const auto hold =
        c10::make_scope_fail([&] { communicator_->keep({receipt, call.input, call.output}); });
    // From its first launch on, the peers count on all of it.
    communicator_->or_break([&] {
      enqueue(call, {.stage = {},
                     .call = signed_call,
                     .rank = rank_,
                     .parties = parties,
                     .own = call.peer < 0 ? rank_ : int{rank_ > call.peer},
                     .signatures = signatures,
                     .seals = reinterpret_cast<uint64_t*>(signatures + parties),
                     .counters = communicator_->counters(),
                     .progress = communicator_->progress()});
    });
    return receipt;
  });
}

c10::intrusive_ptr<Work> NcclRank::run(const Collective& call) {
  at::math::Progress::Call signed_call{
      signature_of(call, rank_),
      checked_timeout(call.timeout == kUnsetTimeout ? timeout_ : call.timeout).count(), call.peer};
  const std::scoped_lock lock(one_call_at_a_time_);
  const c10::cuda::CUDAGuard guard(
      ready_on(call.device, std::chrono::milliseconds(signed_call.timeout_ms)));
  const c10::cuda::CUDAStream stream = c10::cuda::getCurrentCUDAStream();
  const bool is_captured = stream.is_capturing();
  signed_call.signature.skips = is_captured ? Signature::kAny : skips_[1 + call.peer].load();
  c10::cuda::keep_alive_in_graph(communicator_);
  if (!is_captured && last_stream_ && last_stream_ != stream) last_end_->block(stream);

  const auto end = std::make_shared<c10::cuda::CUDAEvent>();
  if (!is_captured) {
    last_end_ = end;
    last_stream_ = stream;
  }
  at::Tensor receipt;
  try {
    receipt = enqueue_as_op(call, signed_call);
    if (call.deliver) call.deliver();
  } catch (...) {
    if (!is_captured) end->record(stream);  // What was queued still uses the group's memory.
    throw;
  }
  end->record(stream);
  return c10::make_intrusive<NcclWork>(call, std::move(receipt), end, communicator_);
}

void NcclRank::note_skip(int peer) noexcept {
  const std::scoped_lock lock(ending_);
  const std::exception_ptr cause = std::current_exception();
  if (peer >= 0 || !cause || std::exchange(last_skip_, cause) != cause) ++skips_[1 + peer];
}

void NcclRank::abort() {
  const std::scoped_lock lock(ending_);
  has_ended_ = true;
  if (communicator_ != nullptr) communicator_->break_off("it has been aborted");
}

void NcclRank::shut_down() {
  const std::scoped_lock lock(one_call_at_a_time_);
  if (last_end_ != nullptr && last_end_->isCreated())
    C10_CUDA_CHECK_WARN(c10::cuda::driver().cuEventSynchronize(last_end_->event()));
  if (communicator_ != nullptr) communicator_->leave();
  const std::scoped_lock last(ending_);
  has_ended_ = true;
}

}  // namespace c10d::inline sconce::detail
