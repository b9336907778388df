#include <launch/ScriptedDevice.h>

#include <c10/core/OpFrame.h>
#include <c10/cuda/CUDACachingAllocator.h>

#include <algorithm>

namespace sconce_test {
namespace {

using c10::cuda::driver;
using c10::cuda::FailureKind;
using c10::cuda::LaunchContext;
using c10::cuda::detail::AssertionRecord;
using c10::cuda::detail::Word;

void store(CUdeviceptr address, uint64_t value) {
  __atomic_store_n(reinterpret_cast<uint64_t*>(address), value, __ATOMIC_RELEASE);
}

void run_kernel(const LaunchContext& context, const Step& step) {
  if (step.kind != Kind::Silent) store(c10::cuda::device_address(context.stamp), context.id);
  const int bad = step.bad_at_run != nullptr ? *step.bad_at_run : step.bad;
  if (bad == 0) return;
  AssertionRecord* const record =
      context.record != nullptr
          ? context.record
          : reinterpret_cast<AssertionRecord*>(std::exchange(*context.claim, Word{0}));
  if (record == nullptr) return;
  record->launch_id = context.id;
  record->values[0] = bad;
  record->block[0] = 4;
  record->thread[0] = 17;
  unsigned* const flag = record->owner_flag;
  FailureKind kind = FailureKind::Index;
  __atomic_store(&record->kind, &kind, __ATOMIC_RELEASE);
  __atomic_store_n(flag, 1, __ATOMIC_RELEASE);
}

std::string describe(c10::IntArrayRef values, c10::IntArrayRef notes) {
  return c10::str("bad value ", values[0], " of ", notes[0]);
}

void launch_at(const Step& step, c10::CallSite site) {
  const c10::cuda::KernelHandle kernel{
      nullptr, "scripted", step.kind != Kind::Plain, step.kind != Kind::Silent, {}};
  const int64_t limit = 10;
  Step argument = step;
  void* parameters[] = {nullptr, &argument};
  const c10::cuda::CUDAGuard guard(c10::cuda::current_device());
  c10::cuda::launch_with_parameters(kernel, {.failure_text = {describe, limit}}, parameters, 0,
                                    site);
}

void run_op(const c10::Storage& out, bool is_result, const char* name,
            const std::vector<c10::Storage>& inputs, const Step& step, c10::CallSite site) {
  const c10::detail::OpFrame frame(name, site);
  launch_at(step, c10::CallSite::unknown());
  std::vector<c10::StorageImpl*> reads(inputs.size());
  std::ranges::transform(inputs, reads.begin(), &c10::Storage::unsafeGetStorageImpl);
  c10::StorageImpl* const written = out.unsafeGetStorageImpl();
  const bool overwritten = !is_result && std::ranges::count(reads, written) == 0;
  c10::detail::pass_tickets(reads, {{written, overwritten, is_result}}, frame.outermost());
}

}  // namespace

ScriptedDevice::ScriptedDevice()
    : launch_(driver().cuLaunchKernelEx,
              [this](const CUlaunchConfig* config, CUfunction, void** parameters, void**) {
                return enqueue(
                    config->hStream,
                    std::bind_front(run_kernel, *static_cast<LaunchContext*>(parameters[0]),
                                    *static_cast<Step*>(parameters[1])));
              }),
      write_(driver().cuStreamWriteValue64,
             [this](CUstream stream, CUdeviceptr address, cuuint64_t value, unsigned) {
               return enqueue(stream, std::bind_front(store, address, value));
             }),
      batch_(driver().cuStreamBatchMemOp,
             [this](CUstream stream, unsigned count, CUstreamBatchMemOpParams* first, unsigned) {
               return enqueue(stream, [writes = std::vector(first, first + count)] {
                 for (const auto& write : writes) {
                   store(write.writeValue.address, write.writeValue.value64);
                 }
               });
             }),
      synchronize_(driver().cuStreamSynchronize, [this](CUstream stream) {
        const CUresult status = synchronize_.call_original(stream);
        if (status == CUDA_SUCCESS) run();
        return status;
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
  return driver().cuLaunchHostFunc(stream, at_replay,
                                   &captured_.emplace_back(Captured{this, std::move(step)}));
}

void ScriptedDevice::run(size_t launches) {
  const std::lock_guard lock(mutex_);
  for (; launches != 0 && !queue_.empty(); --launches) {
    queue_.front()();
    queue_.pop_front();
  }
}

void launch(const Step& step, c10::CallSite site) { launch_at(step, site); }

c10::Storage new_storage() {
  return {c10::Storage::use_byte_size_t(), 4, c10::cuda::CUDACachingAllocator::get()};
}

void op_into(const c10::Storage& out, const char* name, const std::vector<c10::Storage>& inputs,
             const Step& step, c10::CallSite site) {
  run_op(out, false, name, inputs, step, site);
}

c10::Storage op(const char* name, const std::vector<c10::Storage>& inputs, const Step& step,
                c10::CallSite site) {
  c10::Storage out = new_storage();
  run_op(out, true, name, inputs, step, site);
  return out;
}

void read(const c10::Storage& storage) {
  const c10::detail::OpFrame frame("to", {});
  synchronize();
  c10::detail::throw_if_failed(*storage.unsafeGetStorageImpl());
  c10::cuda::detail::deliver_uncarried_failure();
}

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
