#include <support/Differential.h>
#include <support/Throws.h>

namespace sconce_test {
namespace {

using at::Tensor;
using Values = std::vector<double>;

SCONCE_ON_EACH_DEVICE(Factories);

TEST_P(Factories, MakeTheirValues) {
  EXPECT_EQ(values_of(at::zeros(2, on())), (Values{0, 0}));
  EXPECT_EQ(values_of(at::ones(2, on(at::kBool))), (Values{1, 1}));
  EXPECT_EQ(values_of(at::arange(5, 0, -2, on(at::kInt))), (Values{5, 3, 1}));
  EXPECT_EQ(values_of(at::arange(0, 1, 0.25, on())), (Values{0, 0.25, 0.5, 0.75}));
  EXPECT_EQ(values_of(at::linspace(1, 2, 3, on())), (Values{1, 1.5, 2}));
  EXPECT_EQ(values_of(at::eye(2, 3, on())), (Values{1, 0, 0, 0, 1, 0}));
  EXPECT_EQ(values_of(at::tensor({3, 4}, on(at::kHalf))), (Values{3, 4}));
  EXPECT_EQ(at::scalar_tensor(7, on()).item<int>(), 7);
}

TEST_P(Factories, InferDtypeDeviceAndLayout) {
  EXPECT_EQ(at::full(1, 2, device()).scalar_type(), at::kLong);
  EXPECT_EQ(at::arange(2.0, device()).scalar_type(), at::kFloat);
  const Tensor model = at::empty({3, 4}, on(at::kShort)).t();
  const Tensor like = at::full_like(model, 5);
  EXPECT_EQ(like.strides(), model.strides());
  EXPECT_EQ(like.options().dtype(), at::kShort);
  EXPECT_EQ(model.new_ones({2}).device(), model.device());
  EXPECT_EQ(values_of(like), Values(12, 5));
}

TEST_P(Factories, RefuseWhatCannotBeMade) {
  EXPECT_ERROR(c10::Error, at::empty({2, -1}, on()), "empty", "[2, -1]");
  EXPECT_ERROR(c10::Error, at::zeros({INT64_MAX, 2}, on()), "overflow");
  EXPECT_ERROR(c10::OutOfMemoryError, at::empty(int64_t{1} << 50, on()), "empty");
  EXPECT_ERROR(c10::Error, at::arange(0, 5, -1, on()), "steps of -1");
  EXPECT_ERROR(c10::Error, at::full(1, 300, on(at::kChar)), "300");
}

SCONCE_ON_EACH_DEVICE(Copies);

TEST_P(Copies, CrossDevicesDtypesAndLayoutsInBothDirections) {
  const Tensor values = at::randint(100, {3, 5, 4}, at::kFloat);
  for (const Layout layout : {Layout::Offset, Layout::Transposed, Layout::Gapped}) {
    const Placed there(at::ones_like(values, at::kHalf), layout, device());
    const Placed back(at::ones_like(values, at::kLong), layout, at::kCPU);
    there.tensor().copy_(Placed(values, Layout::ChannelsLast, at::kCPU).tensor());
    back.tensor().copy_(there.tensor());
    EXPECT_TRUE(same(back.tensor(), values));
    EXPECT_TRUE(there.sentinels_intact());
    EXPECT_TRUE(back.sentinels_intact());
  }
}

TEST_P(Copies, AreMadeOnlyWhenSomethingChanges) {
  const Tensor x = at::rand({2, 3}, on());
  EXPECT_TRUE(x.to(x.options()).is_same(x));
  EXPECT_TRUE(x.contiguous().is_same(x));
  EXPECT_FALSE(Tensor().contiguous().defined());
  EXPECT_FALSE(x.to(at::kFloat, false, true).is_alias_of(x));
}

TEST_P(Copies, ComparisonsReadBack) {
  const Tensor x = at::tensor({1.F, NAN}, on());
  EXPECT_FALSE(x.equal(x));
  EXPECT_FALSE(x[0].equal(x.narrow(0, 0, 1)));
  EXPECT_TRUE(x.allclose(x + 1e-6, 1e-5, 0, true));
  EXPECT_FALSE(x.allclose(x + 1e-3, 1e-5, 0, true));
}

TEST(FromBlob, ViewsTheCallersMemoryAndReleasesItOnce) {
  float data[] = {1, 2, 3, 4};
  int released = 0;
  Tensor view = at::from_blob(data, {2, 2}, [&](void*) { ++released; }).t();
  view[0].mul_(10);
  EXPECT_EQ(data[2], 30);
  EXPECT_ERROR(c10::Error, view.resize_(9), "does not own");
  EXPECT_EQ(released, 0);
  view.reset();
  EXPECT_EQ(released, 1);
}

TEST(FromBlob, IsRowMajorWhateverMemoryFormatTheOptionsName) {
  float data[24] = {};
  const Tensor view = at::from_blob(data, {1, 2, 3, 4}, at::MemoryFormat::ChannelsLast);
  EXPECT_EQ(view.strides(), at::IntArrayRef({24, 12, 4, 1}));
}

TEST(Devices, CudaWithoutAGpuIsAnErrorThatSaysWhy) {
  if (has_gpu()) {
    EXPECT_ERROR(c10::Error, at::ones(1, at::Device("cuda:99")), "99");
  } else {
    EXPECT_ERROR(c10::Error, at::ones(1).cuda(), "CUDA");
  }
}

}  // namespace
}  // namespace sconce_test
