#pragma once

// The device's half of a launch. NVRTC, nvcc and host compilers all read this file, so it includes
// nothing.

namespace c10::cuda::inline sconce {

// Decides the class of the exception.
enum class FailureKind : unsigned {
  None,
  Assertion,       // c10::DeviceAssertionError
  Index,           // c10::IndexError
  DivisionByZero,  // c10::Error
  Collective,      // c10::DistBackendError
};

namespace detail {

using Word = unsigned long long;

enum class ValueType : unsigned char { Absent, Signed, Unsigned, Floating };

inline constexpr int kMaxReportedValues = 4;

// Where an assertion is written. The pointers are to device memory; the host fetches the text.
struct AssertionSite {
  const char* text = nullptr;  // the condition, the values' names and the file, each ended by NUL
  const char* function = nullptr;
  unsigned text_size = 0;
  unsigned function_size = 0;
  unsigned line = 0;
};

inline constexpr int kRowsPerWord = 32;

// What a failed launch leaves in mapped host memory.
struct alignas(64) AssertionRecord {
  FailureKind kind;  // written last: anything but None means that the rest is complete
  ValueType types[kMaxReportedValues];
  Word launch_id;
  Word values[kMaxReportedValues];
  unsigned block[3];
  unsigned thread[3];
  AssertionSite site;
  Word row_count;
  Word failed_id;  // what the slot's device word holds now, for other devices

  // Set by the host before the launch.
  unsigned* owner_flag;
  unsigned* rows;     // a bit for each
  Word* replay_word;  // in a graph, the slot's device word...
  Word replay_id;     // ...and what a failure puts there

  unsigned few_rows[24];
};

// A device word, and the value by which it says that something has failed.
struct Signal {
  const Word* word = nullptr;
  Word value = 0;
};

// The two device words of a graph, or of a slot.
inline constexpr int kClaimWord = 0;
inline constexpr int kHaltWord = 1;

}  // namespace detail

// The first parameter of every Sconce kernel, and what TORCH_DSA_KERNEL_ARGS declares.
struct LaunchContext {
  detail::Word* stamp = nullptr;  // mapped host memory, which outlives a lost context
  detail::Word id = 0;
  detail::Word* claim = nullptr;              // device memory; elects the thread that reports
  detail::AssertionRecord* record = nullptr;  // null in a graph, where *claim holds the replay's
  detail::Signal guard{};

#ifdef __CUDACC__
  // Call first, from every thread: waits for the previous kernel, then says that this one runs.
  __device__ __forceinline__ void begin() const {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
#ifndef SCONCE_UNCHECKED
    if ((blockIdx.x | blockIdx.y | blockIdx.z | threadIdx.x | threadIdx.y | threadIdx.z) == 0) {
      *static_cast<volatile detail::Word*>(stamp) = id;
    }
#endif
  }

  // Whether an operand has failed, so that the kernel must write nothing. Call it after begin(),
  // from every thread.
  __device__ __forceinline__ bool is_withheld() const {
#ifdef SCONCE_UNCHECKED
    return false;
#else
    return guard.word != nullptr &&
           __syncthreads_or(*static_cast<const volatile detail::Word*>(guard.word) == guard.value);
#endif
  }

  // Lets a dependent launch start its prologue before this kernel ends.
  __device__ __forceinline__ void release_dependents() const {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.launch_dependents;");
#endif
  }

  // Fails the launch and returns. Any number of threads may call it; the first is reported.
  template <class... Values>
  __device__ __forceinline__ void fail(FailureKind kind, Values... values) const {
    fail_at(detail::AssertionSite{}, kind, values...);
  }

  template <class... Values>
  __device__ __forceinline__ void fail_at(const detail::AssertionSite& site, FailureKind kind,
                                          Values... values) const {
    if (detail::AssertionRecord* const slot = win_record()) report(slot, site, kind, values...);
  }

  // Null for all but the first thread that asks, which must go on to report(). It reads before it
  // swaps, so that a kernel whose every thread fails does not queue on one atomic.
  __device__ __forceinline__ detail::AssertionRecord* win_record() const {
    if (claim == nullptr) {
      __trap();  // the launch has no ticket, and bad data must not pass as good
    }
    const detail::Word taken = record != nullptr ? id : 0;
    if (*static_cast<volatile detail::Word*>(claim) == taken) {
      return nullptr;
    }
    const detail::Word before = atomicExch(claim, taken);
    if (before == taken) {
      return nullptr;
    }
    return record != nullptr ? record : reinterpret_cast<detail::AssertionRecord*>(before);
  }

