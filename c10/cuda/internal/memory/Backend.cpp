// Gives c10/core the devices and their allocators.

#include <c10/core/detail/DeviceBackend.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAEvent.h>
#include <c10/cuda/PinnedAllocator.h>
#include <c10/cuda/internal/device/Devices.h>
#include <c10/cuda/internal/device/PointerDevice.h>

namespace c10::cuda::inline sconce {
namespace {

struct BackendEvent final : c10::detail::BackendEvent {
  explicit BackendEvent(bool timed) : event(timed ? cudaEventDefault : cudaEventDisableTiming) {}

  void record(Stream stream) override { event.record(CUDAStream(stream)); }
  void block(Stream stream) const override { event.block(CUDAStream(stream)); }
  bool query() const override { return event.query(); }
  void synchronize() const override { event.synchronize(); }
  double elapsed_ms(const c10::detail::BackendEvent& end) const override {
    return event.elapsed_time(static_cast<const BackendEvent&>(end).event);
  }

  CUDAEvent event;
};

struct Backend final : c10::detail::DeviceBackend {
  DeviceIndex device_count() noexcept override { return cuda::device_count(); }
  DeviceIndex current_device() override { return detail::resolve_device(-1); }
  DeviceIndex exchange_device(DeviceIndex index) override { return ExchangeDevice(index); }
  void restore_device(DeviceIndex index) noexcept override { detail::restore_device(index); }
  void synchronize() override { device_synchronize(); }
  Allocator* allocator() override { return CUDACachingAllocator::get(); }
  Allocator* pinned_allocator() override { return PinnedAllocator::get(); }
  bool is_pinned(const void* pointer) override { return PinnedAllocator::is_pinned(pointer); }
  Device locate(const void* data, size_t bytes, Device claimed) override {
    return detail::locate_memory(data, bytes, claimed);
  }
  std::unique_ptr<c10::detail::BackendEvent> make_event(bool timed) override {
    return std::make_unique<BackendEvent>(timed);
  }
};

// Early, so that a user's static tensor can be made on the GPU even in a static link.
[[gnu::constructor(101)]] void register_backend() {
  static constinit Backend backend;
  c10::detail::register_cuda_backend(&backend);
}

}  // namespace
}  // namespace c10::cuda::inline sconce
