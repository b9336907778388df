#include <ATen/cuda/CUDAGraph.h>
#include <ATen/cuda/CuBLAS.h>
#include <ATen/cuda/CuDNN.h>
#include <ATen/native/cuda/plan/PlanCache.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAFunctions.h>
#include <c10/cuda/FaultInjection.h>

#include <matmul/Support.h>

#include <thread>

namespace sconce_test {
namespace {

using at::Tensor;
using at::native::cuda::forget_plans;
using c10::cuda::InjectedFault;

constexpr c10::cuda::FaultSchedule kOnlyCount{.times = 0};

class PlansOnGpu : public testing::Test {
 protected:
  void SetUp() override {
    SCONCE_NEEDS_GPU();
    forget_plans();
  }
  void TearDown() override {
    set_timed(false);
    at::globalContext().setDeterministicAlgorithms(false);
    at::globalContext().setAllowTF32CuBLAS(false);
    at::globalContext().setAllowTF32CuDNN(false);
  }

  static void set_timed(bool on) {
    at::globalContext().setBenchmarkCuDNN(on);
    at::globalContext().setBenchmarkCuBLAS(on);
  }
  static Tensor gpu(const Tensor& exact, at::ScalarType dtype = at::kFloat) {
    return exact.to(dtype).to(at::kCUDA);
  }
  static Tensor layer(const Tensor& x, const Tensor& weight, const Tensor& bias) {
    return at::cudnn_convolution_relu(x, weight, bias, {1}, {1}, {1}, 1);
  }

