#include <ATen/ATen.h>
#include <ATen/cuda/ElementwiseKernel.h>
#include <ATen/cuda/JitKernel.h>
#include <ATen/cuda/NVRTC.h>
#include <c10/cuda/CUDAFunctions.h>
#include <c10/cuda/CUDAGraph.h>
#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/FaultInjection.h>

#include <support/Gpu.h>
#include <support/TempFolder.h>
#include <support/Thrown.h>

#include <thread>

namespace {

using at::cuda::JitKernel;
using sconce_test::mentions;
using sconce_test::thrown;

constexpr const char* kScale = R"(
template <class T>
__global__ void __launch_bounds__(256) scale(T* x, float factor, int64_t count) {
  const int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < count) x[i] = x[i] * factor;
})";

constexpr const char* kLookUp = R"(
__global__ void look_up(const float* table, int index, float* out, TORCH_DSA_KERNEL_ARGS) {
  if (SCONCE_KERNEL_CHECK(index < 4, index)) *out = table[index];
})";

template <class Call>
std::string error_of(const Call& call) {
  return thrown<c10::Error>(call).what();
}

TEST(JitKernel, CompilesWithSconcesTypesAndAssertions) {
  EXPECT_NO_THROW(JitKernel(kScale, "scale<c10::BFloat16>").compile_for(90));
  EXPECT_NO_THROW(JitKernel(kLookUp, "look_up").compile_for(80));
}

TEST(JitKernel, FindsTheHeadersOfTheEightBitFloats) {
  for (const char* type : {"Float8_e4m3fn", "Float8_e4m3fnuz", "Float8_e5m2"}) {
    const std::string source = c10::str("#include <c10/util/", type, ".h>", kScale);
    EXPECT_NO_THROW(JitKernel(source, c10::str("scale<c10::", type, ">")).compile_for(80));
  }
}

TEST(JitKernel, ACompileErrorGivesTheUsersLine) {
  const JitKernel kernel("__global__ void k(int* p) {\n  *p = nonesuch;\n}", "k",
                         {.file_name = "my \"own\".cu"});
  EXPECT_TRUE(
      mentions(error_of([&] { kernel.compile_for(90); }), {"my \"own\".cu(2)", "*p = nonesuch;"}));
  EXPECT_TRUE(
      mentions(error_of([] { JitKernel(kScale, "scales<float>").compile_for(90); }), {"scales"}));
}

TEST(JitKernel, RunsFromAnyThreadAndInAGraphThatOutlivesIt) {
  SCONCE_NEEDS_GPU();
  const c10::cuda::CUDAStreamGuard stream(c10::cuda::getStreamFromPool());
  const at::Tensor x = at::ones({1000}, at::TensorOptions(at::kHalf).device(at::kCUDA));
  c10::cuda::CUDAGraph graph;
  {
    const JitKernel scale(kScale, "scale<c10::Half>");
    c10::cuda::device_synchronize();
    std::jthread([&] { scale.launch({4, 256}, x, 3.F, x.numel()); }).join();
    c10::cuda::device_synchronize();
    graph.capture([&] { scale.launch({4, 256}, x, 2.F, x.numel()); });
  }
  graph.replay();
  EXPECT_TRUE(x.cpu().equal(at::full({1000}, 6, at::kHalf)));
}

TEST(JitKernel, RunsOnACardNewerThanNvrtcKnows) {
  SCONCE_NEEDS_GPU();
  const at::Tensor x = at::ones({8}, at::kCUDA);
  const at::cuda::NVRTC& nvrtc = at::cuda::nvrtc();
  const c10::cuda::ReplacedEntry one(nvrtc.nvrtcGetNumSupportedArchs, [](int* count) {
    *count = 1;
    return NVRTC_SUCCESS;
  });
  const c10::cuda::ReplacedEntry oldest(nvrtc.nvrtcGetSupportedArchs, [](int* architectures) {
    *architectures = 75;
    return NVRTC_SUCCESS;
  });
  JitKernel("__global__ void target(float* x) { x[threadIdx.x] = __CUDA_ARCH__; }", "target")
      .launch({1, 8}, x);
  EXPECT_TRUE(x.cpu().equal(at::full({8}, 750.0)));
}

TEST(JitKernel, FollowsAnEditedHeader) {
  SCONCE_NEEDS_GPU();
  const sconce_test::TempFolder folder;
  const at::Tensor x = at::zeros({1}, at::kCUDA);
  for (const int value : {1, 2, 1}) {
    const std::string path = folder.write("value.h", c10::str("#define VALUE ", value));
    JitKernel("#include <value.h>\n__global__ void set(float* x) { *x = VALUE; }", "set",
              {.nvrtc_options = {"-I" + folder.path()}})
        .launch({1, 1}, x);
    EXPECT_EQ(x.item<int>(), value);
    const at::cuda::ElementwiseKernel shift(
        "#include \"" + path + "\"\ntemplate <class T> T shift(T x) { return x + VALUE; }",
        "shift");
    EXPECT_EQ(shift({x})[0].item<int>(), 2 * value);
  }
}

TEST(JitKernel, ChecksArgumentsAndLimits) {
  SCONCE_NEEDS_GPU();
  const JitKernel scale(kScale, "scale<float>");
  const at::Tensor x = at::ones({8}, at::kCUDA);
  const int64_t n = 8;
  const auto shape_error = [&](const at::cuda::LaunchShape& shape) {
    return error_of([&] { scale.launch(shape, x, 2.F, n); });
  };
  EXPECT_TRUE(mentions(error_of([&] { scale.launch({1, 8}, x, 2.F); }),
                       {"takes 3 arguments", "got 2", "JitKernelTest.cpp"}));
  EXPECT_TRUE(mentions(error_of([&] { scale.launch({1, 8}, x, 2.0, n); }),
                       {"argument 2 has 8 bytes", "has 4"}));
  EXPECT_TRUE(
      mentions(error_of([&] { scale.launch({1, 8}, x.cpu(), 2.F, n); }), {"argument 1 is on cpu"}));
  EXPECT_TRUE(mentions(shape_error({0, 8}), {"grid.x is 0"}));
  EXPECT_TRUE(mentions(shape_error({{1, 65536}, 8}), {"grid.y is 65536", "65535"}));
  EXPECT_TRUE(mentions(shape_error({1, {1, 1, 65}}), {"block.z is 65", "64"}));
  EXPECT_TRUE(mentions(shape_error({1, {32, 16}}), {"512 threads", "limit is 256"}));
  EXPECT_TRUE(mentions(shape_error({1, 8, 1 << 20}), {"shared memory is 1048576"}));

  scale.launch({1, 8, 60'000}, x.data_ptr(), 2.F, n);
  EXPECT_TRUE(x.cpu().equal(at::full({8}, 2.0)));
}

TEST(JitKernel, AFailedAssertionFailsOneLaunch) {
  SCONCE_NEEDS_GPU();
  const JitKernel look_up(kLookUp, "look_up");
  const at::Tensor table = at::arange(4.0, at::kCUDA);
  const at::Tensor out = at::empty({}, at::kCUDA);
  look_up.launch({1, 1}, table, 77, out);
  EXPECT_TRUE(mentions(thrown<c10::DeviceAssertionError>(c10::cuda::device_synchronize).what(),
                       {"look_up", "index < 4", "77", "kernel.cu:3", "JitKernelTest.cpp"}));
  look_up.launch({1, 1}, table, 3, out);
  EXPECT_EQ(out.item<float>(), 3);
}

}  // namespace
