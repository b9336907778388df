#include <c10/cuda/internal/failure/Relay.h>

#include <c10/cuda/CUDAGraphsC10Utils.h>
#include <c10/cuda/CUDATry.h>
#include <c10/cuda/internal/device/Devices.h>
#include <c10/cuda/internal/failure/RelayKernel.h>

namespace c10::cuda::inline sconce::detail {
namespace {

void launch_relay(const CUDAStream& stream, RelayArgs args) {
  static auto* const kernel = [] {
    const RelaxedCaptureMode relaxed;
    CUlibrary library = nullptr;
    C10_CUDA_DRIVER_CHECK(C10_CUDA_RETRY_OOM(
        driver().cuLibraryLoadData(&library, kRelayPtx, nullptr, nullptr, 0, nullptr, nullptr, 0)));
    return reinterpret_cast<CUfunction>(
        cuda_try<&DriverAPI::cuLibraryGetKernel>(library, kRelayName));
  }();
  const CUlaunchConfig shape{1, 1, 1, RelayArgs::kSignals, 1, 1, 0, stream, nullptr, 0};
  void* parameters[] = {&args};
  C10_CUDA_DRIVER_CHECK(
      C10_CUDA_RETRY_OOM(driver().cuLaunchKernelEx(&shape, kernel, parameters, nullptr)));
}

bool has_stream_writes(DeviceIndex device) {
  static constinit PerDevice<std::atomic<int>> answers{};  // one more than the attribute
  if (answers[device].load(std::memory_order_relaxed) == 0) {
    answers[device] = 1 + cuda_try<&DriverAPI::cuDeviceGetAttribute>(
                              CU_DEVICE_ATTRIBUTE_CAN_USE_64_BIT_STREAM_MEM_OPS, device);
  }
  return answers[device].load(std::memory_order_relaxed) > 1;
}

// Has no word if the launch has finished clean.
Signal watch(const LaunchTicket& launch, DeviceIndex device, Slot& watcher) {
  Slot* const slot = launch.slot();
  if (slot == nullptr) return {};
  watcher.watch(*slot);
  const bool is_near = launch.lane->device() == device;
  return {is_near ? slot->words() + kClaimWord : &slot->record()->failed_id, launch.id};
}

}  // namespace

void write_words(const CUDAStream& stream, ArrayRef<WordWrite> writes) {
  if (!has_stream_writes(stream.device_index())) {
    for (const auto& [address, value] : writes) launch_relay(stream, {address, value, value});
    return;
  }
  SmallVector<CUstreamBatchMemOpParams, 3> batch;
  for (const auto& [address, value] : writes) {
    auto& write = batch.emplace_back().writeValue;
    write.operation = CU_STREAM_MEM_OP_WRITE_VALUE_64;
    write.address = device_address(address);
    write.value64 = value;
  }
  C10_CUDA_DRIVER_CHECK(driver().cuStreamBatchMemOp(stream, batch.size(), batch.data(), 0));
}

void relay_failures(const CUDAStream& stream, c10::detail::Ticket& tickets, WordWrite verdict,
                    Slot& watcher) {
  RelayArgs args{verdict.address, verdict.value, 0};
  unsigned count = 0;
  tickets.for_each_launch([&](c10::detail::Ticket& launch) {
    if (count == RelayArgs::kSignals) {
      launch_relay(stream, args);
      args.signals[0] = {verdict.address, verdict.value};
      count = 1;
    }
    args.signals[count++] =
        watch(static_cast<LaunchTicket&>(launch), stream.device_index(), watcher);
  });
  launch_relay(stream, args);
}

Signal signal_for(const CUDAStream& stream, c10::detail::Ticket& tickets, Slot& watcher) {
  const LaunchTicket& own = watcher.ticket();
  // Another stream's launch may fail while the kernel runs, and then only some blocks would see it.
  if (tickets.members().empty() && static_cast<LaunchTicket&>(tickets).lane == own.lane) {
    return watch(static_cast<LaunchTicket&>(tickets), stream.device_index(), watcher);
  }
  Word* const word = watcher.words() + kHaltWord;
  relay_failures(stream, tickets, {word, 1}, watcher);
  return {word, 1};
}

}  // namespace c10::cuda::inline sconce::detail
