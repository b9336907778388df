#pragma once

// Hopper's warpgroup matrix instruction: sums[64, N] += A[64, 16] * transpose(B[N, 16]), with B in
// shared memory. Thread t holds, for each run j of 8 columns, sums[4j] and sums[4j + 1]
// at row 16 * (t / 32) + t % 32 / 4, column 8j + 2 * (t % 4), and the next two 8 rows further down.
namespace at::inline sconce::native::cuda::wgmma {

using Descriptor = unsigned long long;

// Rows of 128 bytes under the 128-byte swizzle, as the copy engine delivers them.
inline __device__ Descriptor swizzled(unsigned address) {
  return Descriptor{(address & 0x3ffff) >> 4} | 1ULL << 16 | 64ULL << 32 | 1ULL << 62;
}

// Rows 16 bytes apart, whose second 8 elements lie `half_offset` bytes after the first.
inline __device__ Descriptor cells(unsigned address, unsigned half_offset) {
  return Descriptor{(address & 0x3ffff) >> 4} | Descriptor{half_offset >> 4} << 16 | 8ULL << 32;
}

// A B that is not transposed: swizzled rows of 64 columns, with the next 64 `box_bytes` further on.
inline __device__ Descriptor swizzled_columns(unsigned address, unsigned box_bytes) {
  return Descriptor{(address & 0x3ffff) >> 4} | Descriptor{box_bytes >> 4} << 16 | 64ULL << 32 |
         1ULL << 62;
}

inline __device__ Descriptor advance(Descriptor operand, int bytes) { return operand + bytes / 16; }

inline __device__ void begin() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
inline __device__ void commit() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

template <int kLeftRunning>
__device__ void wait() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(kLeftRunning) : "memory");
}

// Keeps the compiler from moving a use of the sums across begin() or wait().
template <int kCount>
__device__ void pin(float (&sums)[kCount]) {
#pragma unroll
  for (int i = 0; i < kCount; ++i) asm volatile("" : "+f"(sums[i])::"memory");
}

// Or the making of operands past begin(), where each would wait for the product before it.
template <int kCount>
__device__ void pin(uint4 (&operands)[kCount]) {
#pragma unroll
  for (uint4& a : operands) asm volatile("" : "+r"(a.x), "+r"(a.y), "+r"(a.z), "+r"(a.w)::"memory");
}

#define SCONCE_SLOTS_8 "%0,%1,%2,%3,%4,%5,%6,%7"
#define SCONCE_SLOTS_16 SCONCE_SLOTS_8 ",%8,%9,%10,%11,%12,%13,%14,%15"
#define SCONCE_SLOTS_24 SCONCE_SLOTS_16 ",%16,%17,%18,%19,%20,%21,%22,%23"
#define SCONCE_SLOTS_32 SCONCE_SLOTS_24 ",%24,%25,%26,%27,%28,%29,%30,%31"
#define SCONCE_SLOTS_64                                              \
  SCONCE_SLOTS_32                                                    \
  ",%32,%33,%34,%35,%36,%37,%38,%39,%40,%41,%42,%43,%44,%45,%46,%47" \
  ",%48,%49,%50,%51,%52,%53,%54,%55,%56,%57,%58,%59,%60,%61,%62,%63"
#define SCONCE_SLOTS_96                                              \
  SCONCE_SLOTS_64                                                    \
  ",%64,%65,%66,%67,%68,%69,%70,%71,%72,%73,%74,%75,%76,%77,%78,%79" \
  ",%80,%81,%82,%83,%84,%85,%86,%87,%88,%89,%90,%91,%92,%93,%94,%95"
#define SCONCE_SLOTS_128                                                         \
  SCONCE_SLOTS_96                                                                \
  ",%96,%97,%98,%99,%100,%101,%102,%103,%104,%105,%106,%107,%108,%109,%110,%111" \
  ",%112,%113,%114,%115,%116,%117,%118,%119,%120,%121,%122,%123,%124,%125,%126,%127"
