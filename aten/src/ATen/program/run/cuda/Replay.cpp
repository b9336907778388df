#include <ATen/program/run/cuda/Replay.h>

#include <ATen/cuda/JitCache.h>
#include <ATen/native/common/Allocate.h>
#include <ATen/program/run/Peers.h>
#include <ATen/program/run/Shape.h>
#include <ATen/program/run/cuda/BareWaits.h>
#include <c10/core/internal/failure/FailureChain.h>
#include <c10/core/internal/failure/TicketWatch.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAErrors.h>
#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/DriverAPI.h>
#include <c10/cuda/internal/check/Upcalls.h>
#include <c10/cuda/internal/device/WaitGate.h>
#include <c10/util/internal/Settings.h>

#include <list>
#include <numeric>

namespace at::inline sconce::program {
namespace {

using c10::cuda::detail::ScratchPool;
using c10::detail::FailureChain;

// No capture survives another thread's bare wait for the device, and that wait fails too.
constinit std::atomic<bool> captures_meet_waits = false;

bool must_assemble(const Plan& plan) {
  return captures_meet_waits || (plan.spares_bare_waits && may_meet_bare_waits());
}

void capture_into(c10::cuda::CUDAGraph& graph, const std::function<void()>& body,
                  MempoolId_t pool) try {
  graph.capture(body, pool);
} catch (const c10::CUDADriverError& error) {
  if (error.report().code == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED &&
      !captures_meet_waits.exchange(true)) {
    TORCH_WARN(
        "programs will capture no more graphs: another thread spoiled a capture, as "
        "cudaDeviceSynchronize() does. Call c10::cuda::device_synchronize() instead");
  }
  throw;
}

void assemble_into(c10::cuda::CUDAGraph& graph, const std::function<void()>& body, MempoolId_t pool,
                   const Plan& plan) try {
  TORCH_CHECK_NOT_IMPLEMENTED(groups_of(plan.model.graph).empty(),
                              "a collective cannot be assembled into a graph");
  graph.assemble(body, pool);
} catch (const c10::NotImplementedError&) {
  if (!captures_meet_waits) {
    TORCH_WARN_ONCE(
        "a program is not replayed as a graph, which makes small calls slower. It uses cuBLASLt, "
        "cuDNN or NCCL, "
        "whose kernels only a stream capture can record, and this process has code that names "
        "cudaDeviceSynchronize() or cuCtxSynchronize(), which fail during one. If no other thread "
        "calls those "
        "while the program runs, load it with {.replay = true}; otherwise {.replay = false} "
        "silences this");
  }
  throw;
}

// A new storage, so that no earlier call's failure is on it. It owns nothing, and yet does not
// count as exposed.
Storage storage_at(void* address, size_t bytes, Device device) {
  auto storage = make_intrusive<StorageImpl>(0, GetAllocator(kCUDA));
  StorageImpl borrowed(bytes, DataPtr(address, device), nullptr);
  storage->swap_data(borrowed);
  return storage;
}

Tensor without_repeats(const Tensor& tensor) {
  DimVector sizes(tensor.sizes());
  for (size_t dim = 0; dim < sizes.size(); ++dim) {
    if (tensor.strides()[dim] == 0) sizes[dim] = std::min<int64_t>(sizes[dim], 1);
  }
  return native::make_view(tensor, sizes, tensor.strides(), tensor.storage_offset());
}

// Gives a storage, and so all its views, memory of its own.
void move_out_of_pool(const Storage& storage, CallSite site) {
  const auto bytes = static_cast<int64_t>(storage.nbytes());
  const Tensor own =
      Tensor(make_intrusive<TensorImpl>(storage, kByte, bytes, 1, 0)).clone(std::nullopt, site);
  storage.unsafeGetStorageImpl()->swap_data(*storage_of(own));
}

}  // namespace

Replay::Layout::Layout(const Tensor& of)
    : dtype(of.scalar_type()),
      sizes(of.sizes()),
      strides(of.strides()),
      offset(of.storage_offset()) {}

Tensor Replay::Layout::on(Storage storage, int64_t shift) const {
  return Tensor(
      make_intrusive<TensorImpl>(std::move(storage), dtype, sizes, strides, offset + shift));
}

bool Replay::is_callers_capture_under_way() {
  return c10::cuda::detail::this_thread_captures() ||
         c10::cuda::currentStreamCaptureStatusMayInitCtx() != c10::cuda::CaptureStatus::None;
}

bool Replay::can_capture_now(const BoundPlan& bound) {
  return !c10::detail::settings().launch_blocking && c10::cuda::CUDACachingAllocator::isEnabled() &&
         !at::cuda::compiles_are_pending() && !c10::cuda::detail::capture_in_progress() &&
         (must_assemble(bound.plan) || c10::cuda::detail::is_gate_idle(bound.device.index()));
}

Replay::Replay(const BoundPlan& bound, const Stack& inputs, const Stack& size_values, size_t end,
               Stopwatch* stopwatch)
    : bound_(bound),
      end_(end),
      stopwatch_(stopwatch),
      has_size_values_(!size_values.empty()),
      inputs_(inputs.size()) {
  const auto is_copied = copied_inputs(bound.plan.model.signature, inputs);
  Stack captured = inputs;
  stand_in_for_large_inputs(captured, is_copied);
  const std::vector<const StorageImpl*> lasting = bound.lasting(captured);
  const FailureChain chain(lasting);

  const std::shared_ptr<ScratchPool> pool = ScratchPool::of(c10::cuda::getCurrentCUDAStream());
  pool_ = pool;
  // Or a stream of the user's would itself be captured, under the other threads that use it.
  const c10::cuda::CUDAStreamGuard aside(c10::cuda::getDefaultCUDAStream());
  const auto body = [&] {
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (!is_copied[i]) continue;
      const Tensor& input = inputs[i].toTensor();
      captured[i] =
          native::allocate(input.sizes(), input.strides(), input.scalar_type(), bound.device);
      inputs_[i].copy = {storage_of(captured[i])->mutable_data(), span_of(input)};
    }
    // With no line of its own, a failure takes that of each replay.
    Interpreter interpreter = bound.start(captured, size_values, CallSite::unknown());
    interpreter.stopwatch = stopwatch;
    interpreter.run_until(end);
    note_live_values(interpreter, captured, size_values);
  };
  must_assemble(bound.plan) ? assemble_into(graph_, body, pool->id, bound.plan)
                            : capture_into(graph_, body, pool->id);
}

