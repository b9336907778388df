#include <support/Differential.h>
#include <support/Throws.h>

namespace sconce_test {
namespace {

using at::Tensor;
using Values = std::vector<double>;

SCONCE_ON_EACH_DEVICE(Asserting);

TEST_P(Asserting, AFalseValueFailsOneCall) {
  const auto check = [](const Tensor& value) {
    at::_assert_async(value, "the mask is empty");
    return at::ones(1, on()).cpu();
  };
  for (const at::ScalarType dtype : {at::kBool, at::kLong, at::kHalf, at::kDouble}) {
    EXPECT_ERROR(c10::Error, check(at::zeros({1, 1}, on(dtype))), "the mask is empty",
                 "AssertAsyncTest.cpp");
    EXPECT_EQ(values_of(check(at::full({}, 3, on(dtype)))), Values{1});
  }
  EXPECT_ERROR(c10::Error, at::_assert_async(at::ones(2, on())), "one element", "[2]");
  at::_assert_async(at::empty(1, at::kMeta));
}

TEST_P(Asserting, TheFunctionalFormPassesItsTokenOn) {
  const Tensor token = at::full(1, 7, on());
  EXPECT_EQ(values_of(at::_functional_assert_async(token, "unused", token)), Values{7});
  EXPECT_ERROR(c10::Error, at::_functional_assert_async(token - 7, "zero", token).cpu(), "zero");
}

}  // namespace
}  // namespace sconce_test