#define SCONCE_SUMS_4(i) "+f"(sums[i]), "+f"(sums[i + 1]), "+f"(sums[i + 2]), "+f"(sums[i + 3])
#define SCONCE_SUMS_8(i) SCONCE_SUMS_4(i), SCONCE_SUMS_4(i + 4)
#define SCONCE_SUMS_16(i) SCONCE_SUMS_8(i), SCONCE_SUMS_8(i + 8)
#define SCONCE_SUMS_24(i) SCONCE_SUMS_16(i), SCONCE_SUMS_8(i + 16)
#define SCONCE_SUMS_32(i) SCONCE_SUMS_16(i), SCONCE_SUMS_16(i + 16)
#define SCONCE_SUMS_64(i) SCONCE_SUMS_32(i), SCONCE_SUMS_32(i + 32)
#define SCONCE_SUMS_96(i) SCONCE_SUMS_64(i), SCONCE_SUMS_32(i + 64)
#define SCONCE_SUMS_128(i) SCONCE_SUMS_64(i), SCONCE_SUMS_64(i + 64)

#define SCONCE_WGMMA_OF(N, TYPE, COUNT, OPERANDS, ...)                         \
  asm volatile("wgmma.mma_async.sync.aligned.m64n" #N "k16.f32." TYPE "." TYPE \
               " {" SCONCE_SLOTS_##COUNT "}, " OPERANDS ";"                    \
               : SCONCE_SUMS_##COUNT(0)                                        \
               : __VA_ARGS__)
#define SCONCE_WGMMA(N, ...)                 \
  if constexpr (Format::kIsBrain) {          \
    SCONCE_WGMMA_OF(N, "bf16", __VA_ARGS__); \
  } else {                                   \
    SCONCE_WGMMA_OF(N, "f16", __VA_ARGS__);  \
  }

// A is in shared memory too. Without kAdds, the sums are overwritten.
#define SCONCE_DEFINE_MULTIPLY(N, COUNT, OPERANDS)                                   \
  template <typename Format, bool kAdds = true>                                      \
  __device__ void multiply(float(&sums)[COUNT], Descriptor a, Descriptor b) {        \
    SCONCE_WGMMA(N, COUNT, OPERANDS ", 1, 1, 0, 0", "l"(a), "l"(b), "n"(int{kAdds})) \
  }

SCONCE_DEFINE_MULTIPLY(32, 16, "%16, %17, %18")
SCONCE_DEFINE_MULTIPLY(64, 32, "%32, %33, %34")
SCONCE_DEFINE_MULTIPLY(128, 64, "%64, %65, %66")
SCONCE_DEFINE_MULTIPLY(192, 96, "%96, %97, %98")
SCONCE_DEFINE_MULTIPLY(256, 128, "%128, %129, %130")

// A is in registers, as pairs laid out like 16 columns of sums. With kInColumns, B comes from
// swizzled_columns().
#define SCONCE_DEFINE_MULTIPLY_HELD(N, COUNT, OPERANDS, LAYOUT)                                   \
  template <typename Format, bool kInColumns = false>                                             \
  __device__ void multiply_held(float(&sums)[COUNT], uint4 a, Descriptor b) {                     \
    SCONCE_WGMMA(N, COUNT, OPERANDS ", 1, 1, 1, " LAYOUT, "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), \
                 "l"(b), "n"(int{kInColumns}))                                                    \
  }

SCONCE_DEFINE_MULTIPLY_HELD(16, 8, "{%8, %9, %10, %11}, %12", "%13")
SCONCE_DEFINE_MULTIPLY_HELD(32, 16, "{%16, %17, %18, %19}, %20", "%21")
SCONCE_DEFINE_MULTIPLY_HELD(48, 24, "{%24, %25, %26, %27}, %28", "%29")
SCONCE_DEFINE_MULTIPLY_HELD(64, 32, "{%32, %33, %34, %35}, %36", "%37")
SCONCE_DEFINE_MULTIPLY_HELD(128, 64, "{%64, %65, %66, %67}, %68", "%69")
SCONCE_DEFINE_MULTIPLY_HELD(256, 128, "{%128, %129, %130, %131}, %132", "%133")

}  // namespace at::inline sconce::native::cuda::wgmma
