#include <ATen/cuda/CUDAGraph.h>
#include <ATen/cuda/detail/IndexUtils.cuh>
#include <c10/core/Event.h>
#include <c10/cuda/CUDAGuard.h>

#include <extension/Extension.h>

namespace sconce_test {
namespace {

void* abi_stream() {
  void* stream = nullptr;
  check_status(aoti_torch_get_current_cuda_stream(0, &stream));
  return stream;
}

// As STD_CUDA_CHECK does.
void check_runtime(cudaError_t status) {
  char* message = nullptr;
  torch_c10_cuda_check_msg(status, "kernel.cu", "launch", 7, true, &message);
  const std::unique_ptr<char, void (*)(char*)> owner(message, torch_c10_cuda_free_error_msg);
  if (message != nullptr) throw std::runtime_error(message);
}

TEST(StableAbiOnCuda, TheRuntimesErrorsAreSconces) {
  const StableOp op("(int status) -> ()", [](Word* words, uint64_t, uint64_t) {
    check_runtime(static_cast<cudaError_t>(words[0]));
  });
  EXPECT_ERROR(c10::CUDAError, op({int{cudaErrorInvalidValue}}), "cudaErrorInvalidValue",
               "kernel.cu:7");
  EXPECT_TRUE(op({int{cudaSuccess}}).empty());
}

TEST(StableAbiOnCuda, BothSidesShareTheCurrentStream) {
  SCONCE_NEEDS_GPU();
  const c10::cuda::CUDAStream side = c10::cuda::getStreamFromPool();
  const c10::cuda::CUDAStreamGuard outer(side);
  EXPECT_EQ(abi_stream(), side.stream());
  void* pooled = nullptr;
  void* guard = nullptr;
  check_status(torch_get_cuda_stream_from_pool(true, 0, &pooled));
  check_status(aoti_torch_create_cuda_stream_guard(pooled, 0, &guard));
  EXPECT_EQ(c10::cuda::getCurrentCUDAStream().stream(), pooled);
  check_status(aoti_torch_delete_cuda_stream_guard(guard));
  EXPECT_EQ(c10::cuda::getCurrentCUDAStream(), side);
}

TEST(StableAbiOnCuda, AnOperatorIsCapturedAndFailsOneReplay) {
  SCONCE_NEEDS_GPU();
  const StableOp op = stable_index_select();
  const c10::cuda::CUDAStreamGuard guard(c10::cuda::getStreamFromPool());
  const at::Tensor table = at::arange(4, at::device(at::kCUDA).dtype(at::kFloat));
  const at::Tensor index = at::zeros({1}, table.options().dtype(at::kLong));
  op({table, 0, index});
  at::cuda::CUDAGraph graph;
  graph.capture_begin();
  const at::Tensor picked = op({table, 0, index})[0].toTensor();
  graph.capture_end();
  const auto replay = [&](int64_t place) {
    index.fill_(place);
    graph.replay();
    return picked.item<float>();
  };
  EXPECT_THROW(replay(4), c10::IndexError);
  EXPECT_EQ(replay(3), 3);
}

TEST(ExtensionSourceOnCuda, AnEventOrdersAndTimesWork) {
  SCONCE_NEEDS_GPU();
  c10::Event start(at::kCUDA, c10::EventFlag::BACKEND_DEFAULT);
  c10::Event end(at::kCUDA, c10::EventFlag::BACKEND_DEFAULT);
  const c10::cuda::CUDAStream side = c10::cuda::getStreamFromPool();
  start.record(c10::cuda::getCurrentCUDAStream());
  start.block(side);
  end.recordOnce(side);
  end.synchronize();
  EXPECT_TRUE(start.query());
  EXPECT_EQ(end.device(), side.device());
  EXPECT_GE(start.elapsedTime(end), 0);
}

TEST(ExtensionSourceOnCuda, TensorInfoFindsEachElementBeforeAndAfterCollapsing) {
  using namespace at::cuda::detail;
  const at::Tensor whole = at::arange(120, at::kFloat).view({2, 3, 1, 4, 5});
  for (const at::Tensor& x :
       {whole, whole.slice(3, 1), whole.transpose(0, 3), whole[1][2][0][3][4]}) {
    for (int kept = -1; kept < x.dim(); ++kept) {
      TensorInfo<float, int> info = getTensorInfo<float, int>(x);
      const int place = info.collapseDims(kept);
      EXPECT_EQ(kept < 0 ? -1 : x.size(kept), place < 0 ? -1 : info.sizes[place]);
      for (int nth = 0; const double value : values_of(x))
        ASSERT_EQ((info.data[IndexToOffset<float, int, -1>::get(nth++, info)]), value);
    }
  }
  TensorInfo<float, int> dense = getTensorInfo<float, int>(whole);
  dense.collapseDims();
  EXPECT_TRUE(dense.isContiguous());
  EXPECT_TRUE(canUse32BitIndexMath(whole));
  EXPECT_FALSE(canUse32BitIndexMath(at::empty_strided({2}, {int64_t{1} << 31}, at::kMeta)));
}

}  // namespace
}  // namespace sconce_test