  template <class... Values>
  __device__ __forceinline__ void report(detail::AssertionRecord* slot,
                                         const detail::AssertionSite& site, FailureKind kind,
                                         Values... values) const {
    static_assert(sizeof...(Values) <= detail::kMaxReportedValues, "too many values to report");
    [[maybe_unused]] int position = 0;
    (store_value(slot, position++, values), ...);
    slot->launch_id = id;
    slot->block[0] = blockIdx.x;
    slot->block[1] = blockIdx.y;
    slot->block[2] = blockIdx.z;
    slot->thread[0] = threadIdx.x;
    slot->thread[1] = threadIdx.y;
    slot->thread[2] = threadIdx.z;
    slot->site = site;
    const volatile detail::AssertionRecord& from_host = *slot;
    unsigned* const owner_flag = from_host.owner_flag;
    // As values: a choice between lvalues would make every thread store `id` on its stack.
    const detail::Word failed_id = record != nullptr ? +id : +from_host.replay_id;
    slot->failed_id = failed_id;
    if (record == nullptr) {
      claim[detail::kHaltWord] = 1;
      *from_host.replay_word = failed_id;
    }
    __threadfence_system();
    *static_cast<volatile FailureKind*>(&slot->kind) = kind;
    __threadfence_system();
    *static_cast<volatile unsigned*>(owner_flag) = 1;
  }

 private:
  template <class T>
  __device__ __forceinline__ static void store_value(detail::AssertionRecord* slot, int position,
                                                     T value) {
    if constexpr (__is_class(T)) {  // Half and BFloat16
      store_value(slot, position, static_cast<float>(value));
    } else if constexpr (__is_enum(T)) {
      store_value(slot, position, static_cast<long long>(value));
    } else if constexpr (T(1) / T(2) != 0) {
      slot->types[position] = detail::ValueType::Floating;
      slot->values[position] = static_cast<detail::Word>(__double_as_longlong(value));
    } else {
      slot->types[position] =
          T(-1) < T(1) ? detail::ValueType::Signed : detail::ValueType::Unsigned;
      slot->values[position] = static_cast<detail::Word>(value);
    }
  }

  __device__ __forceinline__ static void store_value(detail::AssertionRecord* slot, int position,
                                                     bool value) {
    store_value(slot, position, static_cast<int>(value));
  }
#endif
};

}  // namespace c10::cuda::inline sconce

// Last in the parameters of a kernel, or of a device function, that asserts.
#define TORCH_DSA_KERNEL_ARGS \
  [[maybe_unused]] const ::c10::cuda::LaunchContext sconce_launch_context
#define TORCH_DSA_KERNEL_ARGS_PASS sconce_launch_context

// First in a kernel launched by SCONCE_KERNEL_LAUNCH, so that a hard fault names it exactly.
#define SCONCE_KERNEL_BEGIN() sconce_launch_context.begin()

#define SCONCE_DETAIL_KERNEL_FAIL(text, ...)                                                \
  sconce_launch_context.fail_at({text, __func__, sizeof(text), sizeof(__func__), __LINE__}, \
                                ::c10::cuda::FailureKind::Assertion __VA_OPT__(, ) __VA_ARGS__)

// Yields the condition. If it is false the launch fails, with up to four numbers in the report, and
// the thread goes on, so no barrier is skipped.
#define SCONCE_KERNEL_CHECK(condition, ...)                                                   \
  (__builtin_expect(static_cast<bool>(condition), 1)                                          \
       ? true                                                                                 \
       : (SCONCE_DETAIL_KERNEL_FAIL(#condition "\0" #__VA_ARGS__ "\0" __FILE__, __VA_ARGS__), \
          false))

// If the condition is false the launch fails and the thread returns.
#define CUDA_KERNEL_ASSERT2(condition)                         \
  do {                                                         \
    if (__builtin_expect(!(condition), 0)) {                   \
      SCONCE_DETAIL_KERNEL_FAIL(#condition "\0\0" __FILE__, ); \
      return;                                                  \
    }                                                          \
  } while (false)
