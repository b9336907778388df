// What all elementwise ops share: promotion, broadcasting, layout and overlap.

#include <support/Differential.h>
#include <support/Throws.h>

#include <random>

namespace sconce_test {
namespace {

using at::Tensor;
using Sizes = std::vector<int64_t>;

SCONCE_ON_EACH_DEVICE(Rules);

TEST_P(Rules, TensorsOutrankDimensionlessOnesWhichOutrankNumbers) {
  const auto vector = [](at::ScalarType dtype) { return at::ones(3, on(dtype)); };
  const auto scalar = [](at::ScalarType dtype) { return at::ones({}, on(dtype)); };
  EXPECT_EQ((vector(at::kByte) + vector(at::kChar)).scalar_type(), at::kShort);
  EXPECT_EQ((vector(at::kHalf) + vector(at::kBFloat16)).scalar_type(), at::kFloat);
  EXPECT_EQ((vector(at::kLong) + vector(at::kHalf)).scalar_type(), at::kHalf);
  EXPECT_EQ((vector(at::kHalf) + scalar(at::kDouble)).scalar_type(), at::kHalf);
  EXPECT_EQ((vector(at::kInt) + scalar(at::kDouble)).scalar_type(), at::kDouble);
  EXPECT_EQ((vector(at::kInt) + 2.5).scalar_type(), at::kFloat);
  EXPECT_EQ((vector(at::kBool) + 2).scalar_type(), at::kLong);
  EXPECT_EQ((2 / vector(at::kInt)).scalar_type(), at::kFloat);
}

TEST_P(Rules, WholePowersAndTheirLogarithmsAreExact) {
  for (const at::ScalarType dtype : {at::kFloat, at::kDouble}) {
    const Tensor exponents = at::arange(11).repeat(7);
    const Tensor tens = at::pow(10, exponents).to(on(dtype));
    const Tensor twos = at::pow(2, exponents).to(on(dtype));
    EXPECT_TRUE(same(tens.log10(), exponents)) << dtype;
    EXPECT_TRUE(same(twos.log2(), exponents)) << dtype;
    EXPECT_TRUE(same(exponents.to(on(dtype)).exp2(), twos)) << dtype;
    EXPECT_TRUE(same(tens.reciprocal().log10(), -exponents)) << dtype;
    const Tensor bases = at::arange(-59, 60).unsqueeze(1);
    EXPECT_TRUE(same(bases.to(on(dtype)).pow(at::arange(5, on(dtype))), bases.pow(at::arange(5))))
        << dtype;
    const Tensor edges = at::tensor({0.0, -1.0, double{INFINITY}, double{NAN}}, on(dtype));
    for (const Tensor& logarithms : {edges.log2(), edges.log10()}) {
      EXPECT_TRUE(same(logarithms, at::tensor({-INFINITY, NAN, INFINITY, NAN})));
    }
  }
}

TEST_P(Rules, ANumberIsNotRoundedToHalfBeforeItMultiplies) {
  const Tensor tiny = at::full(4, 0x1p-14, on(at::kHalf));
  EXPECT_EQ(values_of(tiny * 131072.0), std::vector<double>(4, 8));
}

TEST_P(Rules, ADimensionlessCpuTensorJoinsAnyDevice) {
  EXPECT_EQ(values_of(at::ones(2, on()) + at::scalar_tensor(4)), std::vector<double>(2, 5));
}

TEST_P(Rules, TheResultKeepsTheInputsLayout) {
  const Tensor image = at::rand({2, 3, 4, 5}, on()).contiguous(at::MemoryFormat::ChannelsLast);
  EXPECT_EQ((image + at::rand({3, 1, 1}, on())).strides(), image.strides());
  EXPECT_EQ(at::rand({4, 6}, on()).t().slice(0, 0, 6, 2).exp().strides().vec(), (Sizes{1, 3}));
}

TEST_P(Rules, EmptyTensorsBroadcast) {
  EXPECT_EQ((at::ones({0, 3}, on()) + at::ones({2, 1, 1}, on())).sizes().vec(), (Sizes{2, 0, 3}));
}

TEST_P(Rules, BadOperandsAreNamed) {
  Tensor a = at::ones({2, 3}, on());
  EXPECT_ERROR(c10::Error, a + at::ones(4, on()), "add", "[2, 3]", "[4]", "RulesTest.cpp");
  EXPECT_ERROR(c10::Error, a[0].add_(a.clone()), "add_", "[2, 3]", "[3]");
  EXPECT_ERROR(c10::Error, a.to(at::kInt).mul_(0.5), "Float", "Int");
  EXPECT_ERROR(c10::Error, a & a, "bitwise_and", "Float");
  EXPECT_ERROR(c10::Error, a + Tensor(), "'other'", "undefined");
  EXPECT_ERROR(c10::Error, a + at::ones(3, at::kMeta), "meta");
}

TEST_P(Rules, AnOutputThatOverlapsIsRefusedWithNothingWritten) {
  Tensor a = at::rand({8, 8}, on());
  const Tensor before = a.clone();
  EXPECT_ERROR(c10::Error, a.add_(a.t()), "add_");
  EXPECT_ERROR(c10::Error, a.slice(0, 1).copy_(a.slice(0, 0, 7)), "copy_");
  EXPECT_ERROR(c10::Error, a[0].expand({8, 8}).mul_(2), "mul_");
  EXPECT_TRUE(same(a, before));
  EXPECT_TRUE(same(a.add_(a), before * 2));
}

TEST_P(Rules, InterleavedViewsOfOneStorageAreLegal) {
  Tensor a = at::arange(8, on());
  a.slice(0, 0, 8, 2).add_(a.slice(0, 1, 8, 2));
  EXPECT_EQ(values_of(a), (std::vector<double>{1, 1, 5, 3, 9, 5, 13, 7}));
}

TEST_P(Rules, AnEmptyOutIsResized) {
  Tensor out = at::empty(0, on(at::kDouble));
  at::add_out(out, at::ones({2, 1}, on()), at::ones(3, on()));
  EXPECT_TRUE(same(out, at::full({2, 3}, 2.0)));
}

TEST_P(Rules, IntegerDivisionByZeroFailsOneCall) {
  const Tensor a = at::arange(5, on(at::kInt));
  EXPECT_ERROR(c10::Error, (a % a).cpu(), "division by zero", "RulesTest.cpp");
  EXPECT_ERROR(c10::Error, at::floor_divide(a, 0).cpu(), "division by zero");
  EXPECT_EQ(values_of(a % 3), (std::vector<double>{0, 1, 2, 0, 1}));
}

TEST_P(Rules, EveryPairOfDtypesCasts) {
  std::vector<at::ScalarType> dtypes = kFloatTypes;
  dtypes.insert(dtypes.end(), kIntegerTypes.begin(), kIntegerTypes.end());
  const Tensor values = at::arange(100).remainder(97).slice(0, 1);
  for (const at::ScalarType from : dtypes) {
    const Tensor source = values.to(from).to(device());
    for (const at::ScalarType to : dtypes) EXPECT_TRUE(same(source.to(to), values)) << from << to;
    EXPECT_TRUE(same(source.to(at::kBool).to(from), values != 0)) << from;
  }
}

// A view of distinct values, with any order of dimensions, steps, gaps, offset and broadcasts.
Tensor random_view(std::mt19937& random, const Sizes& sizes, at::ScalarType dtype,
                   at::Device device, bool may_broadcast) {
  Sizes order(sizes.size());
  std::iota(order.rbegin(), order.rend(), 0);
  if (random() % 2 == 0) std::ranges::shuffle(order, random);
  Sizes strides(sizes.size());
  int64_t extent = random() % 6 == 0 ? 2 : 1;
  for (const int64_t dim : order) {
    if (may_broadcast && random() % 5 == 0) continue;
    strides[dim] = sizes[dim] == 1 ? 977 : extent;
    extent = extent * sizes[dim] + (random() % 6 == 0 ? random() % 9 : 0);
  }
  const int64_t offset = random() % 3 == 0 ? random() % 17 : 0;
  return at::randint(1, 60, {offset + extent + 16})
      .to(device, dtype)
      .as_strided(sizes, strides, offset);
}

TEST_P(Rules, AnyLayoutsGiveTheAnswerOfContiguousCopies) {
  constexpr int64_t kSizes[] = {1, 2, 3, 7, 8, 16, 24, 33, 64, 100, 129};
  constexpr at::ScalarType kTypes[] = {at::kHalf, at::kHalf, at::kFloat, at::kByte, at::kDouble};
  std::mt19937 random(7);
  for (int round = 0; round < 150; ++round) {
    Sizes sizes(1 + random() % 4);
    for (int64_t room = 40'000; int64_t& size : sizes) {
      size = std::min(kSizes[random() % std::size(kSizes)], room);
      room /= size;
    }
    const at::ScalarType dtype = kTypes[random() % std::size(kTypes)];
    const Tensor a = random_view(random, sizes, dtype, device(), true);
    const Tensor b = random_view(random, sizes, round % 4 == 0 ? at::kByte : dtype, device(), true);
    Tensor out = random_view(random, sizes, dtype, device(), false);
    SCOPED_TRACE(c10::str(dtype, a.sizes(), a.strides(), a.storage_offset(), b.strides(),
                          b.storage_offset(), out.strides(), out.storage_offset()));
    // Whole storages cross between devices, so that only the op itself runs in these layouts.
    const auto storage_of = [](const Tensor& view) {
      const auto count = static_cast<int64_t>(view.storage().nbytes() / view.element_size());
      return view.as_strided(count, 1, 0).to(at::device(at::kCPU), false, true);
    };
    const auto like = [](const Tensor& storage, const Tensor& view) {
      return storage.as_strided(view.sizes(), view.strides(), view.storage_offset());
    };
    std::vector<double> sums = values_of(like(storage_of(a), a));
    std::ranges::transform(sums, values_of(like(storage_of(b), b)), sums.begin(), std::plus());
    const Tensor want = storage_of(out);
    like(want, out).copy_(at::tensor(sums).view(sizes));
    ASSERT_TRUE(same(storage_of(at::add_out(out, a, b)), want));
  }
}

TEST_P(Rules, AnyLayoutsOfLongOddRowsTranspose) {
  for (const auto& [dtype, turned_dtype] : {std::pair{at::kHalf, at::kHalf},
                                            {at::kByte, at::kByte},
                                            {at::kFloat, at::kFloat},
                                            {at::kFloat, at::kChar}}) {
    for (const auto& [rows, columns] : {std::pair{131, 361}, {100, 256}}) {
      SCOPED_TRACE(c10::str(dtype, turned_dtype, rows));
      const Tensor a = at::randint(100, {2, rows, columns}, dtype);
      const Tensor b = at::randint(100, {2, columns, rows}, turned_dtype);
      const Tensor turned = Placed(b, Layout::Offset, device()).tensor().transpose(1, 2);
      Placed out(a, Layout::Offset, device());
      at::add_out(out.tensor(), a.to(device()), turned);
      EXPECT_TRUE(same(out.tensor(), a + b.transpose(1, 2)));
      EXPECT_TRUE(same(out.tensor().sub_(turned), a));
      EXPECT_TRUE(out.sentinels_intact());
    }
  }
}

TEST_P(Rules, ATransposeReachesEveryElement) {
  const Tensor turned = at::arange(601 * 77, on(at::kInt)).view({601, 77}).t().contiguous();
  const Tensor wanted = at::arange(77, at::kInt).unsqueeze(1) + at::arange(601, at::kInt) * 77;
  EXPECT_TRUE(same(turned, wanted));
}

TEST_P(Rules, ExpIsAccurateFromUnderflowToOverflow) {
  const Tensor x = at::linspace(-110, 95, 200'001, at::kFloat);
  const Tensor wanted = x.to(at::kDouble).exp().to(at::kFloat);
  EXPECT_TRUE(at::allclose(x.to(device()).exp().cpu(), wanted, 0x1p-21, 0x1p-148));
}

// A thread remembers the plans of its latest calls, which these must not share wrongly.
TEST_P(Rules, CallsOfOneShapeFollowTheirOwnAddressesAndNumbers) {
  const Tensor host = at::arange(200, at::kFloat);
  const Tensor values = host.to(device());
  for (const int64_t start : {0, 4, 1, 5, 0}) {
    const auto part = [&](const Tensor& whole) { return whole.narrow(0, start, 64); };
    EXPECT_TRUE(same(part(values) * start, part(host) * start));
    EXPECT_TRUE(same(part(values) + host[start], part(host) + start));
  }
}

TEST(Limits, SizesThatOverflowAndTooManyDimensionsAreRefused) {
  const Tensor column = at::ones(1).expand({int64_t{1} << 40, 1});
  EXPECT_ERROR(c10::Error, column + column.t(), "overflow");
  EXPECT_ERROR(c10::Error, at::empty(Sizes(65, 1)), "64 dimensions");
  EXPECT_EQ((at::ones(Sizes(64, 1)) + at::ones(2)).numel(), 2);
}

}  // namespace
}  // namespace sconce_test
