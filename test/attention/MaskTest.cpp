#include <attention/Reference.h>

namespace sconce_test {
namespace {

SCONCE_ON_EACH_DEVICE(AttentionMasks);

constexpr int64_t kMaskedKeys = 701;
constexpr double kLowestBFloat16 = -0x1.FEp127;

// Once for each kernel: few and many rows, with and without tensor cores.
template <class Body>
void for_each_kernel(at::Device device, const Body& body) {
  for (const at::ScalarType dtype : {at::kBFloat16, at::kFloat}) {
    for (const int64_t queries : {3, 131}) {
      body(random_operands({2, 2, 1, queries, kMaskedKeys, 16}, at::device(device).dtype(dtype)),
           queries);
    }
  }
}

std::vector<at::Tensor> masked(std::vector<at::Tensor> in, const at::Tensor& mask) {
  in.push_back(mask.to(in[0].device()));
  return in;
}

at::Tensor additive(const at::Tensor& visible, double hidden, at::ScalarType dtype) {
  return at::zeros(visible.sizes(), dtype).masked_fill(~visible, hidden);
}

TEST_P(AttentionMasks, BroadcastAlongAnyDimension) {
  for_each_kernel(device(), [](Tensors in, int64_t queries) {
    for (const at::IntArrayRef sizes :
         std::vector<std::vector<int64_t>>{{},
                                           {queries, 1},
                                           {2, 1, 1, kMaskedKeys},
                                           {2, 1, kMaskedKeys},
                                           {2, 2, queries, kMaskedKeys}}) {
      EXPECT_TRUE(attends_as_defined(masked(in, at::rand(sizes) < 0.6))) << sizes;
      EXPECT_TRUE(attends_as_defined(masked(in, at::randn(sizes)))) << sizes;
    }
  });
}

TEST_P(AttentionMasks, HideWholeTilesAndRows) {
  for_each_kernel(device(), [](Tensors in, int64_t queries) {
    const at::Tensor key = at::arange(kMaskedKeys);
    const at::Tensor centre =
        at::arange(queries).unsqueeze(1) + at::tensor({0, 500}).view({2, 1, 1, 1});
    const at::Tensor visible = ((key - centre).abs() < 140) & (centre % 200 != 1);
    for (const bool causal : {false, true}) {
      EXPECT_TRUE(attends_as_defined(masked(in, visible), {.causal = causal}));
      EXPECT_TRUE(attends_as_defined(masked(in, additive(visible, kHidden, in[0].scalar_type())),
                                     {.causal = causal}));
    }
  });
}

TEST_P(AttentionMasks, ShareOutARowThatTheLowestNumberHides) {
  for_each_kernel(device(), [](Tensors in, int64_t queries) {
    const at::Tensor visible =
        (at::arange(kMaskedKeys) < 40) & (at::arange(queries).unsqueeze(1) != 2);
    EXPECT_TRUE(
        attends_as_defined(masked(in, additive(visible, kLowestBFloat16, in[0].scalar_type()))));
  });
}

TEST_P(AttentionMasks, GiveEachSlotOfADecoderItsOwnKeys) {
  for (const auto& [batches, keys] : {std::pair{1, 1024}, {3, 301}, {40, 1500}, {1, 33}}) {
    const at::Tensor key = at::arange(keys);
    const at::Tensor last = at::randint(keys, {batches, 1, 1, 1});
    const at::Tensor visible = (key <= last) & ((key > last - 200) | (key % 97 == 0));
    const auto heads = [&, batches = batches](int64_t count, int64_t rows) {
      return at::randn({batches, count, rows, 64}, on(at::kHalf));
    };
    EXPECT_TRUE(attends_as_defined(masked({heads(4, 1), heads(1, keys), heads(1, keys)}, visible)));
  }
}

// A block that was read would spread its NaNs.
TEST_P(AttentionMasks, SkipTheEmptyPartOfACache) {
  for_each_kernel(device(), [](Tensors in, int64_t /*queries*/) {
    const at::Tensor want =
        attended_by_definition({in[0], in[1].slice(2, 0, 100), in[2].slice(2, 0, 100)});
    in[1].slice(2, 512).fill_(NAN);
    in[2].slice(2, 512).fill_(NAN);
    const at::Tensor held = at::arange(kMaskedKeys) < 100;
    for (const at::Tensor& mask : {held, additive(held, kLowestBFloat16, in[0].scalar_type())}) {
      EXPECT_TRUE(close(attended(masked(in, mask)), want, kAttentionSlack)) << mask.dtype();
    }
  });
}

TEST_P(AttentionMasks, LetANaNThroughOnlyWhereItIsSeen) {
  for_each_kernel(device(), [](Tensors in, int64_t queries) {
    const at::Tensor mask = at::zeros({queries, kMaskedKeys});
    mask[0][600].fill_(NAN);
    mask.select(1, 5).fill_(kHidden);
    const at::Tensor want = attended_by_definition(masked(in, mask));
    in[1].select(2, 5).fill_(NAN);
    EXPECT_TRUE(close(attended(masked(in, mask)), want, kAttentionSlack));
  });
}

}  // namespace
}  // namespace sconce_test
