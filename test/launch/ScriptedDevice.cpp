#include <launch/ScriptedDevice.h>

#include <c10/core/detail/OpFrame.h>
#include <c10/cuda/CUDACachingAllocator.h>

#include <support/ScriptedLaunch.h>

#include <algorithm>

namespace sconce_test {
namespace {

using c10::cuda::driver;
using c10::cuda::FailureKind;
using c10::cuda::LaunchContext;
using c10::cuda::detail::RelayArgs;
using c10::cuda::detail::Word;

void run_kernel(const LaunchContext& context, const Step& step) {
  if (step.kind != Kind::Silent) store_word(context.stamp, context.id);
  const bool withheld = is_raised(context.guard);
  const int bad = step.body ? step.body(withheld) : step.bad_at_run ? *step.bad_at_run : step.bad;
  if (bad != 0) fail_launch(context, FailureKind::Index, {bad});
}

std::string describe(c10::IntArrayRef values, c10::IntArrayRef notes) {
  return c10::str("bad value ", values[0], " of ", notes[0]);
}

void launch_at(const Step& step, c10::CallSite site, c10::StorageImpl* withheld = nullptr) {
  const c10::cuda::KernelHandle kernel{
      nullptr, "scripted", step.kind != Kind::Plain, step.kind != Kind::Silent, {}};
  const int64_t limit = 10;
  Step argument = step;
  void* parameters[] = {nullptr, &argument};
  const c10::cuda::CUDAGuard guard(c10::cuda::current_device());
  c10::cuda::launch_with_parameters(
      kernel, {.failure_text = {describe, limit}, .withheld = withheld}, parameters, 0, site);
}

View all_of(const c10::Storage& storage) {
  return view(storage, 0, storage.nbytes() / sizeof(int));
}

void list_views(const void* views, c10::detail::ArgumentTensors& tensors) {
  for (const View& tensor : *static_cast<const std::vector<View>*>(views)) {
    tensors.push_back({tensor.get(), uint64_t{1} << tensors.size()});
  }
}

bool any_has_tickets(const std::vector<View>& views) {
  return std::ranges::any_of(views, [](const View& tensor) {
    return !tensor->storage().unsafeGetStorageImpl()->tickets().empty();
  });
}

std::vector<View> all_of(const std::vector<c10::Storage>& storages) {
  std::vector<View> views;
  views.reserve(storages.size());
  for (const c10::Storage& storage : storages) views.push_back(all_of(storage));
  return views;
}

}  // namespace

ScriptedDevice::ScriptedDevice()
    : launch_(
          driver().cuLaunchKernelEx,
          [this](const CUlaunchConfig* config, CUfunction kernel, void** parameters, void**) {
            // On the fake driver a kernel's handle is its name. ATen's own do nothing here.
            if (const auto* const name = reinterpret_cast<const char*>(kernel)) {
              if (name != std::string_view(c10::cuda::detail::kRelayName)) return CUDA_SUCCESS;
              return enqueue(config->hStream,
                             std::bind_front(run_relay, *static_cast<RelayArgs*>(parameters[0])));
            }
            return enqueue(config->hStream,
                           std::bind_front(run_kernel, *static_cast<LaunchContext*>(parameters[0]),
                                           *static_cast<Step*>(parameters[1])));
          }),
      batch_(driver().cuStreamBatchMemOp,
             [this](CUstream stream, unsigned count, CUstreamBatchMemOpParams* first, unsigned) {
               return enqueue(stream, [writes = std::vector(first, first + count)] {
                 for (const auto& write : writes) {
                   store_word(reinterpret_cast<Word*>(write.writeValue.address),
                              write.writeValue.value64);
                 }
               });
             }),
      synchronize_(driver().cuStreamSynchronize,
                   [this](CUstream stream) {
                     const CUresult status = synchronize_.call_original(stream);
                     if (status == CUDA_SUCCESS) run();
                     return status;
                   }),
      synchronize_all_(driver().cuCtxSynchronize,
                       [this] {
                         const CUresult status = synchronize_all_.call_original();
                         if (status == CUDA_SUCCESS) run();
                         return status;
                       }),
      free_(driver().cuMemFree, [this](CUdeviceptr address) {
        run();
        return free_.call_original(address);
      }) {
  // The registry waits once as it sets itself up, which would run the queue early.
  launch({});
  synchronize();
}

CUresult ScriptedDevice::enqueue(CUstream stream, std::function<void()> step) {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  if (const CUresult result = driver().cuStreamIsCapturing(stream, &status)) return result;
  if (status == CU_STREAM_CAPTURE_STATUS_NONE) {
    const std::lock_guard lock(mutex_);
    queue_.push_back(std::move(step));
    return CUDA_SUCCESS;
  }
  const auto at_replay = [](void* data) {
    const auto& [device, captured_step] = *static_cast<Captured*>(data);
    const std::lock_guard lock(device->mutex_);
    device->queue_.push_back(captured_step);
  };
  std::unique_lock lock(mutex_);
  Captured& kept = captured_.emplace_back(Captured{this, std::move(step)});
  lock.unlock();
  return driver().cuLaunchHostFunc(stream, at_replay, &kept);
}

void ScriptedDevice::run(size_t launches) {
  const std::lock_guard lock(mutex_);
  for (; launches != 0 && !queue_.empty(); --launches) {
    queue_.front()();
    queue_.pop_front();
  }
}

void launch(const Step& step, c10::CallSite site) { launch_at(step, site); }

c10::Storage new_storage(int64_t elements) {
  return {c10::Storage::use_byte_size_t(), elements * sizeof(int),
          c10::cuda::CUDACachingAllocator::get()};
}

View view(const c10::Storage& storage, int64_t first, int64_t count, int64_t stride) {
  return c10::make_intrusive<c10::TensorImpl>(storage, c10::kInt, count, stride, first);
}

void run_op(const Call& call, c10::CallSite site) {
  const c10::detail::OpFrame frame(call.name, site);
  c10::detail::TicketFlow flow(call.roles, any_has_tickets(call.arguments), &call.arguments,
                               list_views);
  if (call.check) launch_at(*call.check, c10::CallSite::unknown());
  c10::StorageImpl* withheld = nullptr;
  if (call.roles.written != 0 && !call.roles.foreign) {
    const View& target = call.arguments[0];
    if (c10::detail::begin_write(*target)) withheld = target->storage().unsafeGetStorageImpl();
  }
  launch_at(call.step, c10::CallSite::unknown(), withheld);
  if (!c10::detail::needs_ticket_flow()) return;
  const c10::TensorImpl* const result = call.result.get();
  flow.finish({&result, call.result ? 1U : 0U}, false);
}

void op_into(const c10::Storage& out, const char* name, const std::vector<c10::Storage>& inputs,
             const Step& step, c10::CallSite site) {
  std::vector<View> arguments = all_of(inputs);
  arguments.insert(arguments.begin(), all_of(out));
  run_op({name, {.written = 1, .unread = 1}, arguments, step}, site);
}

c10::Storage op(const char* name, const std::vector<c10::Storage>& inputs, const Step& step,
                c10::CallSite site) {
  c10::Storage out = new_storage();
  run_op({name, {}, all_of(inputs), step, all_of(out)}, site);
  return out;
}

View lookup(int bad) { return view(op("embedding", {}, {.bad = bad}), 0, 1); }

std::shared_ptr<bool> copy_into(const View& to, const std::vector<View>& from) {
  auto landed = std::make_shared<bool>(false);
  std::vector<View> arguments = from;
  arguments.insert(arguments.begin(), to);
  const auto body = [landed](bool withheld) {
    *landed = !withheld;
    return 0;
  };
  run_op({"copy_", {.written = 1, .unread = 1}, arguments, {.kind = Kind::Plain, .body = body}});
  return landed;
}

View derived_from(const View& input, bool by_index) {
  const View result = view(new_storage(), 0, 1);
  run_op({"sum", {.indexes = by_index}, {input}, kPlain, result});
  return result;
}

void read(const View& tensor) {
  const c10::detail::OpFrame frame("to", {});
  synchronize();
  c10::detail::throw_if_failed(*tensor);
  c10::cuda::detail::deliver_uncarried_failure();
}

void read(const c10::Storage& storage) { read(all_of(storage)); }

void synchronize() { c10::cuda::getCurrentCUDAStream().synchronize(); }

std::string error_of(const std::function<void()>& body) {
  try {
    body();
  } catch (const c10::Error& error) {
    return error.what();
  }
  return {};
}

}  // namespace sconce_test
