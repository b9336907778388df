#include <torch/csrc/distributed/c10d/internal/nccl/NcclRank.h>

#include <ATen/core/dispatch/TypedCall.h>
#include <ATen/cuda/jit/KernelCache.h>
#include <ATen/native/common/Allocate.h>
#include <c10/core/detail/OpFrame.h>
#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/detail/CUDAFailureHooks.h>
#include <c10/util/ScopeGuard.h>
#include <torch/csrc/distributed/c10d/internal/nccl/Incident.h>
#include <torch/csrc/distributed/c10d/internal/nccl/Payload.h>

namespace c10d::detail::inline sconce {
namespace {

using at::math::Handshake;
using at::math::Signature;
using Stage = Handshake::Stage;

// NCCL has room for about 2,000 network transfers, a few for each call. It spins until there is
// more, which after an abort is never; and while it waits to launch, it reports no dead peer.
constexpr int64_t kMostQueuedCalls = 64;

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
      skips_(size + 1),
      skips_on_device_(size + 1) {}

NcclRank::~NcclRank() {
  if (communicator_ != nullptr) communicator_->wait_until_gone();
}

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

void NcclRank::launch(Stage stage, Handshake handshake) const {
  c10::cuda::KernelHandle kernel = *kernel_;
  kernel.can_assert = stage == Stage::Judge;
  handshake.stage = stage;
  handshake.rank = rank_;
  handshake.counters = communicator_->counters();
  handshake.skips = communicator_->skips();
  handshake.progress = communicator_->progress();
  c10::cuda::launch(kernel,
                    {.failure_text = {describe_verdict, communicator_->number()},
                     .reads_failures = stage == Stage::Open},
                    handshake);
}

void NcclRank::enqueue(const Collective& call, const Handshake& handshake) {
  cudaStream_t stream = c10::cuda::getCurrentCUDAStream();
  // Under a capture the device begins nothing, so the watchdog times nothing.
  const std::chrono::milliseconds patience(
      c10::cuda::current_stream_is_capturing() ? handshake.call.timeout_ms : 0);
  const auto share = [&]<class T>(T* parts) {
    communicator_->enqueue("NCCL's part of a handshake", patience, [&](ncclComm_t handle) {
      share_among(handshake, parts, sizeof(T), handle, stream);
    });
  };
  launch(Stage::Open, handshake);
  share(handshake.signatures);
  launch(Stage::Compare, handshake);
  communicator_->enqueue("NCCL's collective", patience,
                         [&](ncclComm_t handle) { move_payload(call, handle, stream); });
  launch(Stage::Seal, handshake);
  share(handshake.seals);
  launch(Stage::Judge, handshake);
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
      enqueue(call, {.call = signed_call,
                     .parties = parties,
                     .own = call.peer < 0 ? rank_ : int{rank_ > call.peer},
                     .signatures = signatures,
                     .seals = reinterpret_cast<uint64_t*>(signatures + parties)});
    });
    return receipt;
  });
}

void NcclRank::tell_device_of_skips() {
  for (int peer = -1; peer < size_; ++peer) {
    const int skips = skips_[1 + peer];
    if (skips == skips_on_device_[1 + peer]) continue;
    Handshake recount;
    recount.call.peer = peer;
    recount.call.signature.skips = skips;
    launch(Stage::Recount, recount);
    skips_on_device_[1 + peer] = skips;
  }
}

// Has `queue` put its calls behind the group's earlier ones.
template <class Queue>
void NcclRank::in_turn(const c10::cuda::CUDAStream& stream, int64_t calls, const Queue& queue) {
  if (last_stream_ && last_stream_ != stream) last_end_->block(stream);
  last_stream_ = stream;
  if (last_end_.use_count() != 1) last_end_ = c10::make_intrusive<CallEnd>();
  try {
    tell_device_of_skips();
    queue();
  } catch (...) {
    last_end_->record(stream);  // What was queued still uses the group's memory.
    throw;
  }
  communicator_->count_queued(calls);
  last_end_->record(stream);
}

