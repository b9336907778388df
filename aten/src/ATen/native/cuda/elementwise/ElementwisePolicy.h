#pragma once

#include <ATen/native/cuda/elementwise/kernels/ElementwiseLayout.h>
#include <ATen/native/elementwise/ElementwiseProblem.h>

namespace at::inline sconce::native::cuda {

/// Any operands past this many must be int64 numbers, which a variant need not describe.
inline constexpr size_t kDescribedOperands = 21;
inline constexpr size_t kMaxElementwiseOperands = 255;

/// All that tells one elementwise kernel from another. No size or value is among it.
struct ElementwiseVariant {
  /// An operand's dtype index (4 bits), Access (3 bits) and whether it is linear.
  class Slot {
    static_assert(c10::detail::kDtypeIndexBits == 4);

   public:
    Slot() = default;
    Slot(ScalarType dtype, Access access, bool linear)
        : bits_(static_cast<uint8_t>(c10::detail::dtype_index(dtype) |
                                     static_cast<int>(access) << 4 | (linear ? 1 << 7 : 0))) {}
    ScalarType dtype() const { return c10::detail::kDtypes[bits_ & 15]; }
    Access access() const { return static_cast<Access>(bits_ >> 4 & 7); }
    bool linear() const { return bits_ >> 7 != 0; }

   private:
    uint8_t bits_ = 0;
  };

  uint32_t body = 0;
  uint8_t operands = 0;
  uint8_t rank = 0;
  uint8_t width = 1;     ///< Elements in a vector
  uint8_t tile[2] = {};  ///< A tile's edges, in a tiled kernel
  bool ragged = false;   ///< Whether the output's rows start and end within vectors
  bool wide_index = false;
  Slot slots[kDescribedOperands];

  Slot slot(size_t i) const {
    return i < kDescribedOperands ? slots[i] : Slot(kLong, Access::Number, false);
  }
  void set_slot(size_t i, Slot described);

  /// The vectors that each thread of an untiled kernel handles.
  int vectors_per_thread() const;
  /// The elements that neighbouring tiles share along dimension 0: a 32-byte sector's.
  int tile_overlap() const { return ragged ? 2 * width : 0; }
};

struct ElementwiseLaunch {
  ElementwiseVariant variant;
  int64_t blocks = 0;
  SmallVector<uint64_t, 48> args;  ///< An ElementwiseArgs

  /// The addresses and numbers, which follow the two extents.
  uint64_t* operands() { return &args[2]; }
};

/// Chooses the skeleton and each operand's access. A pure function: it needs no device.
ElementwiseLaunch plan_elementwise(const Traversal& traversal);

/// The same for the kernel that takes any size, stride and alignment, an element at a time.
ElementwiseLaunch plan_general_elementwise(const Traversal& traversal);

}  // namespace at::inline sconce::native::cuda
