#include <c10/cuda/HostCallback.h>

#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/CUDATry.h>
#include <c10/cuda/DriverAPI.h>

#include <exception>

namespace c10::cuda::inline sconce {
namespace {

// Unlike a host function, a stream callback is called even after a fault, so nothing leaks.
void run_once(CUstream /*stream*/, CUresult status, void* task) {
  if (status == CUDA_SUCCESS) HostTask::run(task);
  HostTask::destroy(task);
}

// Null unless the stream is being captured.
CUgraph graph_under_capture(CUstream stream) {
  if (stream == nullptr) return nullptr;
  auto status = CU_STREAM_CAPTURE_STATUS_NONE;
  CUgraph graph = nullptr;
  cuda_try<&DriverAPI::cuStreamGetCaptureInfo>(stream, &status, nullptr, &graph, nullptr, nullptr,
                                               nullptr);
  return status == CU_STREAM_CAPTURE_STATUS_ACTIVE ? graph : nullptr;
}

}  // namespace

void HostTask::run(void* task) noexcept {
  try {
    static_cast<HostTask*>(task)->body_->run();
  } catch (const std::exception& error) {
    TORCH_WARN("a host callback threw: ", error.what());
  } catch (...) {
    TORCH_WARN("a host callback threw");
  }
}

void HostTask::destroy(void* task) noexcept { delete static_cast<HostTask*>(task); }

HostTask* detail::give_to_graph(HostTask task, cudaGraph_t graph) {
  auto owned = std::make_unique<HostTask>(std::move(task));
  CUuserObject object = cuda_try<&DriverAPI::cuUserObjectCreate>(owned.get(), HostTask::destroy, 1,
                                                                 CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);
  HostTask* const shared = owned.release();
  const auto drop_own_reference =
      make_scope_exit([&] { C10_CUDA_CHECK_WARN(driver().cuUserObjectRelease(object, 1)); });
  cuda_try<&DriverAPI::cuGraphRetainUserObject>(graph, object, 1, 0);
  return shared;
}

void launch_host_callback(HostTask task, CUDAStream stream) {
  const CUDAGuard guard(stream.device_index());
  if (CUgraph graph = graph_under_capture(stream)) {
    HostTask* const kept = detail::give_to_graph(std::move(task), graph);
    cuda_try<&DriverAPI::cuLaunchHostFunc>(stream, HostTask::run, kept);
    return;
  }
  auto* const queued = new HostTask(std::move(task));
  const auto undo = make_scope_fail([queued] { HostTask::destroy(queued); });
  cuda_try<&DriverAPI::cuStreamAddCallback>(stream, run_once, queued, 0);
}

}  // namespace c10::cuda::inline sconce
