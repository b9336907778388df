#pragma once

#include <ATen/math/Quantized.h>
#include <ATen/native/cuda/common/kernels/Packed16.cuh>

// Weights in 8 or 4 bits become fragments in a thread's registers. No conversion instruction is
// used, since those run at a sixteenth of the speed: a small integer is or-ed into a float whose
// last bit counts 1, which is then taken away.
namespace at::inline sconce::native::cuda {

// The pair of floats whose low bits are the `mask` of `bits`. The compiler would spend two
// instructions on it, and these bound the speed.
template <typename Format>
__device__ unsigned offset_floats(unsigned bits, unsigned mask) {
  constexpr unsigned kUnitLast = Format::kIsBrain ? 0x43004300 : 0x64006400;
  asm("lop3.b32 %0, %0, %1, %2, 0xea;" : "+r"(bits) : "r"(mask), "r"(kUnitLast));
  return bits;
}

// Of two results of offset_floats(), in which only `b` may have bit 7.
template <typename Format>
__device__ unsigned exact_difference(unsigned a, unsigned b) {
  constexpr unsigned kMinusOne = Format::kIsBrain ? 0xbf80bf80 : 0xbc00bc00;
  return Format::fma(b, kMinusOne, a);
}

// Sixteen bytes of a row of the weight, which may be in 16 bits too.
template <typename Format, int kBits>
struct QuantizedRun {
  static constexpr int kValues = 128 / kBits;

  uint4 words;
  unsigned scales;  // In 4 bits: the step, and the offset above it.

  // Values 4 * index and the three after it. In 8 bits they are yet to be scaled.
  __device__ uint2 four(int index) const {
    return {pair(index / 2, index % 2 * 2), pair(index / 2, index % 2 * 2 + 1)};
  }

  // One of the four pairs of eight values. In 8 and 4 bits, threads may differ in `which`.
  __device__ unsigned pair(int octet, int which) const {
    const unsigned all[] = {words.x, words.y, words.z, words.w};
    if constexpr (kBits == 16) {
      return all[which];
    } else if constexpr (kBits == 8) {
      const unsigned bytes = __byte_perm(all[2 * octet], all[2 * octet + 1], 0x100 + which * 0x202);
      return exact_difference<Format>(offset_floats<Format>(bytes, 0x007f007f),
                                      offset_floats<Format>(bytes, 0x00800080));
    } else {
      const unsigned codes = exact_difference<Format>(
          offset_floats<Format>(all[octet] >> math::int4_shift(2) * which, 0x000f000f),
          offset_floats<Format>(math::kInt4Zero * 0x00010001, 0x000f000f));
      return Format::fma(codes, __byte_perm(scales, 0, 0x1010), __byte_perm(scales, 0, 0x3232));
    }
  }
};

}  // namespace at::inline sconce::native::cuda