c10::intrusive_ptr<Work> NcclRank::run(const Collective& call) {
  const at::math::Progress::Call signed_call{
      signature_of(call, rank_),
      checked_timeout(call.timeout == kUnsetTimeout ? timeout_ : call.timeout).count(), call.peer};
  const std::scoped_lock lock(one_call_at_a_time_);
  const c10::cuda::CUDAGuard guard(
      ready_on(call.device, std::chrono::milliseconds(signed_call.timeout_ms)));
  const c10::cuda::CUDAStream stream = c10::cuda::getCurrentCUDAStream();
  if (c10::cuda::detail::check_work_on(stream)) return capture(call, signed_call, stream);
  // Behind a graph, NCCL queues these calls' transfers from the stream too, where no gate reaches.
  communicator_->wait_for_room(*last_end_,
                               is_in_a_graph() ? HostNodeGate::kMostCallsAhead : kMostQueuedCalls);
  at::Tensor receipt;
  in_turn(stream, 1, [&] {
    receipt = enqueue_as_op(call, signed_call);
    if (call.deliver) call.deliver();
  });
  return c10::make_intrusive<NcclWork>(call, std::move(receipt), last_end_, communicator_);
}

NcclRank::CapturedCalls& NcclRank::calls_of_capture(uint64_t id) {
  if (const auto known = captures_[id].lock()) return *known;
  const auto calls = std::make_shared<CapturedCalls>();
  c10::cuda::keep_alive_in_graph(calls);
  c10::cuda::keep_alive_in_graph(communicator_);
  captures_[id] = calls;
  std::erase_if(captures_, [](const auto& entry) { return entry.second.expired(); });
  return *calls;
}

c10::intrusive_ptr<Work> NcclRank::capture(const Collective& call,
                                           const at::math::Progress::Call& signed_call,
                                           const c10::cuda::CUDAStream& stream) {
  CapturedCalls& calls = calls_of_capture(c10::cuda::detail::own_capture_id());
  // The calls share one record of progress, so forked streams must take turns.
  if (calls.last_stream && calls.last_stream != stream) calls.last_end->block(stream);
  calls.gate.before_call(stream);
  at::Tensor receipt = enqueue_as_op(call, signed_call);
  c10::cuda::detail::add_hooked_call(shared_from_this());
  communicator_->or_break([&] {
    calls.gate.after_call(stream, [group = communicator_.get()] { return group->is_broken(); });
  });
  calls.last_stream = stream;
  calls.last_end = c10::make_intrusive<CallEnd>();
  calls.last_end->record(stream);
  if (call.deliver) {
    call.deliver();
    calls.last_end->record(stream);
  }
  return c10::make_intrusive<NcclWork>(call, std::move(receipt), calls.last_end, communicator_);
}

void NcclRank::around_replay(const c10::cuda::CUDAStream& stream, int64_t calls, c10::CallSite site,
                             const std::function<void()>& launch) try {
  const std::scoped_lock lock(one_call_at_a_time_);
  {
    const c10::detail::OpFrame frame("CUDAGraph::replay", site);
    communicator_->wait_for_room(*last_end_, kMostQueuedCalls);
  }
  in_turn(stream, calls, launch);
} catch (...) {
  note_skip(-1, Catcher::Collective);
  throw;
}

// An exception on its way out counts once. One that was kept and is thrown again starts over.
void NcclRank::note_skip(int peer, Catcher catcher) noexcept {
  const std::scoped_lock lock(ending_);
  const std::exception_ptr cause = std::current_exception();
  const Skip last = std::exchange(last_skip_, {cause, peer, catcher});
  const bool is_counted = cause && cause == last.cause && catcher > last.catcher;
  if (is_counted && peer == last.peer) return;
  ++skips_[1 + peer];
  if (is_counted) --skips_[1 + last.peer];
}

void NcclRank::abort() {
  const std::scoped_lock lock(ending_);
  has_ended_ = true;
  if (communicator_ != nullptr) communicator_->break_off("it has been aborted");
}

void NcclRank::shut_down() {
  const std::scoped_lock lock(one_call_at_a_time_);
  if (last_end_->isCreated())
    C10_CUDA_CHECK_WARN(c10::cuda::driver().cuEventSynchronize(last_end_->event()));
  if (communicator_ != nullptr) {
    communicator_->leave();
    if (!is_in_a_graph()) communicator_->wait_until_gone();
  }
  const std::scoped_lock last(ending_);
  has_ended_ = true;
}

}  // namespace c10d::detail::inline sconce
