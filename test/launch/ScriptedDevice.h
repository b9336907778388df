#pragma once

// A GPU on top of the fake driver that runs queued launches only when it is told to, or waited for.
// Its kernels stamp and fail as LaunchContext does.

#include <c10/core/detail/TicketFlow.h>
#include <c10/cuda/CUDAException.h>
#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/FaultInjection.h>
#include <c10/cuda/internal/launch/CUDALaunch.h>

#include <support/FakeDriver.h>
#include <support/Thrown.h>

#include <deque>
#include <functional>
#include <list>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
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
  Replaced<decltype(cuStreamBatchMemOp)> batch_;
  Replaced<decltype(cuStreamSynchronize)> synchronize_;
  Replaced<decltype(cuCtxSynchronize)> synchronize_all_;
  Replaced<decltype(cuMemFree)> free_;
};

// A silent kernel asserts but does not stamp, like a user's.
enum class Kind : uint8_t { Plain, Asserting, Silent };

struct Step {
  Kind kind = Kind::Asserting;
  int bad = 0;                               // unless it is zero, the kernel fails with this value
  const int* bad_at_run = nullptr;           // the same, read when the kernel runs
  std::function<int(bool withheld)> body{};  // the same, from a kernel that does some work
};

inline const Step kPlain{.kind = Kind::Plain};

// A launch outside any op.
void launch(const Step& step, c10::CallSite site = {});

// Storages and views hold ints.
using View = c10::intrusive_ptr<c10::TensorImpl>;
c10::Storage new_storage(int64_t elements = 1);
View view(const c10::Storage& storage, int64_t first, int64_t count, int64_t stride = 1);
View view_of(const auto& tensor) { return View::reclaim_copy(tensor.unsafeGetTensorImpl()); }

struct Call {
  const char* name;
  c10::detail::ArgumentRoles roles;  // only the first argument may be written
  std::vector<View> arguments;
  Step step;
  View result{};
  std::optional<Step> check{};  // launched first
};

// What the dispatcher and a back end do around a kernel.
void run_op(const Call& call, c10::CallSite site = {});

// The same on whole storages. An output that is not among the inputs is overwritten.
void op_into(const c10::Storage& out, const char* name, const std::vector<c10::Storage>& inputs,
             const Step& step, c10::CallSite site = {});
c10::Storage op(const char* name, const std::vector<c10::Storage>& inputs, const Step& step,
                c10::CallSite site = {});

// An embedding, whose index is bad unless that is zero.
View lookup(int bad);
// The result says, once the kernel has run, whether it wrote.
std::shared_ptr<bool> copy_into(const View& to, const std::vector<View>& from);
View derived_from(const View& input, bool by_index = false);

// What a blocking copy to the host does.
void read(const View& tensor);
void read(const c10::Storage& storage);
void synchronize();

inline void on_another_thread(const std::function<void()>& body) { std::thread(body).join(); }

struct Warnings : c10::WarningHandler {
  void process(const c10::Warning& warning) override { seen.push_back(warning.msg()); }

  std::vector<std::string> seen;
  c10::WarningUtils::WarningHandlerGuard guard{this};
};

// The text of the c10::Error that `body` throws; empty if it throws none.
std::string error_of(const std::function<void()>& body);

}  // namespace sconce_test

#define SCONCE_ON_SCRIPTED_DEVICE(name) \
  SCONCE_ON_FAKE_DRIVER();              \
  ::sconce_test::ScriptedDevice name
