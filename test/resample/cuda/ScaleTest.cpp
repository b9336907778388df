#include <support/Differential.h>
#include <support/numeric/HugeTensor.h>

namespace numeric_test {
namespace {

/// Only a job that fills the card gives a thread several rows or channels.
TEST(ResampleAtScale, AgreesWithTheCpu) {
  SCONCE_NEEDS_GPU();
  const Tensor x = at::randn({4, 48, 61, 64});
  const Tensor grid = at::randn({4, 90, 100, 2});
  for (const auto& op : std::initializer_list<std::function<Tensor(const Tensor&)>>{
           [](const Tensor& in) { return at::upsample_nearest2d(in, {250, 256}); },
           [](const Tensor& in) { return at::upsample_bilinear2d(in, {250, 251}, false); },
           [](const Tensor& in) { return at::upsample_bicubic2d(in, {250, 256}, true); },
           [&](const Tensor& in) {
             return at::grid_sampler(in, grid.to(in.device()), 0, 0, false);
           }}) {
    const Tensor expected = op(x);
    for (const auto format : {at::MemoryFormat::Contiguous, at::MemoryFormat::ChannelsLast}) {
      const Tensor got = op(x.to(at::kCUDA).contiguous(format)).cpu();
      EXPECT_LT((got - expected).abs().max().item<float>(), 1e-3) << format;
    }
  }
}

TEST_F(HugeTensor, Resampling) {
  const Tensor x = marked(at::kHalf).view({1, 1, kSide, kSide});
  const Sizes size{kSide, kSide / 2};
  EXPECT_TRUE(is_close(last(at::upsample_nearest2d(x, size), 2), {1, 9}));
  EXPECT_TRUE(is_close(last(at::upsample_bilinear2d(x, size, false), 2), {1, 5}));
  const Tensor point = at::tensor({0., 1.}, x.options()).view({1, 1, 1, 2});
  EXPECT_TRUE(is_close(at::grid_sampler(x.slice(3, -3), point, 1, 0, true), {9}));
}

}  // namespace
}  // namespace numeric_test