  const Tensor x_ = whole_numbers({2, 16, 12, 12});
  const Tensor weight_ = whole_numbers({8, 16, 3, 3});
  const Tensor bias_ = whole_numbers({8});
  const Tensor matrix_ = whole_numbers({48, 48});
};

TEST_F(PlansOnGpu, AFusedLayerIsOneCallAndPlannedOnce) {
  const Tensor x = gpu(x_, at::kHalf);
  const Tensor weight = gpu(weight_, at::kHalf);
  const Tensor bias = gpu(bias_, at::kHalf);
  layer(x, weight, bias);
  const InjectedFault executions(at::cuda::cudnn().cudnnBackendExecute, CUDNN_STATUS_SUCCESS,
                                 kOnlyCount);
  const InjectedFault questions(at::cuda::cudnn().cudnnBackendGetAttribute, CUDNN_STATUS_SUCCESS,
                                kOnlyCount);
  const InjectedFault own_launches(c10::cuda::driver().cuLaunchKernelEx, CUDA_SUCCESS, kOnlyCount);
  const Tensor y = layer(x, weight, bias);
  EXPECT_EQ(executions.calls(), 1);
  EXPECT_EQ(questions.calls() + own_launches.calls(), 0);
  EXPECT_TRUE(is_exactly(y, layer(x_, weight_, bias_)));
}

TEST_F(PlansOnGpu, RefusalsFallBackAsFarAsTheGenericKernel) {
  for (const int64_t times : {int64_t{1}, INT64_MAX}) {
    forget_plans();
    const InjectedFault engines(at::cuda::cudnn().cudnnBackendExecute, CUDNN_STATUS_NOT_SUPPORTED,
                                {.times = times});
    const InjectedFault algorithms(at::cuda::cublaslt().cublasLtMatmul, CUBLAS_STATUS_NOT_SUPPORTED,
                                   {.times = times});
    EXPECT_LT(relative_error(layer(gpu(x_), gpu(weight_), gpu(bias_)), layer(x_, weight_, bias_)),
              1e-6);
    EXPECT_TRUE(is_exactly(at::linear(gpu(matrix_), gpu(matrix_), gpu(matrix_[0])),
                           at::linear(matrix_, matrix_, matrix_[0])));
    EXPECT_GT(engines.failures() * algorithms.failures(), 0);
  }
}

TEST_F(PlansOnGpu, TimedChoicesComeBackFromDisk) {
  set_timed(true);
  for (const bool first : {true, false}) {
    forget_plans();
    const InjectedFault timings(c10::cuda::driver().cuEventElapsedTime, CUDA_SUCCESS, kOnlyCount);
    EXPECT_LT(relative_error(layer(gpu(x_), gpu(weight_), gpu(bias_)), layer(x_, weight_, bias_)),
              1e-5);
    EXPECT_TRUE(
        is_exactly(gpu(matrix_).addmm_(gpu(matrix_), gpu(matrix_)), matrix_ + matrix_.mm(matrix_)));
    EXPECT_TRUE(first || timings.calls() == 0);
  }
}

TEST_F(PlansOnGpu, AGraphOutlivesThePlanCache) {
  set_timed(true);
  const Tensor x = gpu(x_ * 0, at::kHalf);
  const Tensor weight = gpu(weight_, at::kHalf);
  const Tensor bias = gpu(bias_, at::kHalf);
  const Tensor matrix = gpu(matrix_);
  Tensor y;
  Tensor product;
  at::cuda::CUDAGraph graph;
  graph.capture([&] {
    y = layer(x, weight, bias);
    product = matrix.mm(matrix);
  });
  forget_plans();
  c10::cuda::CUDACachingAllocator::emptyCache();
  x.copy_(x_);
  graph.replay();
  EXPECT_TRUE(is_exactly(y, layer(x_, weight_, bias_)));
  EXPECT_TRUE(is_exactly(product, matrix_.mm(matrix_)));
}

TEST_F(PlansOnGpu, ReluLetsNaNThroughInPlansMadeDuringACapture) {
  const Tensor x = gpu(x_ * NAN);
  const Tensor weight = gpu(weight_);
  const Tensor bias = gpu(bias_);
  const Tensor matrix = gpu(matrix_ * NAN);
  Tensor y;
  Tensor product;
  at::cuda::CUDAGraph graph;
  graph.capture([&] {
    y = layer(x, weight, bias);
    product = at::fused_linear(matrix.slice(0, 0, 13), matrix.slice(0, 0, 8), bias, "relu");
  });
  graph.replay();
  EXPECT_TRUE(y.isnan().all().item<bool>());
  EXPECT_TRUE(product.isnan().all().item<bool>());
}

TEST_F(PlansOnGpu, DeterministicModeRepeatsItsBits) {
  set_timed(true);
  at::globalContext().setDeterministicAlgorithms(true);
  const Tensor x = at::randn({16, 8, 64, 64}, at::kCUDA);
  const Tensor weight = at::randn({8, 8, 3, 3}, at::kCUDA);
  const auto gradients = [&] {
    forget_plans();
    const auto [grad_x, grad_weight, grad_bias] = at::convolution_backward(
        x, x, weight, {}, {1}, {1}, {1}, false, {0}, 1, {true, true, true});
    return at::cat({grad_x.flatten(), grad_weight.flatten(), grad_bias,
                    x.view({8, -1}).mm(x.view({-1, 8})).flatten()});
  };
  const Tensor first = gradients();
  for (int i = 0; i < 4; ++i) EXPECT_TRUE(at::equal(gradients(), first));
}

TEST_F(PlansOnGpu, TF32IsOffUntilAskedFor) {
  const Tensor x = at::randn({8, 64, 32, 32}).to(at::kDouble);
  const Tensor weight = at::randn({64, 64, 3, 3}).to(at::kDouble);
  const Tensor matrix = x.view({512, 1024});
  const Tensor bias = at::zeros({64}, at::kDouble);
  for (const bool allowed : {false, true}) {
    at::globalContext().setAllowTF32CuBLAS(allowed);
    at::globalContext().setAllowTF32CuDNN(allowed);
    EXPECT_EQ(relative_error(layer(gpu(x), gpu(weight), gpu(bias)), layer(x, weight, bias)) > 2e-5,
              allowed);
    EXPECT_EQ(relative_error(at::linear(gpu(matrix), gpu(matrix)).triu(1),
                             at::linear(matrix, matrix).triu(1)) > 2e-5,
              allowed);
  }
}

TEST_F(PlansOnGpu, ThreadsShareAPlanButNotItsOperands) {
  const Tensor exact_layer = layer(x_, weight_, bias_ * 0 + 200) - 200;
  std::vector<std::jthread> threads;
  threads.reserve(4);
  for (int id = 0; id < 4; ++id) {
    threads.emplace_back([&, id] {
      const c10::cuda::CUDAStreamGuard own(c10::cuda::getStreamFromPool());
      for (int i = 0; i < 20; ++i) {
        const int shift = 200 + 20 * id + i;
        const Tensor bias = gpu(at::full({48}, shift), at::kHalf);
        EXPECT_TRUE(
            is_exactly(layer(gpu(x_, at::kHalf), gpu(weight_, at::kHalf), bias.slice(0, 0, 8)),
                       exact_layer + shift));
        EXPECT_TRUE(is_exactly(at::linear(gpu(matrix_, at::kHalf), gpu(matrix_, at::kHalf), bias),
                               at::linear(matrix_, matrix_) + shift));
      }
    });
  }
}

// Each operand repeats a small block, so each part of the result must repeat the block's result.
TEST_F(PlansOnGpu, MoreThanTwoToThe32Elements) {
  SCONCE_GPU_TEST_NEEDS(c10::cuda::device_properties().totalGlobalMem >= size_t{40} << 30,
                        "the card has less than 40 GiB");
  const auto repeated = [](const Tensor& block, int64_t times) {
    std::vector<int64_t> sizes = block.sizes().vec();
    sizes[0] = times;
    return gpu(block, at::kHalf).expand(sizes).contiguous(block.suggest_memory_format());
  };
  const auto repeats = [](const Tensor& got, const Tensor& exact) {
    return at::equal(got, gpu(exact, at::kHalf).expand_as(got));
  };
  const Tensor block = whole_numbers({1, 1024, 64});
  const Tensor weight = whole_numbers({64, 64});
  EXPECT_TRUE(repeats(at::linear(repeated(block, 66000), gpu(weight, at::kHalf)),
                      at::linear(block, weight)));

  const Tensor image = whole_numbers({1, 64, 32, 32});
  const Tensor filter = whole_numbers({64, 64, 3, 3});
  for (const Tensor& x : {image, channels_last(image)}) {
    EXPECT_TRUE(
        repeats(layer(repeated(x, 66000), gpu(filter, at::kHalf), gpu(weight[0], at::kHalf)),
                layer(x, filter, weight[0])));
  }

  const Tensor vector = at::zeros({(int64_t{1} << 32) + 9}, at::device(at::kCUDA).dtype(at::kHalf));
  vector.slice(0, 8, vector.numel(), 1 << 29).fill_(2);
  EXPECT_EQ(at::dot(vector, vector).item<int>(), 9 * 4);
  c10::cuda::CUDACachingAllocator::emptyCache();
}

}  // namespace
}  // namespace sconce_test
