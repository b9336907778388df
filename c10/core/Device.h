#pragma once

#include <c10/util/Exception.h>

#include <string>

namespace c10::inline sconce {

/// The numbers are PyTorch's.
enum class DeviceType : int8_t {
  CPU = 0,
  CUDA = 1,
  Meta = 14,
  PrivateUse1 = 20,
  COMPILE_TIME_MAX_DEVICE_TYPES = 21,
};
inline constexpr int COMPILE_TIME_MAX_DEVICE_TYPES =
    static_cast<int>(DeviceType::COMPILE_TIME_MAX_DEVICE_TYPES);
inline constexpr DeviceType kCPU = DeviceType::CPU;
inline constexpr DeviceType kCUDA = DeviceType::CUDA;
inline constexpr DeviceType kMeta = DeviceType::Meta;
inline constexpr DeviceType kPrivateUse1 = DeviceType::PrivateUse1;

using DeviceIndex = int8_t;

/// A kind of device and, optionally, which one. Index -1 means the current device.
struct C10_API Device {
  using Type = DeviceType;

  constexpr Device(DeviceType type, DeviceIndex index = -1) : type_(type), index_(index) {}
  /// Parses "cpu", "cuda", "cuda:1", "meta" or "privateuseone".
  Device(const std::string& text);

  constexpr DeviceType type() const noexcept { return type_; }
  constexpr DeviceIndex index() const noexcept { return index_; }
  constexpr bool has_index() const noexcept { return index_ != -1; }
  constexpr void set_index(DeviceIndex index) noexcept { index_ = index; }
  constexpr bool is_cpu() const noexcept { return type_ == kCPU; }
  constexpr bool is_cuda() const noexcept { return type_ == kCUDA; }
  constexpr bool is_meta() const noexcept { return type_ == kMeta; }
  constexpr bool is_privateuseone() const noexcept { return type_ == kPrivateUse1; }
  constexpr bool operator==(const Device&) const = default;
  std::string str() const;

 private:
  DeviceType type_;
  DeviceIndex index_;
};

C10_API std::string DeviceTypeName(DeviceType type, bool lower_case = false);
C10_API std::ostream& operator<<(std::ostream& out, DeviceType type);
C10_API std::ostream& operator<<(std::ostream& out, const Device& device);

}  // namespace c10::inline sconce

template <>
struct std::hash<c10::Device> {
  size_t operator()(c10::Device device) const noexcept {
    return static_cast<size_t>(device.type()) << 8 | static_cast<uint8_t>(device.index());
  }
};
