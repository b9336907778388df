#include <support/Differential.h>
#include <support/Thrown.h>

#include <cmath>

namespace sconce_test {
namespace {

using at::Tensor;

SCONCE_ON_EACH_DEVICE(Contractions);

/// Their products and sums are exact in every dtype.
Tensor small_integers(at::IntArrayRef sizes, at::ScalarType dtype = at::kFloat) {
  return at::randint(-2, 3, sizes).to(dtype);
}

const std::vector<at::ScalarType> kContractedTypes = {at::kFloat, at::kHalf, at::kBFloat16,
                                                      at::kDouble, at::kLong};

TEST_P(Contractions, EinsumAndTensordotInEachDtypeAndLayout) {
  for (const at::ScalarType dtype : kContractedTypes) {
    const std::vector operands = {small_integers({2, 3, 4}, dtype),
                                  small_integers({4, 5, 2}, dtype)};
    const auto by_bjik = [](Tensors in) {
      return in[0].unsqueeze(1) * in[1].permute({2, 1, 0}).unsqueeze(2);
    };
    check_against_float64(
        device(), operands, [](Tensors in) { return at::einsum("bik,kjb->bji", in); }, 0,
        [&](Tensors in) { return by_bjik(in).sum(3); });
    check_against_float64(
        device(), operands, [](Tensors in) { return at::tensordot(in[0], in[1], {-1, 0}, {0, 2}); },
        0, [&](Tensors in) { return by_bjik(in).sum({0, 3}).t(); });
  }
}

TEST_P(Contractions, EinsumReadsEachKindOfEquation) {
  const Tensor a = small_integers({3, 3}).to(device());
  const Tensor b = small_integers({2, 3, 4}).to(device());
  const Tensor v = small_integers({4}).to(device());
  EXPECT_TRUE(same(at::einsum("ii", {a}), a.diagonal().sum()));
  EXPECT_TRUE(same(at::einsum("i i -> i", {a}), a.diagonal()));
  EXPECT_TRUE(same(at::einsum("aB", {a}), a.t()));
  EXPECT_TRUE(same(at::einsum("ij,...jk", {a, b}), a.matmul(b)));
  EXPECT_TRUE(same(at::einsum("...k,k->k", {b, v}), b.sum({0, 1}) * v));
  EXPECT_TRUE(same(at::einsum("i...,j->j...i", {a, v}), v.view({4, 1, 1}) * a.t()));
  EXPECT_TRUE(same(at::einsum("k,k", {v, v.narrow(0, 1, 1)}), v.sum() * v[1]));
  EXPECT_TRUE(same(at::einsum("ij,jk", {a.narrow(1, 0, 0), a.narrow(0, 0, 0)}), a * 0));
  const Tensor chained = a.matmul(b).matmul(v);
  EXPECT_TRUE(same(at::einsum("ij,bjk,k->bi", {a, b, v}), chained));
  EXPECT_TRUE(same(at::einsum("ij,bjk,k->bi", {a, b, v}, at::IntArrayRef{2, 1, 0, 1}), chained));
}

TEST_P(Contractions, ProductsOfVectorsInEachDtypeAndLayout) {
  for (const at::ScalarType dtype : kContractedTypes) {
    const std::vector operands = {small_integers({5}, dtype), small_integers({5, 8}, dtype),
                                  small_integers({8}, dtype)};
    check_against_float64(
        device(), operands, [](Tensors in) { return at::addmv(in[0], in[1], in[2], 2, -3); }, 0,
        [](Tensors in) { return in[0] * 2 - (in[1] * in[2]).sum(1) * 3; });
    check_against_float64(
        device(), operands, [](Tensors in) { return in[0].outer(in[2]); }, 0,
        [](Tensors in) { return in[0].unsqueeze(1) * in[2]; });
    check_against_float64(
        device(), {small_integers({4, 3}, dtype), small_integers({1, 3}, dtype)},
        [](Tensors in) { return in[0].cross(in[1]); }, 0,
        [](Tensors in) {
          const auto a = in[0].unbind(1);
          const auto b = in[1].unbind(1);
          return at::stack(
              {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]}, 1);
        });
  }
  Tensor sums = at::ones({2}, on());
  EXPECT_TRUE(same(sums.addmv_(at::ones({2, 3}, on()), at::ones({3}, on())), at::full({2}, 4)));
}

Tensor all_distances(const Tensor& from, const Tensor& to, double order) {
  return (from.unsqueeze(-2) - to.unsqueeze(-3)).abs().pow(order).sum(-1).pow(1 / order);
}

TEST_P(Contractions, DistancesInEachDtypeAndLayout) {
  for (const at::ScalarType dtype : kFloatTypes) {
    const std::vector points = {small_integers({2, 1, 4, 6}, dtype),
                                small_integers({3, 26, 6}, dtype)};
    for (const double order : {1, 2}) {
      check_against_float64(
          device(), points, [&](Tensors in) { return at::cdist(in[0], in[1], order); }, 1,
          [&](Tensors in) { return all_distances(in[0], in[1], order); });
    }
    check_against_float64(
        device(), {at::randn({4, 1, 6}).to(dtype), at::randn({5, 6}).to(dtype)},
        [](Tensors in) { return at::cosine_similarity(in[0], in[1], -1); }, 4,
        [](Tensors in) {
          return (in[0] * in[1]).sum(-1) / (in[0].square().sum(-1) * in[1].square().sum(-1)).sqrt();
        });
  }
  EXPECT_EQ(at::cosine_similarity(at::zeros({2}, on()), at::ones({2}, on()), 0).item<float>(), 0);
}

TEST_P(Contractions, PdistListsEachPairOnce) {
  const Tensor points = at::tensor({0, 1, 3, 7}).to(on()).unsqueeze(1);
  EXPECT_TRUE(same(at::pdist(points), at::tensor({1, 3, 7, 2, 6, 4})));
  EXPECT_TRUE(same(at::_pdist_forward(points.expand({4, 2}), 1), at::tensor({2, 6, 14, 4, 12, 8})));
  EXPECT_EQ(at::pdist(points.narrow(0, 0, 1)).numel(), 0);
}

TEST(Distances, AreFoundInPiecesWhenTheDifferencesAreMany) {
  constexpr int64_t kCoordinates = 1 << 20;
  const Tensor from = at::arange(6, at::kFloat).view({2, 3, 1});
  const Tensor to = at::tensor({0, 10}).to(at::kFloat).view({2, 1});
  const Tensor got = at::cdist(from.expand({2, 3, kCoordinates}), to.expand({2, kCoordinates}), 1);
  EXPECT_TRUE(same(got, (from - to.t()).abs() * kCoordinates));
}

TEST(ContractionArguments, AreNamedWhenAtFault) {
  const Tensor a = at::ones({2, 3});
  const auto error = [](const auto& call) { return std::string(thrown<c10::Error>(call).what()); };
  const auto of_einsum = [&](const char* text) { return error([&] { at::einsum(text, {a, a}); }); };
  EXPECT_TRUE(mentions(of_einsum("ij,jk"), {"subscript j", "size 2", "size 3"}));
  EXPECT_TRUE(mentions(of_einsum("ii,jk"), {"subscript i", "operand 0"}));
  EXPECT_TRUE(mentions(of_einsum("ij"), {"1 operands", "2"}));
  EXPECT_TRUE(mentions(of_einsum("ij,i"), {"operand 1", "[2, 3]"}));
  EXPECT_TRUE(mentions(of_einsum("ij,i.j"), {"'.'"}));
  EXPECT_TRUE(mentions(of_einsum("ij,ij->k"), {"subscript k", "no operand"}));
  EXPECT_TRUE(mentions(of_einsum("ij,ij->ii"), {"subscript i", "twice"}));
  EXPECT_TRUE(
      mentions(error([&] { at::einsum("ij,ij", {a, a}, at::IntArrayRef{0, 2}); }), {"0 with 2"}));
  EXPECT_TRUE(mentions(error([&] { at::tensordot(a, a, 0, 1); }), {"size 2", "size 3"}));
  EXPECT_TRUE(mentions(error([&] { at::linalg_cross(a, a, 0); }), {"size 3", "[2, 3]"}));
  EXPECT_TRUE(mentions(error([&] { at::cdist(a, a.t()); }), {"[2, 3]", "[3, 2]"}));
  EXPECT_TRUE(mentions(error([&] { at::pdist(a, -1); }), {"order", "-1"}));
}

}  // namespace
}  // namespace sconce_test
