#include <support/Differential.h>
#include <support/Throws.h>

namespace sconce_test {
namespace {

using at::Tensor;
using Values = std::vector<double>;

SCONCE_ON_EACH_DEVICE(Padding);

// By looking each position up, one dimension after another.
Tensor padded_by_lookup(Tensor x, at::IntArrayRef pad, std::string_view mode) {
  for (size_t i = 0; i < pad.size(); i += 2) {
    const int64_t dim = x.dim() - 1 - static_cast<int64_t>(i / 2);
    const int64_t size = x.size(dim);
    Tensor places = at::arange(-pad[i], size + pad[i + 1]);
    if (mode == "reflect") places = size - 1 - (size - 1 - places.abs()).abs();
    if (mode == "replicate") places = places.clamp(0, size - 1);
    if (mode == "circular") places = places % size;
    if (mode == "constant") {
      x = at::cat({x, at::full_like(x.narrow(dim, 0, 1), 7)}, dim);
      places = places.masked_fill((places < 0) | (places >= size), size);
    }
    x = x.index_select(dim, places);
  }
  return x;
}

void check_padding(at::Device device, const Tensor& x, at::IntArrayRef pad, std::string_view mode) {
  SCOPED_TRACE(c10::str(mode, pad));
  check_against_float64(
      device, {x},
      [&](Tensors in) { return at::pad(in[0], pad, mode, mode == "constant" ? 7 : 0); }, 0,
      [&](Tensors in) { return padded_by_lookup(in[0], pad, mode); });
}

TEST_P(Padding, GivesEachModesValues) {
  const Tensor row = at::arange(1, 5, on()).view({1, 4});
  EXPECT_EQ(values_of(at::pad(row, {2, 1}, "constant", 9)), (Values{9, 9, 1, 2, 3, 4, 9}));
  EXPECT_EQ(values_of(at::pad(row, {2, 1}, "reflect")), (Values{3, 2, 1, 2, 3, 4, 3}));
  EXPECT_EQ(values_of(at::pad(row, {2, 1}, "replicate")), (Values{1, 1, 1, 2, 3, 4, 4}));
  EXPECT_EQ(values_of(at::pad(row, {2, 1}, "circular")), (Values{3, 4, 1, 2, 3, 4, 1}));
}

TEST_P(Padding, OnlyACircleIsCroppedFirst) {
  const Tensor row = at::arange(1, 5, on()).view({1, 4});
  EXPECT_EQ(values_of(at::pad(row, {-3, 2}, "reflect")), (Values{4, 3, 2}));
  EXPECT_EQ(values_of(at::pad(row, {-5, 2}, "replicate")), (Values{4}));
  constexpr int64_t kFar = int64_t{1} << 32;
  EXPECT_EQ(values_of(at::pad(row, {-kFar, kFar - 2}, "replicate")), (Values{4, 4}));
  EXPECT_EQ(values_of(at::pad(row, {-2, 2}, "circular")), (Values{3, 4, 3, 4}));
}

TEST_P(Padding, AgreesWithALookupOverDtypesAndLayouts) {
  for (const char* mode : {"constant", "reflect", "replicate", "circular"}) {
    for (const at::ScalarType dtype : {at::kByte, at::kHalf, at::kFloat, at::kLong}) {
      check_padding(device(), at::randint(50, {2, 8, 4, 19}, dtype), {3, 1, 0, 2}, mode);
    }
    check_padding(device(), at::randint(50, {3, 16}, at::kBFloat16), {8, 8}, mode);
    check_padding(device(), at::randint(50, {2, 3, 3, 2, 3}, at::kFloat), {1, 2, 1, 0, 2, 1}, mode);
  }
  check_padding(device(), at::randint(2, {2, 3}, at::kBool).to(at::kShort), {-1, 2, 1, -1},
                "constant");
  check_padding(device(), at::randint(50, {2, 2, 2, 2, 2, 2}, at::kFloat), at::DimVector(12, 1),
                "constant");
}

TEST_P(Padding, ALongRowIsSharedOut) {
  const Tensor row = at::arange(70'001, at::kInt).view({1, -1});
  EXPECT_TRUE(at::pad(row.to(device()), {40'000, 3}, "reflect")
                  .cpu()
                  .equal(padded_by_lookup(row, {40'000, 3}, "reflect")));
}

TEST_P(Padding, KeepsChannelsLastUnlessCircular) {
  const Tensor x = at::ones({2, 3, 4, 4}, on()).contiguous(at::MemoryFormat::ChannelsLast);
  for (const char* mode : {"constant", "reflect", "replicate"})
    EXPECT_TRUE(at::pad(x, {1, 1, 1, 1}, mode).is_contiguous(at::MemoryFormat::ChannelsLast));
  EXPECT_TRUE(at::pad(x, {1, 1, 1, 1}, "circular").is_contiguous());
}

TEST_P(Padding, TakesEmptyTensorsAndRefusesWhatItCannotFill) {
  EXPECT_EQ(values_of(at::pad(at::empty(0, on()), {1, 1}, "constant", 2)), (Values{2, 2}));
  EXPECT_EQ(at::reflection_pad1d(at::empty({0, 2, 3}, on()), {1, 1}).size(2), 5);
  const Tensor x = at::ones({2, 3}, on(at::kByte));
  EXPECT_ERROR(c10::Error, at::pad(x, {3, 0}, "reflect"), "[3, 0]", "[2, 3]");
  EXPECT_ERROR(c10::Error, at::pad(x, {4, 0}, "circular"), "more than once");
  EXPECT_ERROR(c10::Error, at::pad(x, {-2, -1}, "replicate"), "leaves nothing");
  EXPECT_ERROR(c10::Error, at::pad(x, {1, 1}, "mirror"), "mirror");
  EXPECT_ERROR(c10::Error, at::pad(x, {1, 1}, "reflect", 1), "value");
  EXPECT_ERROR(c10::Error, at::pad(x, {INT64_MAX, 1}, "replicate"), "overflows");
  EXPECT_ERROR(c10::Error, at::pad(x, {1, 1}, "constant", 300), "300");
}

}  // namespace
}  // namespace sconce_test