void Replay::stand_in_for_large_inputs(Stack& inputs, ArrayRef<bool> is_copied) {
  std::map<const StorageImpl*, Storage> stand_ins;
  for (size_t i = 0; i < inputs.size(); ++i) {
    StorageImpl* const storage = storage_of(inputs[i]);
    if (storage == nullptr || is_copied[i]) continue;
    Storage& stand_in = stand_ins[storage];
    if (!stand_in)
      inputs_[i].stand_in = stand_in =
          storage_at(storage->mutable_data(), storage->nbytes(), bound_.device);
    inputs[i] = Layout(inputs[i].toTensor()).on(stand_in);
  }
}

void Replay::note_live_values(const Interpreter& interpreter, const Stack& inputs,
                              const Stack& size_values) {
  Stack made;
  for (const Slot slot : read_from(bound_.plan, end_)) {
    const IValue& value = interpreter.get(slot);
    StorageImpl* const storage = storage_of(value);
    if (storage == nullptr || storage->device() != bound_.device || bound_.owns(storage) ||
        place_in(size_values, storage) < size_values.size()) {
      if (!value.isNone()) live_.push_back({.slot = slot, .value = value});
      continue;
    }
    const size_t input = place_in(inputs, storage);
    const bool is_input = input < inputs.size();
    const size_t which = is_input ? input : place_in(made, storage);
    if (!is_input && which == made.size()) {
      made.push_back(value);
      made_.push_back({storage->mutable_data(), storage->nbytes()});
    }
    live_.push_back({slot,
                     is_input ? Live::Home::Input : Live::Home::Pool,
                     {},
                     which,
                     Layout(value.toTensor())});
  }
}

