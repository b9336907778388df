#include <support/Differential.h>
#include <support/Throws.h>

namespace sconce_test {
namespace {

using at::Tensor;
using Values = std::vector<double>;

SCONCE_ON_EACH_DEVICE(Histograms);

TEST_P(Histograms, CountWhatIsInRange) {
  for (const at::ScalarType dtype : {at::kFloat, at::kBFloat16, at::kInt}) {
    const Tensor values = at::tensor({0, 3, 1, 3, 9, -1}, on(dtype));
    EXPECT_EQ(values_of(values.histc(4, 0, 3)), (Values{1, 1, 0, 2}));
    EXPECT_EQ(values_of(values.histc(2)), (Values{5, 1}));
    EXPECT_EQ(values_of(at::ones(4, on(dtype)).histc(3)), (Values{0, 4, 0}));
    check_against_float64(device(), {at::randint(9, {5, 7}).to(dtype)},
                          [](Tensors in) { return in[0].histc(4, 1, 5); });
  }
  const Tensor odd = at::tensor({0.5F, NAN, INFINITY}, on());
  EXPECT_EQ(values_of(odd.histc(1, 0, 1)), Values{1});
  EXPECT_ERROR(c10::Error, odd.histc(2).cpu(), "not finite");
  EXPECT_ERROR(c10::Error, odd.histc(2, 3, 1), "from 3 to 1");
  EXPECT_ERROR(c10::Error, odd.histc(0), "0 bins");
}

}  // namespace
}  // namespace sconce_test
