#pragma once

// The two 16-bit formats as the tensor cores see them: pairs in 32-bit registers.
namespace at::inline sconce::native::cuda {

struct F16 {
  static constexpr bool kIsBrain = false;
  static __device__ float2 unpack(unsigned pair) {
    float2 values;
    asm("{.reg .b16 x, y; mov.b32 {x, y}, %2; cvt.f32.f16 %0, x; cvt.f32.f16 %1, y;}"
        : "=f"(values.x), "=f"(values.y)
        : "r"(pair));
    return values;
  }
  static __device__ unsigned pack(float x, float y) {
    unsigned pair;
    asm("cvt.rn.f16x2.f32 %0, %2, %1;" : "=r"(pair) : "f"(x), "f"(y));
    return pair;
  }
  static __device__ unsigned fma(unsigned a, unsigned b, unsigned c) {
    asm("fma.rn.f16x2 %0, %0, %1, %2;" : "+r"(a) : "r"(b), "r"(c));
    return a;
  }
};

struct BF16 {
  static constexpr bool kIsBrain = true;
  static __device__ float2 unpack(unsigned pair) {
    return {__uint_as_float(pair << 16), __uint_as_float(pair & 0xffff0000U)};
  }
  static __device__ unsigned pack(float x, float y) {
    unsigned pair;
    asm("cvt.rn.bf16x2.f32 %0, %2, %1;" : "=r"(pair) : "f"(x), "f"(y));
    return pair;
  }
  static __device__ unsigned fma(unsigned a, unsigned b, unsigned c) {
    asm("fma.rn.bf16x2 %0, %0, %1, %2;" : "+r"(a) : "r"(b), "r"(c));
    return a;
  }
};

#define SCONCE_MMA(TYPE)                                                     \
  asm("mma.sync.aligned.m16n8k16.row.col.f32." TYPE "." TYPE                 \
      ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])           \
      : "r"(upper.x), "r"(lower.x), "r"(upper.y), "r"(lower.y), "r"(input.x), "r"(input.y))

// A warp adds the product of 16x16 and 16x8 matrices. A thread gives four terms each of rows lane /
// 4 (upper) and lane / 4 + 8 (lower) of the first, and of column lane / 4 of the second.
template <typename Format>
__device__ void multiply_fragments(float (&sums)[4], uint2 upper, uint2 lower, uint2 input) {
  if constexpr (Format::kIsBrain) {
    SCONCE_MMA("bf16");
  } else {
    SCONCE_MMA("f16");
  }
}
#undef SCONCE_MMA

}  // namespace at::inline sconce::native::cuda