void Replay::copy_in(const Stack& inputs, CallSite site) const {
  for (size_t i = 0; i < inputs.size(); ++i) {
    const auto [address, bytes] = inputs_[i].copy;
    if (bytes == 0) continue;
    const Tensor input = without_repeats(inputs[i].toTensor());
    Layout(input)
        .on(storage_at(address, bytes, bound_.device), -input.storage_offset())
        .copy_(input, false, site);
  }
}

void Replay::launch(const Stack& inputs, CallSite site) {
  std::list<c10::detail::StandIn> stand_ins;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (const Storage& stand_in = inputs_[i].stand_in)
      stand_ins.emplace_back(*stand_in.unsafeGetStorageImpl(), *storage_of(inputs[i]));
  }
  graph_.replay(site);
}

Tensor Replay::view_of(const Live& live, const Stack& inputs, ArrayRef<Storage> made) const {
  const Layout& layout = live.layout;
  if (live.home == Live::Home::Pool) return layout.on(made[live.which]);
  const Tensor& input = inputs[live.which].toTensor();
  const bool is_copied = inputs_[live.which].copy.address != nullptr;
  const int64_t start = is_copied ? input.storage_offset() * input.element_size() : 0;
  const Tensor tensor =
      layout.on(input.storage(), start / static_cast<int64_t>(elementSize(layout.dtype)));
  // An export may end by copying an input to itself, which is free only if it is the same Tensor.
  const bool is_input = layout.dtype == input.scalar_type() && tensor.sizes() == input.sizes() &&
                        tensor.strides() == input.strides() &&
                        tensor.storage_offset() == input.storage_offset();
  return is_input ? input : tensor;
}

void Replay::reserve_results() const {
  if (end_ != bound_.plan.model.graph.main.nodes.size()) return;
  const auto add = [](size_t sum, const Extent& extent) { return sum + extent.bytes; };
  if (std::accumulate(made_.begin(), made_.end(), size_t{0}, add) <= kMostCopiedBytes) return;
  SmallVector<DataPtr, 4> room;
  for (const Extent& extent : made_) room.push_back(GetAllocator(kCUDA)->allocate(extent.bytes));
}

std::optional<std::vector<Tensor>> Replay::run(const Stack& inputs, CallSite site) {
  const std::shared_ptr<ScratchPool> pool = pool_.lock();
  if (pool == nullptr) return std::nullopt;
  const std::scoped_lock turn(pool->turn);
  copy_in(inputs, site);
  launch(inputs, site);

  SmallVector<Storage, 8> made;
  for (const auto& [address, bytes] : made_)
    made.push_back(storage_at(address, bytes, bound_.device));
  Interpreter interpreter = bound_.interpreter(site);
  for (const Live& live : live_) {
    if (live.home == Live::Home::Elsewhere) {
      interpreter.set(live.slot, live.value);
      continue;
    }
    const Tensor tensor = view_of(live, inputs, made);
    if (live.home == Live::Home::Pool)
      FailureChain::current()->end_in(*tensor.unsafeGetTensorImpl());
    interpreter.set(live.slot, tensor);
  }
  interpreter.has_size_values = has_size_values_;
  interpreter.stopwatch = stopwatch_;
  std::vector<Tensor> outputs = bound_.outputs(interpreter.run_from(end_), site);
  for (const Storage& storage : made) {
    const auto views_it = [&](const Tensor& output) {
      return output.defined() && output.storage().is_alias_of(storage);
    };
    if (std::ranges::any_of(outputs, views_it)) move_out_of_pool(storage, site);
  }
  return outputs;
}

}  // namespace at::inline sconce::program
