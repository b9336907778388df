#include <attention/Reference.h>
#include <support/Throws.h>

namespace sconce_test {
namespace {

SCONCE_ON_EACH_DEVICE(Attention);

TEST_P(Attention, WeighsValuesByTheSoftmaxOfScores) {
  const at::Tensor query = at::tensor({std::log(3.0), 0.0}, on(at::kDouble)).view({2, 1});
  const at::Tensor key = at::tensor({1.0, 0.0}, on(at::kDouble)).view({2, 1});
  const at::Tensor value = at::tensor({4.0, 8.0}, on(at::kDouble)).view({2, 1});
  EXPECT_TRUE(close(attended({query, key, value}), at::tensor({5.0, 6.0}).view({2, 1})));
  EXPECT_TRUE(
      close(attended({query, key, value}, {.causal = true}), at::tensor({4.0, 6.0}).view({2, 1})));
}

TEST_P(Attention, TakesEveryDtypeAndLayout) {
  for (const at::ScalarType dtype : kFloatTypes) {
    std::vector<at::Tensor> inputs = random_operands({2, 4, 2, 21, 35, 24}, dtype);
    inputs.push_back(at::rand({2, 1, 21, 35}) < 0.7);
    check_against_float64(
        device(), inputs, [](Tensors in) { return attended(in); }, kAttentionSlack,
        [](Tensors in) { return attended_by_definition(in); });
  }
}

TEST_P(Attention, IsRightAtTheEdgesOfEveryTile) {
  const AttentionSizes cases[] = {
      {1, 1, 1, 1, 1, 64},     {2, 8, 2, 1, 530, 64},   {1, 6, 2, 7, 33, 64},
      {3, 2, 2, 64, 64, 64},   {2, 2, 1, 129, 257, 64}, {1, 3, 3, 270, 70, 64},
      {1, 1, 1, 70, 1100, 64}, {1, 2, 1, 130, 1, 64},
  };
  for (const at::ScalarType dtype : {at::kBFloat16, at::kFloat}) {
    for (const AttentionSizes& sizes : cases) {
      const std::vector<at::Tensor> in = random_operands(sizes, on(dtype));
      EXPECT_TRUE(attends_as_defined(in));
      EXPECT_TRUE(attends_as_defined(in, {.causal = true}));
    }
  }
}

TEST_P(Attention, IsRightHoweverItsWorkIsShared) {
  const AttentionSizes cases[] = {
      {1, 2, 1, 1, 9000, 16},  {20, 2, 1, 2, 90, 16},    {1, 5, 1, 7, 300, 40},
      {35, 4, 4, 130, 70, 16}, {1, 4, 4, 17, 9000, 128},
  };
  for (const AttentionSizes& sizes : cases)
    EXPECT_TRUE(attends_as_defined(random_operands(sizes, on(at::kHalf))));
}

TEST_P(Attention, TakesEveryHeadSize) {
  for (const auto& [head_size, value_size] : {std::pair{1, 1},
                                              {7, 33},
                                              {80, 80},
                                              {128, 128},
                                              {192, 128},
                                              {255, 255},
                                              {256, 256},
                                              {300, 260}}) {
    for (const int64_t queries : {2, 70}) {
      EXPECT_TRUE(attends_as_defined(
          random_operands({1, 2, 1, queries, 140, head_size, value_size}, on(at::kHalf))));
    }
  }
}

TEST_P(Attention, ReadsNothingBeyondAnOddHeadInAlignedRows) {
  for (const int64_t queries : {2, 70}) {
    std::vector<at::Tensor> in = random_operands({1, 2, 2, queries, 90, 24}, on(at::kHalf));
    for (at::Tensor& x : in) {
      x.slice(3, 19).fill_(NAN);
      x = x.slice(3, 0, 19);
    }
    EXPECT_TRUE(attends_as_defined(in));
  }
}

TEST_P(Attention, TakesAnyScaleAndHugeScores) {
  for (const at::ScalarType dtype : {at::kHalf, at::kDouble}) {
    for (const int64_t queries : {3, 70}) {
      const std::vector<at::Tensor> in = random_operands({1, 2, 2, queries, 150, 64}, on(dtype));
      for (const double scale : {0.0, -0.3, 1e-40, 1e9}) {
        EXPECT_TRUE(attends_as_defined(in, {.scale = scale})) << scale;
      }
    }
  }
}

TEST_P(Attention, BroadcastsBatchesOfAnyRank) {
  const auto random = [](at::IntArrayRef sizes) { return at::randn(sizes, on()); };
  EXPECT_TRUE(attends_as_defined({random({5, 8}), random({3, 6, 8}), random({2, 1, 6, 4})}));
  EXPECT_TRUE(attends_as_defined({random({2, 3, 4, 5, 8}), random({2, 1, 4, 6, 8}),
                                  random({3, 1, 6, 4}), random({3, 1, 1, 6})}));
  EXPECT_TRUE(
      attends_as_defined({random({2, 6, 5, 8}), random({2, 2, 6, 8}), random({1, 3, 6, 4})}));
}

TEST_P(Attention, KeepsHeadsThatWereSplitFromFeaturesJoinable) {
  const at::Tensor x = at::randn({2, 80, 3, 64}, on(at::kBFloat16)).transpose(1, 2);
  EXPECT_TRUE(attended({x, x, x}).transpose(1, 2).is_contiguous());
  EXPECT_TRUE(attends_as_defined({x, x, x}));
}

TEST_P(Attention, TakesEmptySizes) {
  EXPECT_EQ(attended(random_operands({2, 2, 2, 0, 4, 8}, on())).sizes(),
            at::IntArrayRef({2, 2, 0, 8}));
  EXPECT_TRUE(same(attended(random_operands({1, 2, 2, 3, 0, 8}, on())), at::zeros({1, 2, 3, 8})));
  for (const at::ScalarType dtype : {at::kHalf, at::kFloat}) {
    const std::vector<at::Tensor> in = random_operands({1, 2, 2, 1, 5, 0, 8}, on(dtype));
    EXPECT_TRUE(close(attended(in), in[2].to(at::kDouble).mean(2, true)));
  }
}

TEST_P(Attention, DropsItsShareOfTheWeights) {
  const at::Tensor zeros = at::zeros({1, 2, 200, 4}, on());
  const at::Tensor picks = at::eye(200, on()).expand({1, 1, 200, 200});
  const auto weights = [&](double share, bool causal) {
    return at::scaled_dot_product_attention(zeros, zeros, picks, {}, share, causal, {}, true);
  };
  const at::Tensor some = weights(0.25, false);
  EXPECT_NEAR((some == 0).to(at::kFloat).mean().item<double>(), 0.25, 0.01);
  EXPECT_NEAR(some.max().item<double>(), 1 / (200 * 0.75), 1e-8);
  EXPECT_FALSE(weights(0.25, true).triu(1).any().item<bool>());
  EXPECT_FALSE(weights(1, false).any().item<bool>());
}

TEST_P(Attention, NamesWhatIsWrong) {
  const at::Tensor x = at::ones({1, 4, 3, 8}, on());
  EXPECT_ERROR(c10::Error, attended({x, x.to(at::kHalf), x}), "one dtype", "Half");
  EXPECT_ERROR(c10::Error, attended({x, x.slice(3, 1), x}), "head size is 8", "is 7");
  EXPECT_ERROR(c10::Error, attended({x, x, x.slice(2, 1)}), "3 keys, but 2 values");
  EXPECT_ERROR(c10::Error, attended({x, x.slice(1, 1), x}),
               "key's 3 heads do not divide the query's 4");
  EXPECT_ERROR(c10::Error, attended({x, x, x, at::ones({2, 3}, on())}), "[2, 3]", "[1, 4, 3, 3]");
  EXPECT_ERROR(c10::Error, attended({x, x, x, at::ones({3}, on(at::kInt))}), "attn_mask", "Int");
  EXPECT_ERROR(c10::Error, at::scaled_dot_product_attention(x, x, x, {}, 1.5), "dropout_p", "1.5");
  const at::Tensor endless = x.slice(2, 0, 1).expand({1, 4, int64_t{1} << 31, 8});
  EXPECT_ERROR(c10::Error, attended({x, endless, endless}), "at most 1073741824 keys");
}

}  // namespace
}  // namespace sconce_test
