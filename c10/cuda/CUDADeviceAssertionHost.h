#pragma once

// The host's half of device assertions: who owns a failure, and the registry of launches. See
// docs/assertions.md.

#include <c10/cuda/CUDAMacros.h>
#include <c10/cuda/detail/LaunchContext.h>
#include <c10/macros/Macros.h>
#include <c10/util/ArrayRef.h>
#include <c10/util/CallSite.h>

#include <array>
#include <memory>
#include <string>
#include <utility>
#include <vector>

struct CUstream_st;

// How many delivered failures the registry keeps.
inline constexpr int C10_CUDA_DSA_ASSERTION_COUNT = 10;

namespace c10::inline sconce {
class StorageImpl;
}

namespace c10::cuda::inline sconce {

class CUDAStream;

namespace detail {
class Capture;
class CapturedGraph;
class FlaggedOwner;
class Lane;
struct LaunchInfo;
class OwnerLease;
class Slot;
}  // namespace detail

// Makes one request the owner of the failures of all that is launched while the scope lasts.
// It must end on the thread that began it.
class C10_API FailureScope {
 public:
  // Keeps a request's identity between its scopes. Copy it to whichever thread resumes the request.
  using Handle = std::shared_ptr<detail::OwnerLease>;

  FailureScope();
  // Resumes the request that `handle` came from.
  explicit FailureScope(Handle handle);
  FailureScope(const FailureScope&) = delete;
  FailureScope& operator=(const FailureScope&) = delete;
  ~FailureScope();

  Handle handle() const;

 private:
  friend class detail::FlaggedOwner;

  void enter() noexcept;

  Handle lease_;
  FailureScope* outer_ = nullptr;
};

struct CUDAKernelLaunchInfo {
  const char* launch_filename;  // the user's call of the op or, outside an op, of the launch
  const char* launch_function;
  uint32_t launch_linenum;
  std::string launch_stacktrace;
  const char* kernel_name;
  int device;
  int64_t stream;
  uint64_t generation_number;  // grows along a stream
  const char* op_name;         // empty outside an op
};

struct DeviceAssertionData {
  std::string assertion_msg;
  std::string filename;  // of the assertion, in a user's kernel
  std::string function_name;
  int line_number;
  uint64_t caller;  // the launch's generation_number
  std::array<int32_t, 3> block_id;
  std::array<int32_t, 3> thread_id;
  CUDAKernelLaunchInfo launch;
  bool delivered;
};

// One device's failures.
struct DeviceAssertionsData {
  int32_t assertion_count = 0;
  std::vector<DeviceAssertionData> assertions;
};

class C10_API CUDAKernelLaunchRegistry {
 public:
  static CUDAKernelLaunchRegistry& get_singleton_ref();

  // Whether a launch has failed whose failure nobody has been given yet.
  bool has_failed() const;

  // By device, those failures and the last few delivered ones; and each stream's recent launches.
  std::pair<std::vector<DeviceAssertionsData>, std::vector<CUDAKernelLaunchInfo>> snapshot() const;

  bool gather_launch_stacktrace;   // set it before other threads launch
  bool enabled_at_runtime = true;  // has no effect: assertions cannot be switched off
  const bool enabled_at_compile_time = true;

 private:
  CUDAKernelLaunchRegistry();
};

// The failures in snapshot(), as text. Delivers none of them.
C10_API std::string c10_retrieve_device_side_assertion_info();

// Words what a kernel passed to LaunchContext::fail. `notes` is copied at the launch.
struct FailureText {
  std::string (*describe)(IntArrayRef values, IntArrayRef notes) = nullptr;
  IntArrayRef notes{};
  int64_t rows = 0;  // how many the kernel may report as bad
};

namespace detail {

struct LaunchRequest {
  const char* kernel;
  CallSite site = CallSite::unknown();
  bool can_assert = false;
  bool stamps = false;
  FailureText failure_text{};
  StorageImpl* withheld = nullptr;
  // For a replay, which passes its ticket on by itself.
  const CapturedGraph* graph = nullptr;
  bool reads_failures = false;  // of the graph's inputs or the op's, and so needs a slot

  bool is_guarded() const noexcept {
    return withheld != nullptr || (reads_failures && graph == nullptr);
  }
};

// A launch in the making. Unless submitted() is reached, it leaves no trace.
class C10_API Launch {
 public:
  Launch(const CUDAStream& stream, const LaunchRequest& request);
  Launch(CUstream_st* stream, const LaunchRequest& request);
  Launch(const Launch&) = delete;
  Launch& operator=(const Launch&) = delete;
  ~Launch() {
    if (C10_UNLIKELY(open_)) abandon();
  }

  const LaunchContext& context() const noexcept { return context_; }
  CUstream_st* handle() const noexcept { return stream_; }
  // Null unless it can fail, or reads whether others have.
  Slot* slot() const noexcept { return slot_; }
  // Says that the driver has it, before which its ticket means nothing. submitted() does so too.
  void close() noexcept;
  void submitted();

 private:
  void take_slot(const CUDAStream& stream, const LaunchRequest& request, LaunchInfo& info);
  void abandon() noexcept;

  LaunchContext context_;
  CUstream_st* stream_;
  Lane* lane_ = nullptr;
  Slot* slot_ = nullptr;
  Capture* capture_ = nullptr;
  bool open_ = true;
};

}  // namespace detail
}  // namespace c10::cuda::inline sconce

#define SCONCE_DETAIL_KERNEL_LAUNCH(stamps, name, kernel, blocks, threads, shared, stream, ...)  \
  do {                                                                                           \
    ::c10::cuda::detail::Launch sconce_launch_(stream, {name, ::c10::CallSite(), true, stamps}); \
    kernel<<<blocks, threads, shared, sconce_launch_.handle()>>>(__VA_ARGS__ __VA_OPT__(, )      \
                                                                     sconce_launch_.context());  \
    C10_CUDA_CHECK_WO_DSA(cudaGetLastError(), "while launching ", name);                         \
    sconce_launch_.submitted();                                                                  \
  } while (false)

// Launches a kernel whose parameters end in TORCH_DSA_KERNEL_ARGS. Needs CUDAException.h.
#define TORCH_DSA_KERNEL_LAUNCH(kernel, ...) \
  SCONCE_DETAIL_KERNEL_LAUNCH(false, #kernel, kernel, __VA_ARGS__)

// The same for a kernel that starts with SCONCE_KERNEL_BEGIN().
#define SCONCE_KERNEL_LAUNCH(kernel, ...) \
  SCONCE_DETAIL_KERNEL_LAUNCH(true, #kernel, kernel, __VA_ARGS__)
