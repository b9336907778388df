#pragma once

#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/DriverAPI.h>
#include <c10/cuda/FaultInjection.h>

#include <program/Programs.h>
#include <program/Sketch.h>

namespace sconce_test {

/// Counts the calls of one of the driver's functions, from all threads.
template <class Signature>
class Calls {
 public:
  explicit Calls(const c10::cuda::Entry<Signature>& entry)
      : replaced_(entry, [this](auto... arguments) { return counted(arguments...); }) {}

  int count() const { return count_; }

 private:
  CUresult counted(auto... arguments) {
    ++count_;
    return replaced_.call_original(arguments...);
  }

  std::atomic<int> count_ = 0;
  c10::cuda::ReplacedEntry<Signature> replaced_;
};

inline auto count_replays() { return Calls(c10::cuda::driver().cuGraphLaunch); }
inline auto count_captures() { return Calls(c10::cuda::driver().cuStreamBeginCapture); }
inline auto count_launches() { return Calls(c10::cuda::driver().cuLaunchKernelEx); }

/// Enough kernels for a graph to pay. Keeps the values, if there are an even number of `flips`.
inline Term flipped(Sketch& sketch, Term x, int flips = 6) {
  for (int i = 0; i < flips; ++i) x = sketch("flip", {x, list_of({0})});
  return x;
}

class ProgramReplay : public testing::Test {
 protected:
  void SetUp() override { SCONCE_NEEDS_GPU(); }

  static at::TensorOptions gpu(at::ScalarType dtype = at::kFloat) {
    return at::device(at::kCUDA).dtype(dtype);
  }
  static Built on_gpu(const Sketch& sketch) { return sketch.build({at::kCUDA}); }
  static std::vector<at::Tensor> encoder_inputs(int call = 0) {
    return recorded("encoder", call, "in", at::kCUDA);
  }
  static testing::AssertionResult encodes(const at::Program& encoder, int call = 0) {
    return close(encoder(encoder_inputs(call))[1], recorded("encoder", call, "out")[1], 5);
  }
};

}  // namespace sconce_test
