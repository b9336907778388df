#pragma once

#include <c10/core/Device.h>

#include <initializer_list>

namespace c10::inline sconce {

/// A call goes to the kernel of the highest key among its tensors' and its thread's.
enum class DispatchKey : uint8_t {
  CPU,
  CUDA,
  PrivateUse1,
  Meta,
  /// Brought by a tensor or a dtype argument that is only for storage, such as an 8-bit float. The
  /// built-in ops that compute refuse it, and for all others it falls through.
  StorageOnlyDtype = 5,
  // Modes. Gaps leave room for more, since compiled programs hold these numbers.
  Fuse = 6,
  CheckFinite = 8,
  NVTX = 9,
  Trace = 10,
  TESTING_ONLY_GenericMode = 12,  ///< PyTorch's key for a user's own mode
  Undefined = 15,                 ///< An undefined tensor's: any op refuses it

  // Aliases, for registration only: they serve every back end that has no kernel of its own.
  CompositeExplicitAutograd = 16,
  CompositeImplicitAutograd = 17,
  CatchAll = CompositeImplicitAutograd,
};

C10_API const char* toString(DispatchKey key);
C10_API std::ostream& operator<<(std::ostream& out, DispatchKey key);

class DispatchKeySet {
 public:
  enum Full : uint8_t { FULL };
  enum FullAfter : uint8_t { FULL_AFTER };
  enum Raw : uint8_t { RAW };

  constexpr DispatchKeySet() = default;
  constexpr DispatchKeySet(Full /*tag*/) : bits_(bit(DispatchKey::Undefined) - 1) {}
  /// Every key below `key`: what a kernel masks with before it redispatches.
  constexpr DispatchKeySet(FullAfter /*tag*/, DispatchKey key) : bits_(bit(key) - 1) {}
  constexpr DispatchKeySet(Raw /*tag*/, uint64_t bits) : bits_(static_cast<uint32_t>(bits)) {}
  constexpr explicit DispatchKeySet(DispatchKey key) : bits_(bit(key)) {}
  constexpr explicit DispatchKeySet(std::initializer_list<DispatchKey> keys) {
    for (const DispatchKey key : keys) bits_ |= bit(key);
  }

  constexpr bool has(DispatchKey key) const { return (bits_ & bit(key)) != 0; }
  constexpr bool empty() const { return bits_ == 0; }
  constexpr uint64_t raw_repr() const { return bits_; }
  constexpr DispatchKeySet add(DispatchKey key) const { return {RAW, bits_ | bit(key)}; }
  constexpr DispatchKeySet remove(DispatchKey key) const { return {RAW, bits_ & ~bit(key)}; }
  constexpr DispatchKeySet operator|(DispatchKeySet b) const { return {RAW, bits_ | b.bits_}; }
  constexpr DispatchKeySet operator&(DispatchKeySet b) const { return {RAW, bits_ & b.bits_}; }
  constexpr DispatchKeySet operator-(DispatchKeySet b) const { return {RAW, bits_ & ~b.bits_}; }
  constexpr bool operator==(const DispatchKeySet&) const = default;

  /// CPU for the empty set: a call with no tensor and no device runs there.
  constexpr DispatchKey highestPriorityTypeId() const {
    return static_cast<DispatchKey>(31 - __builtin_clz(bits_ | 1));
  }

 private:
  static constexpr uint32_t bit(DispatchKey key) { return 1U << static_cast<int>(key); }

  uint32_t bits_ = 0;
};

C10_API std::ostream& operator<<(std::ostream& out, DispatchKeySet keys);

}  // namespace c10::inline sconce

namespace c10::detail::inline sconce {

constexpr DispatchKey backend_key(DeviceType type) {
  if (type == kCPU) return DispatchKey::CPU;
  if (type == kCUDA) return DispatchKey::CUDA;
  return type == kMeta ? DispatchKey::Meta : DispatchKey::PrivateUse1;
}

}  // namespace c10::detail::inline sconce
