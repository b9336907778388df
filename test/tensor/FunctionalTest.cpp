#include <torch/torch.h>

#include <support/Throws.h>
#include <support/numeric/Fixture.h>

namespace numeric_test {
namespace {

namespace F = torch::nn::functional;

TEST(Functional, Pad) {
  const Tensor x = torch::tensor({{1., 2., 3.}});
  EXPECT_TRUE(is_close(F::pad(x, F::PadFuncOptions({1, 0})), {0, 1, 2, 3}));
  EXPECT_TRUE(is_close(F::pad(x, F::PadFuncOptions({-1, 1}).value(7)), {2, 3, 7}));
  const auto padded = [&](F::PadFuncOptions::mode_t mode) {
    return F::pad(x, F::PadFuncOptions({1, 1}).mode(mode));
  };
  EXPECT_TRUE(is_close(padded(torch::kReflect), {2, 1, 2, 3, 2}));
  EXPECT_TRUE(is_close(padded(torch::kReplicate), {1, 1, 2, 3, 3}));
  EXPECT_TRUE(is_close(padded(torch::kCircular), {3, 1, 2, 3, 1}));
}

TEST(Functional, Normalize) {
  const Tensor x = torch::tensor({{3., -4.}, {0., 0.}});
  EXPECT_TRUE(is_close(F::normalize(x), {0.6, -0.8, 0, 0}));
  EXPECT_TRUE(
      is_close(F::normalize(x, F::NormalizeFuncOptions().p(1).eps(0.5)), {3. / 7, -4. / 7, 0, 0}));
  const Tensor out = torch::empty({2, 2});
  F::normalize(x, F::NormalizeFuncOptions().dim(0).eps(3.5).out(out));
  EXPECT_TRUE(is_close(out, {3 / 3.5, -1, 0, 0}));
}

TEST(Functional, SoftmaxAndCosineSimilarity) {
  const Tensor x = torch::tensor({{3., 4.}, {3., 0.}});
  EXPECT_TRUE(is_close(F::softmax(x.log(), -1), {3. / 7, 4. / 7, 1, 0}));
  EXPECT_EQ(F::softmax(x, F::SoftmaxFuncOptions(0).dtype(torch::kDouble)).scalar_type(),
            at::kDouble);
  const Tensor y = torch::tensor({{1., 0.}, {1., 0.}});
  EXPECT_TRUE(is_close(F::cosine_similarity(x, y), {0.6, 1}));
  EXPECT_TRUE(
      is_close(F::cosine_similarity(x, y, F::CosineSimilarityFuncOptions().dim(0)), {1, 0}));
}

TEST(Functional, Interpolate) {
  const Tensor signal = torch::arange(4.).view({1, 1, 4});
  const Tensor image = signal.unsqueeze(2);
  const Tensor volume = image.unsqueeze(2);
  const auto to = [](const Sizes& size) { return F::InterpolateFuncOptions().size(size); };
  EXPECT_TRUE(is_close(F::interpolate(signal, to({2})), {0, 2}));
  EXPECT_TRUE(is_close(F::interpolate(volume, to({1, 1, 2}).mode(torch::kNearestExact)), {1, 3}));
  EXPECT_TRUE(is_close(F::interpolate(volume, to({1, 1, 2}).mode(torch::kTrilinear)), {0.5, 2.5}));
  EXPECT_TRUE(is_close(F::interpolate(image, to({1, 2}).mode(torch::kBicubic).align_corners(true)),
                       {0, 3}));
  EXPECT_TRUE(is_close(F::interpolate(image, to({1, 2}).mode(torch::kBilinear).antialias(true)),
                       {5. / 7, 16. / 7}));

  auto scaled = F::InterpolateFuncOptions().scale_factor(Doubles{0.625}).mode(torch::kLinear);
  EXPECT_TRUE(is_close(F::interpolate(signal, scaled), {0.3, 1.9}));
  EXPECT_TRUE(is_close(F::interpolate(signal, scaled.recompute_scale_factor(true)), {0.5, 2.5}));
  EXPECT_TRUE(is_close(
      F::interpolate(signal.square(), scaled.mode(torch::kArea).recompute_scale_factor(false)),
      {0.5, 6.5}));

  EXPECT_ERROR(c10::Error, F::interpolate(signal), "neither");
  EXPECT_ERROR(c10::Error, F::interpolate(image, to({2})), "needs 2 numbers");
  EXPECT_ERROR(c10::Error, F::interpolate(signal, to({2}).mode(torch::kBilinear)), "bilinear",
               "[1, 1, 4]");
  EXPECT_ERROR(c10::Error, F::interpolate(signal, to({2}).align_corners(false)), "align_corners");
  EXPECT_ERROR(c10::Error, F::interpolate(signal, to({2}).antialias(true)), "cannot antialias");
}

}  // namespace
}  // namespace numeric_test
