// The rest of what extension code uses, spelt as it is there.

#include <ATen/AccumulateType.h>
#include <ATen/Parallel.h>
#include <ATen/TensorUtils.h>
#include <torch/extension.h>

#include <support/Throws.h>

#include <atomic>
#include <span>

namespace {

TEST(ExtensionApi, TorchAliasesAt) {
  const torch::Tensor x =
      torch::ones({2, 3}, torch::TensorOptions().dtype(torch::kFloat16).device(torch::kCPU));
  EXPECT_TRUE(x.dtype() == torch::kHalf);
  EXPECT_EQ(x.type().scalarType(), at::ScalarType::Half);
  EXPECT_EQ(torch::zeros({1}, x.type()).scalar_type(), at::kHalf);
  EXPECT_EQ(torch::empty({1}, at::dtype(at::kLong).device(x.device())).element_size(), 8);
  EXPECT_EQ(x.ndimension(), 2);
  EXPECT_EQ(x.get_device(), -1);
  EXPECT_FALSE(x.requires_grad());
  EXPECT_EQ(x.size(-1), 3);
}

TEST(ExtensionApi, DispatchMacrosPickTheTypeAndNameAMissingOne) {
  const auto accumulator_size = [](at::ScalarType dtype) {
    return AT_DISPATCH_FLOATING_TYPES_AND_HALF(
        dtype, "blur", [&] { return sizeof(at::acc_type<scalar_t, true>); });
  };
  EXPECT_EQ(accumulator_size(at::kHalf), 4);
  EXPECT_EQ(accumulator_size(at::kDouble), 8);
  EXPECT_ERROR(c10::NotImplementedError, accumulator_size(at::kInt),
               "\"blur\" not implemented for 'Int'");
}

TEST(ExtensionApi, AccessorsFollowStridesAndCheckTypeAndRank) {
  const at::Tensor x = at::arange(6, at::kFloat).view({2, 3}).t();
  EXPECT_EQ((x.accessor<float, 2>()[2][1]), 5);
  EXPECT_EQ((x.packed_accessor32<float, 2, at::RestrictPtrTraits>()[1][0]), 1);
  EXPECT_ERROR(c10::Error, (x.accessor<float, 3>()), "3", "2");
  EXPECT_ERROR(c10::Error, x.data_ptr<double>(), "Double", "Float");
}

TEST(ExtensionApi, ArgumentChecksNameTheArguments) {
  const at::Tensor input = at::ones(1);
  const at::Tensor rois = at::ones(1, at::kInt);
  const at::TensorArg first{input, "input", 1};
  const at::TensorArg second{rois, "rois", 2};
  EXPECT_ERROR(c10::Error, at::checkAllSameType("roi_align", {first, second}), "roi_align",
               "'rois'", "Int");
  EXPECT_ERROR(c10::Error, at::checkAllSameGPU("roi_align", {first, second}), "'input'");
}

TEST(ExtensionApi, ParallelForCoversItsRangeOnceAndRethrows) {
  std::vector<std::atomic<int>> visits(1000);
  at::parallel_for(0, 1000, 10, [&](int64_t begin, int64_t end) {
    for (const int64_t i : c10::irange(begin, end)) ++visits[i];
  });
  EXPECT_EQ(std::count(visits.begin(), visits.end(), 1), 1000);
  const auto fail_last = [](int64_t /*begin*/, int64_t end) {
    TORCH_CHECK(end < 1000, "the last piece");
  };
  EXPECT_ERROR(c10::Error, at::parallel_for(0, 1000, 10, fail_last), "the last piece");
}

TEST(Printing, LinesUpColumnsAndEndsWithTheType) {
  EXPECT_EQ(c10::str(at::tensor({1.5F, -20.F, 3.F, 4.F}).view({2, 2})),
            "  1.5000 -20.0000\n  3.0000   4.0000\n[ CPUFloatType{2,2} ]");
  EXPECT_EQ(c10::str(at::arange(2).view({2, 1, 1})),
            "(1,.,.) = \n 0\n\n(2,.,.) = \n 1\n[ CPULongType{2,1,1} ]");
  EXPECT_EQ(c10::str(at::scalar_tensor(1e-7)), "1.0000e-07\n[ CPUFloatType{} ]");
  EXPECT_EQ(c10::str(at::empty({0, 2})), "[ CPUFloatType{0,2} ]");
  EXPECT_EQ(c10::str(at::Tensor()), "[ Tensor (undefined) ]");
  EXPECT_EQ(c10::str(at::IntArrayRef{1, 2}, at::kBFloat16, at::Device("cuda:1")),
            "[1, 2]BFloat16cuda:1");
}

TEST(ExtensionApi, SmallHelpersTakeWhatPyTorchsTake) {
  const int64_t sizes[] = {1 << 20, 1 << 20, 2};
  const at::IntList list = std::span(sizes).first(2);
  EXPECT_EQ(c10::multiply_integers(list), int64_t{1} << 40);
  EXPECT_EQ(c10::sum_integers(std::vector{INT_MAX, 1}), int64_t{1} << 31);
  EXPECT_EQ(at::scalar_to_tensor(2.5).scalar_type(), at::kDouble);
  EXPECT_EQ(at::scalar_to_tensor(3).scalar_type(), at::kLong);
  const at::Tensor x = at::arange(6, at::kFloat).view({2, 3}).t();
  EXPECT_EQ(torch::numel(x), 6);
  EXPECT_EQ((x.packed_accessor<float, 2, at::RestrictPtrTraits, size_t>()[2][1]), 5);
  EXPECT_EQ(c10::str(c10::Half(1.5F), ' ', c10::BFloat16(-2.F)), "1.5 -2");
  c10::Event event(at::kCPU);
  EXPECT_TRUE(event.query());
  EXPECT_ERROR(c10::NotImplementedError, event.record({c10::Stream::DEFAULT, at::kCPU}),
               "only CUDA");
}

TEST(ExtensionApi, ADictKeepsItsOrderAndCopiesShareIt) {
  const c10::Dict<std::string, int64_t> dict;
  const auto shared = dict;  // NOLINT(performance-unnecessary-copy-initialization)
  for (const char* key : {"c", "a", "b", "c"}) shared.insert(key, dict.size());
  const auto apart = dict.copy();
  dict.insert_or_assign("c", 7);
  EXPECT_EQ(dict.erase("a"), 1);
  std::string text;
  for (const auto& entry : shared) text += c10::str(entry.key(), entry.value());
  EXPECT_EQ(text, "c7b2");
  EXPECT_EQ(apart.at("c"), 0);
  EXPECT_THROW(dict.at("a"), std::out_of_range);
}

TEST(ExtensionApi, RegisterOperatorsLastsAsLongAsItsObject) {
  const auto find = [] { return c10::Dispatcher::singleton().findSchema({"older::next", ""}); };
  {
    const auto registry =
        torch::RegisterOperators().op("older::next", [](int64_t x) { return x + 1; });
    EXPECT_EQ(find()->typed<int64_t(int64_t)>().call(4), 5);
  }
  EXPECT_FALSE(find());
}

}  // namespace
