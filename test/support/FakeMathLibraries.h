#pragma once

// Stand-ins for the parts of cuBLASLt and cuDNN that need a GPU, to go with the fake driver. Each
// offers one algorithm, which wants a workspace and computes nothing.

#include <ATen/cuda/CuBLAS.h>
#include <ATen/cuda/CuDNN.h>
#include <c10/cuda/FaultInjection.h>

#include <memory>
#include <vector>

namespace sconce_test {

class FakeMathLibraries {
 public:
  FakeMathLibraries() {
    fake_cublaslt(at::cuda::cublaslt());
    fake_cudnn(at::cuda::cudnn());
  }

 private:
  static constexpr int64_t kWorkspaceBytes = 4096;

  template <class Signature, class Body>
  void replace(const c10::cuda::Entry<Signature>& entry, Body body) {
    guards_.push_back(std::make_shared<c10::cuda::ReplacedEntry<Signature>>(entry, body));
  }

  template <class Status, class... Args>
  void succeed(const c10::cuda::Entry<Status(Args...)>& entry) {
    replace(entry, [](Args...) { return Status{}; });
  }

  template <class Status, class Handle>
  void hand_out_handles(const c10::cuda::Entry<Status(Handle*)>& entry) {
    replace(entry, [this](Handle* out) {
      *out = reinterpret_cast<Handle>(this);
      return Status{};
    });
  }

  void fake_cublaslt(const at::cuda::CuBLASLt& table) {
    hand_out_handles(table.cublasLtCreate);
    succeed(table.cublasLtMatmul);
    replace(table.cublasLtMatmulAlgoGetHeuristic,
            [](auto, auto, auto, auto, auto, auto, auto, int, auto* results, int* count) {
              results[0] = {};
              results[0].workspaceSize = kWorkspaceBytes;
              *count = 1;
              return CUBLAS_STATUS_SUCCESS;
            });
    succeed(table.cublasLtMatmulAlgoConfigGetAttribute);
  }

  void fake_cudnn(const at::cuda::CuDNN& table) {
    hand_out_handles(table.cudnnCreate);
    succeed(table.cudnnSetStream);
    replace(table.cudnnBackendCreateDescriptor, [this](auto, cudnnBackendDescriptor_t* out) {
      *out = this;
      return CUDNN_STATUS_SUCCESS;
    });
    succeed(table.cudnnBackendDestroyDescriptor);
    succeed(table.cudnnBackendSetAttribute);
    succeed(table.cudnnBackendFinalize);
    succeed(table.cudnnBackendExecute);
    replace(table.cudnnBackendGetAttribute,
            [](auto, auto name, auto, int64_t, int64_t* count, void* values) {
              if (count != nullptr) *count = name == CUDNN_ATTR_ENGINEHEUR_RESULTS ? 1 : 0;
              if (name == CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE) {
                *static_cast<int64_t*>(values) = kWorkspaceBytes;
              }
              return CUDNN_STATUS_SUCCESS;
            });
  }

  std::vector<std::shared_ptr<void>> guards_;
};

}  // namespace sconce_test
