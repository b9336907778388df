#pragma once

// What the parts of the fake driver share.

#include <c10/macros/Macros.h>

#include <cuda.h>
#include <support/FakeDriver.h>

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <type_traits>
#include <vector>

namespace sconce_test::fake_driver {

struct Graph {
  std::vector<std::function<void()>> steps;
  std::vector<std::shared_ptr<void>> user_objects;
};

struct Capture {
  Graph graph;
  CUstream origin = nullptr;
  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
  cuuint64_t id = 0;
  bool invalidated = false;
};

struct Stream {
  int priority = 0;
  cuuint64_t id = 0;
  std::shared_ptr<bool> busy = std::make_shared<bool>(false);
  std::shared_ptr<Capture> capture{};
};

struct State {
  std::recursive_mutex mutex;
  Options options;
  Counts counts;
  CUresult lost = CUDA_SUCCESS;
  std::map<CUstream, Stream> streams;
  std::string log;
  std::map<std::string, void*, std::less<>> functions;
};

State& state();
CUcontext& current_context();
// Needs a current context.
int current_device();

// Appends to the driver's log.
CUresult refuse(CUresult status, const std::string& why);
// Runs the step now, or adds it to the stream's capture.
CUresult enqueue(CUstream stream, std::function<void()> step);
// For calls that a capture forbids unless the thread is in relaxed mode.
CUresult check_unsafe_call();
// What freeing memory does. Unlike the next, it does not concern streams that are being captured.
void finish_queued_work();
// For calls that wait for the whole device.
CUresult wait_for_device();

enum class Needs : uint8_t { Nothing, LiveContext, CurrentContext };

// Registers a lambda without captures, to run under the lock once `kNeeds` is met.
template <Needs kNeeds, class Body, class... Args>
void define(const char* symbol, CUresult (* /*signature*/)(Args...), Body /*body*/) {
  state().functions[symbol] = reinterpret_cast<void*>(+[](Args... args) {
    const std::lock_guard lock(state().mutex);
    if (kNeeds != Needs::Nothing && state().lost != CUDA_SUCCESS) return state().lost;
    if (kNeeds == Needs::CurrentContext && current_context() == nullptr) {
      return CUDA_ERROR_INVALID_CONTEXT;
    }
    if constexpr (std::is_void_v<std::invoke_result_t<Body, Args...>>) {
      Body()(args...);
      return CUDA_SUCCESS;
    } else {
      return Body()(args...);
    }
  });
}

void define_memory();
void define_streams();
void define_kernels_and_graphs();

}  // namespace sconce_test::fake_driver

#define SCONCE_FAKE(NEEDS, FUNCTION, ...)                                                  \
  define<Needs::NEEDS>(C10_STRINGIZE(FUNCTION), static_cast<decltype(&FUNCTION)>(nullptr), \
                       __VA_ARGS__)
