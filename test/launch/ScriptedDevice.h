#pragma once

// A GPU on top of the fake driver that runs queued launches only when it is told to, or waited for.
// Its kernels stamp and fail as LaunchContext does.

#include <c10/core/Storage.h>
#include <c10/cuda/CUDAException.h>
#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/CUDALaunch.h>
#include <c10/cuda/FaultInjection.h>

#include <support/FakeDriver.h>
#include <support/Thrown.h>

#include <deque>
#include <functional>
#include <list>
#include <mutex>
#include <string>
#include <vector>

namespace sconce_test {

class ScriptedDevice {
 public:
  ScriptedDevice();

  void run(size_t launches = SIZE_MAX);

 private:
  template <class Function>
  using Replaced = c10::cuda::ReplacedEntry<Function>;

  CUresult enqueue(CUstream stream, std::function<void()> step);

  struct Captured {
    ScriptedDevice* device;
    std::function<void()> step;
  };

  std::recursive_mutex mutex_;
  std::deque<std::function<void()>> queue_;
  std::list<Captured> captured_;
  Replaced<decltype(cuLaunchKernelEx)> launch_;
  Replaced<decltype(cuStreamWriteValue64)> write_;
  Replaced<decltype(cuStreamBatchMemOp)> batch_;
  Replaced<decltype(cuStreamSynchronize)> synchronize_;
};

// A silent kernel asserts but does not stamp, like a user's.
enum class Kind : uint8_t { Plain, Asserting, Silent };

struct Step {
  Kind kind = Kind::Asserting;
  int bad = 0;                      // unless it is zero, the kernel fails with this value
  const int* bad_at_run = nullptr;  // the same, read when the kernel runs
};

inline constexpr Step kPlain{.kind = Kind::Plain};

// A launch outside any op.
void launch(const Step& step, c10::CallSite site = {});

c10::Storage new_storage();

// What the dispatcher does around a kernel. An output that is not among the inputs is overwritten.
void op_into(const c10::Storage& out, const char* name, const std::vector<c10::Storage>& inputs,
             const Step& step, c10::CallSite site = {});
c10::Storage op(const char* name, const std::vector<c10::Storage>& inputs, const Step& step,
                c10::CallSite site = {});

// What a blocking copy to the host does.
void read(const c10::Storage& storage);
void synchronize();

// The text of the c10::Error that `body` throws; empty if it throws none.
std::string error_of(const std::function<void()>& body);

}  // namespace sconce_test

#define SCONCE_ON_SCRIPTED_DEVICE(name) \
  SCONCE_ON_FAKE_DRIVER();              \
  ::sconce_test::ScriptedDevice name
