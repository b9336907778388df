// Writes in which several indices pick the same element.

#include <c10/util/ScopeGuard.h>

#include <support/AddressSpace.h>
#include <support/ChildProcess.h>
#include <support/Differential.h>
#include <support/Throws.h>

namespace sconce_test {
namespace {

using at::Tensor;

SCONCE_ON_EACH_DEVICE(RepeatedIndices);

auto deterministic_mode() {
  at::globalContext().setDeterministicAlgorithms(true);
  return c10::make_scope_exit([] { at::globalContext().setDeterministicAlgorithms(false); });
}

// Each adds the rows of t[2] to those of t[0] that t[1] picks.
const std::function<Tensor(Tensors)> kAdditions[] = {
    [](Tensors t) { return t[0].index_add(0, t[1], t[2]); },
    [](Tensors t) { return t[0].t().index_add(1, t[1], t[2].t() * -0.5, -2).t(); },
    [](Tensors t) { return t[0].scatter_add(0, t[1].unsqueeze(1).expand_as(t[2]), t[2]); },
    [](Tensors t) {
      return t[0].scatter(0, t[1].unsqueeze(1).expand_as(t[2]).contiguous(), t[2], "add");
    },
    [](Tensors t) { return at::index_put(t[0], {t[1] - t[0].size(0)}, t[2], true); },
    [](Tensors t) {
      const Tensor columns = at::arange(t[0].size(1), t[1].options().dtype(at::kInt));
      return at::index_put(t[0], {t[1].unsqueeze(1), columns}, t[2], true);
    }};

TEST_P(RepeatedIndices, SixteenBitTotalsAreRoundedOnce) {
  for (const at::ScalarType dtype : {at::kBFloat16, at::kHalf}) {
    for (const int64_t count : {1, 300, 40'960}) {
      const Tensor total = at::zeros({2, 3}, on(dtype));
      const Tensor index = at::ones(count, on(at::kLong));
      const Tensor expected = (at::arange(2) * count).view({2, 1}).expand({2, 3});
      for (const auto& add : kAdditions) {
        EXPECT_TRUE(same(add({total, index, at::ones({count, 3}, on(dtype))}), expected));
      }
      EXPECT_EQ(total[0].scatter(0, index, 1, "add")[1].item<int64_t>(), count);
    }
    const Tensor index = at::zeros(64, on(at::kLong));
    const Tensor factors = at::full(64, 1 + 0x1p-7, on(dtype));
    EXPECT_TRUE(same(at::full(1, 1.25, on(dtype)).scatter_(0, index, factors, "multiply"),
                     at::full(1, 1.25 * std::pow(1 + 0x1p-7, 64), dtype)));
  }
}

TEST_P(RepeatedIndices, SixteenBitTotalsInAFewRowsOfMany) {
  const Tensor table = at::randint(9, {20'000, 5}, on(at::kBFloat16));
  const Tensor index = at::randint(4, {2000}, on(at::kLong)) * 6001;
  const Tensor rows = at::randint(3, {2000, 5}, table.options());
  const Tensor expected = table.to(at::kFloat).index_add(0, index, rows.to(at::kFloat));
  for (const auto& add : kAdditions) {
    EXPECT_TRUE(same(add({table, index, rows}), expected.to(at::kBFloat16)));
  }
}

TEST(RepeatedIndicesInLargeTensors, NeedMemoryOnlyForWhatIsPicked) {
  if (kIsSanitized) GTEST_SKIP() << "a sanitizer needs the whole address space";
  SCONCE_IN_CHILD_PROCESS();
  Tensor table = at::empty({1 << 17, 1 << 10}, at::kBFloat16);
  table[-1].zero_();
  leave_address_space(64);
  table.index_add_(0, at::full(2, (1 << 17) - 1), at::ones({2, 1 << 10}, at::kBFloat16));
  EXPECT_TRUE(same(table[-1], at::full(1 << 10, 2)));
}

TEST_P(RepeatedIndices, TotalsAreRightInEveryLayout) {
  const auto mode = deterministic_mode();
  for (const at::ScalarType dtype : {at::kBFloat16, at::kDouble}) {
    const std::vector<Tensor> inputs{at::randn({7, 5}, dtype), at::randint(6, {2500}),
                                     at::randn({2500, 5}, dtype)};
    for (const auto& add : kAdditions) check_against_float64(device(), inputs, add);
  }
}

TEST_P(RepeatedIndices, DeterministicModeRepeatsItsBits) {
  const auto mode = deterministic_mode();
  for (const at::ScalarType dtype : kFloatTypes) {
    const std::vector<Tensor> inputs{at::randn({50, 3}, on(dtype)),
                                     at::randint(50, {20'000}, on(at::kLong)),
                                     at::randn({20'000, 3}, on(dtype))};
    for (const auto& add : kAdditions) {
      const Tensor first = add(inputs);
      for (int run = 0; run < 3; ++run) EXPECT_TRUE(add(inputs).equal(first)) << dtype;
    }
  }
}

TEST_P(RepeatedIndices, TheLastAssignmentCountsInDeterministicMode) {
  const auto mode = deterministic_mode();
  for (const at::ScalarType dtype : {at::kInt, at::kDouble}) {
    const Tensor index = at::arange(90'000, on(at::kLong)) % 3;
    const Tensor values = at::arange(90'000, on(dtype));
    const std::vector<double> last{89'997, 89'998, 89'999, 0};
    EXPECT_EQ(values_of(at::zeros(4, on(dtype)).scatter_(0, index, values)), last);
    EXPECT_EQ(values_of(at::zeros(4, on(dtype)).index_put_({index}, values)), last);
  }
}

TEST_P(RepeatedIndices, ABadOneIsNamedAndWritesNothingOutside) {
  const Tensor whole = at::zeros({12}, on(at::kBFloat16));
  void* const data = whole.data_ptr();
  const Tensor index = at::tensor({4, 4}, on(at::kLong));
  EXPECT_ERROR(c10::IndexError,
               whole.narrow(0, 4, 4).index_add_(0, index, at::ones(2, whole.options())).cpu(),
               "index 4 is out of range for dimension 0 of size 4");
  EXPECT_TRUE(same(at::from_blob(data, {12}, whole.options()), at::zeros({12})));
}

TEST(RepeatedIndicesInLargeTensors, ReachPastTwoBillionElements) {
  SCONCE_NEEDS_GPU();
  constexpr int64_t kLast = (int64_t{1} << 31) + 3;
  const Tensor totals = at::zeros(kLast + 1, at::device(at::kCUDA).dtype(at::kBFloat16));
  totals.scatter_(0, at::full(300, kLast, at::kCUDA), 1, "add");
  EXPECT_EQ(totals[kLast].item<int>(), 300);
}

}  // namespace
}  // namespace sconce_test
