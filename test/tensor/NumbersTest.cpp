// Numbers at the edge of what a dtype holds.

#include <ATen/Fuse.h>
#include <torch/types.h>

#include <support/Differential.h>
#include <support/Throws.h>

namespace sconce_test {
namespace {

using at::Tensor;
using Values = std::vector<double>;

SCONCE_ON_EACH_DEVICE(Numbers);

TEST(LargeUnsignedNumbers, KeepTheirValueInAScalarAndWhenBoxed) {
  const at::Scalar boxed = c10::IValue(SIZE_MAX).toScalar();
  EXPECT_TRUE(boxed.isIntegral(false) && boxed.equal(SIZE_MAX) && !boxed.equal(-1));
  EXPECT_EQ(boxed.toUInt64(), SIZE_MAX);
  EXPECT_EQ(boxed.toFloat(), 0x1p64F);
  EXPECT_ERROR(c10::Error, boxed.toLong(), "18446744073709551615");
  EXPECT_EQ(at::Scalar(uint64_t{INT64_MAX}).toLong(), INT64_MAX);
}

TEST_P(Numbers, ThoseBeyondInt64StayLargeBesideFloats) {
  const Tensor ones = at::ones(1, on());
  EXPECT_EQ(values_of(ones.clamp_max(SIZE_MAX)), Values{1});
  EXPECT_EQ(values_of(ones < SIZE_MAX), Values{1});
  for (const Tensor& large : {ones * SIZE_MAX, SIZE_MAX / ones, -ones.sub(ones, SIZE_MAX),
                              at::full(1, SIZE_MAX, on()), at::where(ones < 0, ones, SIZE_MAX)}) {
    EXPECT_EQ(values_of(large), Values{0x1p64});
  }
  EXPECT_EQ(values_of(at::arange(0, SIZE_MAX, uint64_t{1} << 63, on())), (Values{0, 0x1p63}));
}

TEST_P(Numbers, ThoseBeyondInt64WrapInIntegerArithmeticAndAreRefusedAsValues) {
  const Tensor twos = at::full(1, 2, on(at::kLong));
  EXPECT_EQ(values_of(twos * SIZE_MAX), Values{-2});
  EXPECT_EQ(values_of(twos & SIZE_MAX), Values{2});
  EXPECT_ERROR(c10::Error, twos.clamp_max(SIZE_MAX), "overflow");
  EXPECT_ERROR(c10::Error, twos.fill_(SIZE_MAX), "overflow");
  EXPECT_ERROR(c10::Error, twos.pow(SIZE_MAX), "overflow");
  EXPECT_ERROR(c10::Error, twos[SIZE_MAX], "overflow");
  EXPECT_ERROR(c10::Error, twos.index({SIZE_MAX}), "overflow");
}

TEST_P(Numbers, ThoseThatOverflowADtypeAreRefused) {
  EXPECT_ERROR(c10::Error, torch::tensor({300}, on(at::kByte)), "300", "Byte");
  EXPECT_ERROR(c10::Error, torch::tensor(300, on(at::kChar)), "300");
  EXPECT_ERROR(c10::Error, torch::tensor({{1.0}, {1e300}}, device()), "Float");
  EXPECT_ERROR(c10::Error, torch::tensor({NAN}, on(at::kInt)), "nan");
  EXPECT_EQ(values_of(torch::tensor({255, -1}, on(at::kByte))), (Values{255, 255}));
  const Tensor bytes = at::ones(2, on(at::kByte));
  EXPECT_ERROR(c10::Error, bytes.pow(256), "256");
  EXPECT_ERROR(c10::Error, bytes.masked_fill(bytes > 0, at::scalar_tensor(300, at::kLong)), "300");
}

TEST_P(Numbers, AFillValueInATensorMustFitToo) {
  const Tensor bytes = at::ones(2, on(at::kByte));
  const Tensor mask = bytes > 0;
  const auto fused =
      at::fuse([](const Tensor& x, const Tensor& value) { return x.masked_fill(x > 0, value); });
  for (const at::Device place : {device(), at::Device(at::kCPU)}) {
    const Tensor large = at::full({}, 300, at::device(place).dtype(at::kLong));
    EXPECT_ERROR(c10::Error, bytes.masked_fill(mask, large).cpu(), "300", "overflow");
    EXPECT_ERROR(c10::Error, fused(bytes, large).cpu(), "300", "overflow");
    EXPECT_EQ(values_of(bytes.masked_fill(mask, large - 100)), (Values{200, 200}));
    EXPECT_EQ(values_of(fused(bytes, large - 100)), (Values{200, 200}));
    EXPECT_EQ(values_of(bytes.clone().masked_fill_(mask, large - 100)), (Values{200, 200}));
    EXPECT_ERROR(c10::Error, bytes.clone().masked_fill_(mask, large).cpu(), "300", "overflow");
  }
}

TEST_P(Numbers, OneThatIsAssignedMayOverflowHalf) {
  Tensor x = at::zeros({4, 2}, on(at::kHalf));
  x.index_put_({0}, -1e9).index_put_({1, 0}, 65510).index_put_({at::arange(2, 3)}, 1e9);
  x[3][1] = -1e9;
  EXPECT_EQ(values_of(x),
            (Values{-INFINITY, -INFINITY, 65504, 0, INFINITY, INFINITY, 0, -INFINITY}));
  EXPECT_EQ(values_of(torch::tensor({-1e9}, on(at::kHalf))), Values{-INFINITY});
  EXPECT_ERROR(c10::Error, x.fill_(-1e9), "overflow");
}

TEST_P(Numbers, AnIntegerRangeNeedsWholeSteps) {
  for (const at::ScalarType dtype : kIntegerTypes) {
    EXPECT_ERROR(c10::Error, at::arange(0, 2, 0.5, on(dtype)), "steps of 0.5");
    EXPECT_EQ(values_of(at::arange(0.0, 4.0, 2.0, on(dtype))), (Values{0, 2}));
  }
  EXPECT_EQ(values_of(at::arange(2.5, on(at::kLong))), (Values{0, 1}));
  EXPECT_EQ(values_of(at::arange(2.5, on(at::kInt))), (Values{0, 1, 2}));
}

}  // namespace
}  // namespace sconce_test
