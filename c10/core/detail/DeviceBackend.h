#pragma once

#include <c10/core/Allocator.h>
#include <c10/core/Stream.h>

#include <memory>

namespace c10::detail::inline sconce {

/// What a c10::Event holds.
struct BackendEvent {
  virtual ~BackendEvent() = default;
  virtual void record(Stream stream) = 0;
  virtual void block(Stream stream) const = 0;
  virtual bool query() const = 0;
  virtual void synchronize() const = 0;
  virtual double elapsed_ms(const BackendEvent& end) const = 0;
};

/// All that c10/core knows of CUDA.
struct DeviceBackend {
  /// Zero when there is no usable driver or device.
  virtual DeviceIndex device_count() noexcept = 0;
  /// Throws, saying why, when there is no usable device.
  virtual DeviceIndex current_device() = 0;
  /// Makes `index` current, with its context, and returns the device that was.
  virtual DeviceIndex exchange_device(DeviceIndex index) = 0;
  /// Undoes exchange_device, from a destructor.
  virtual void restore_device(DeviceIndex index) noexcept = 0;
  /// Waits for the current device.
  virtual void synchronize() = 0;
  virtual Allocator* allocator() = 0;
  virtual Allocator* pinned_allocator() = 0;
  virtual bool is_pinned(const void* pointer) = 0;
  /// As locate_memory, for at least one byte.
  virtual Device locate(const void* data, size_t bytes, Device claimed) = 0;
  virtual std::unique_ptr<BackendEvent> make_event(bool timed) = 0;

 protected:
  ~DeviceBackend() = default;
};

/// Called by c10/cuda as the library loads.
C10_API void register_cuda_backend(DeviceBackend* backend) noexcept;
/// Throws in a CPU-only build.
C10_API DeviceBackend& cuda_backend();
C10_API bool has_cuda_device() noexcept;

/// The device of a tensor that views this memory: `claimed`, with its index filled in. Throws if
/// the memory is somewhere else.
C10_API Device locate_memory(const void* data, size_t bytes, Device claimed);

}  // namespace c10::detail::inline sconce
