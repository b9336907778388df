#include <c10/cuda/CUDAException.h>
#include <c10/cuda/CUDAStream.h>

#include <failure/Machine.h>
#include <failure/UserKernels.h>

namespace sconce_test {
namespace {

class AtenMachine final : public Machine {
 public:
  explicit AtenMachine(at::Device device) : device_(device) {}

  at::Device device() const override { return device_; }
  void upload(In to, const Ints& values) override { to.copy_(at::tensor(values), true); }
  at::Tensor add(In a, In b) override { return a + b; }
  at::Tensor take(In table, In indices) override { return table.index_select(0, indices); }
  void copy(In to, In from) override { to.copy_(from); }
  void add_to(In total, In terms) override { total.add_(terms); }
  void put(In to, In indices, In values, bool accumulate) override {
    to.index_put_({indices}, values, accumulate);
  }

  void increment(In to, In from, bool fails) override {
    if (device_.is_cuda()) return launch_increment(to, from, fails);
    increment(to.data_ptr<int>(), from.data_ptr<int>(), static_cast<int>(to.numel()), fails);
  }

  void increment(int* to, const int* from, int count, bool fails) override {
    if (device_.is_cuda()) return launch_increment(to, from, count, fails);
    TORCH_CHECK(!fails, "told to fail");
    for (int i = 0; i < count; ++i) to[i] = static_cast<int>(from[i] + 1U);
  }

  Ints read(In tensor) override {
    const at::Tensor host = tensor.cpu().contiguous();
    return {host.data_ptr<int>(), host.data_ptr<int>() + host.numel()};
  }

  void vary_pace(unsigned choice) override {
    if (device_.is_cpu()) return;
    if (choice % 4 == 0) launch_delay(std::chrono::microseconds(choice % 300));
    if (choice % 16 == 1) {
      C10_CUDA_CHECK_WO_DSA(cudaStreamSynchronize(c10::cuda::getCurrentCUDAStream()));
    }
  }

 private:
  at::Device device_;
};

}  // namespace

std::unique_ptr<Machine> aten_machine(at::Device device) {
  return std::make_unique<AtenMachine>(device);
}

}  // namespace sconce_test
