#pragma once

#include <c10/core/Device.h>

#include <utility>

namespace c10::inline sconce {

using DeleterFnPtr = void (*)(void*);

/// Owns memory on a device. The deleter receives the context, which need not be the data.
class DataPtr {
 public:
  DataPtr() = default;
  /// Refers to memory that something else owns.
  DataPtr(void* data, Device device) : data_(data), device_(device) {}
  DataPtr(void* data, void* context, DeleterFnPtr deleter, Device device)
      : data_(data), context_(context), deleter_(deleter), device_(device) {}
  DataPtr(DataPtr&& other) noexcept { swap(other); }
  DataPtr& operator=(DataPtr&& other) noexcept {
    DataPtr(std::move(other)).swap(*this);
    return *this;
  }
  ~DataPtr() {
    if (context_ != nullptr && deleter_ != nullptr) deleter_(context_);
  }

  void* get() const noexcept { return data_; }
  void* mutable_get() noexcept { return data_; }
  void* get_context() const noexcept { return context_; }
  void* release_context() noexcept { return std::exchange(context_, nullptr); }
  DeleterFnPtr get_deleter() const noexcept { return deleter_; }
  Device device() const noexcept { return device_; }
  explicit operator bool() const noexcept { return data_ != nullptr || context_ != nullptr; }
  void clear() noexcept { *this = DataPtr(nullptr, device_); }

 private:
  void swap(DataPtr& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(context_, other.context_);
    std::swap(deleter_, other.deleter_);
    std::swap(device_, other.device_);
  }

  void* data_ = nullptr;
  void* context_ = nullptr;
  DeleterFnPtr deleter_ = nullptr;
  Device device_ = kCPU;
};

struct C10_API Allocator {
  virtual ~Allocator() = default;
  /// Allocates on the current device. Throws OutOfMemoryError.
  virtual DataPtr allocate(size_t bytes) = 0;
  virtual DeleterFnPtr raw_deleter() const { return nullptr; }
  virtual void copy_data(void* destination, const void* source, size_t bytes) const;

 protected:
  void default_copy_data(void* destination, const void* source, size_t bytes) const {
    Allocator::copy_data(destination, source, bytes);
  }
};

/// Replaces a device type's allocator, which must outlive every use.
C10_API void SetAllocator(DeviceType type, Allocator* allocator, uint8_t priority = 0);
C10_API Allocator* GetAllocator(DeviceType type);
inline Allocator* GetCPUAllocator() { return GetAllocator(kCPU); }

}  // namespace c10::inline sconce
