#include <support/Differential.h>
#include <support/Throws.h>

namespace sconce_test {
namespace {

using at::Tensor;
using Values = std::vector<double>;

SCONCE_ON_EACH_DEVICE(Rearranging);

Tensor counting(at::IntArrayRef sizes, at::Device device) {
  const Tensor made = at::empty(sizes, device);
  return made.copy_(at::arange(made.numel()).view(sizes));
}

TEST_P(Rearranging, ViewsShareTheirBase) {
  const Tensor x = counting({2, 3, 5}, device());
  const Tensor moved = x.movedim({0, -1}, {1, 0});
  EXPECT_EQ(moved.strides(), at::IntArrayRef({1, 15, 5}));
  EXPECT_EQ(x.mT().strides(), x.swapaxes(1, 2).strides());
  EXPECT_EQ(values_of(x[0][0].unfold(0, 3, 2)), (Values{0, 1, 2, 2, 3, 4}));
  EXPECT_EQ(values_of(x[0][0].tensor_split(3)[1]), (Values{2, 3}));
  EXPECT_EQ(values_of(x[0][0].tensor_split({4, 1})[2]), (Values{1, 2, 3, 4}));
  const std::vector grids = at::meshgrid({x[0][0].slice(0, 0, 3), x[0][1].slice(0, 0, 2)}, "xy");
  EXPECT_EQ(values_of(grids[0]), (Values{0, 1, 2, 0, 1, 2}));
  EXPECT_EQ(values_of(grids[1]), (Values{5, 5, 5, 6, 6, 6}));
  const Tensor spread = at::broadcast_tensors({x[0][0], x})[0];
  EXPECT_EQ(spread.strides(), x[0][0].broadcast_to(x.sizes()).strides());
  for (const Tensor& view : {moved, grids[1], spread, at::_unsafe_view(x, {-1})})
    EXPECT_TRUE(view.is_alias_of(x));
  EXPECT_ERROR(c10::Error, x.unfold(1, 4, 1), "no window of 4");
  EXPECT_ERROR(c10::Error, x.movedim({0, 1}, {2, -1}), "twice");
}

TEST_P(Rearranging, NumPysAxesFollowTheRank) {
  const Tensor x = counting({2, 4}, device());
  EXPECT_EQ(at::atleast_3d(x[0]).sizes(), at::IntArrayRef({1, 4, 1}));
  EXPECT_EQ(values_of(x[0].hsplit(2)[1]), (Values{2, 3}));
  EXPECT_EQ(values_of(x.hsplit(2)[1]), (Values{2, 3, 6, 7}));
  EXPECT_EQ(values_of(x.rot90()), (Values{3, 7, 2, 6, 1, 5, 0, 4}));
  EXPECT_TRUE(same(x.rot90(-3).rot90(2), x.rot90(1, {1, 0})));
  EXPECT_TRUE(x.ravel().is_alias_of(x));
  EXPECT_TRUE(x.select(1, 0).ravel().is_contiguous());
  EXPECT_ERROR(c10::Error, x.hsplit(3), "[2, 4]", "3 equal parts");
  EXPECT_ERROR(c10::Error, x[0].vsplit(2), "at least 2 dimensions");
  EXPECT_ERROR(c10::Error, x.rot90(1, {0, -2}), "twice");
  EXPECT_ERROR(c10::Error, at::block_diag({x, x.unsqueeze(0)}), "[1, 2, 4]");
  EXPECT_ERROR(c10::Error, at::cartesian_prod({x}), "[2, 4]");
}

TEST_P(Rearranging, ADiagonalIsFilledInAnyLayout) {
  const Tensor tall = at::zeros({2, 7}, device()).t();
  EXPECT_EQ(values_of(tall.fill_diagonal_(1).sum(1)), (Values{1, 1, 0, 0, 0, 0, 0}));
  EXPECT_EQ(values_of(tall.fill_diagonal_(2, true).select(1, 0)), (Values{2, 0, 0, 2, 0, 0, 2}));
  EXPECT_EQ(values_of(tall.select(1, 1)), (Values{0, 2, 0, 0, 2, 0, 0}));
  EXPECT_EQ(values_of(at::zeros({2, 2, 2}, device()).fill_diagonal_(1)),
            (Values{1, 0, 0, 0, 0, 0, 0, 1}));
  EXPECT_ERROR(c10::Error, tall.unsqueeze(0).fill_diagonal_(1), "[1, 7, 2]");
}

TEST_P(Rearranging, OtherSpellingsOfViewsAgree) {
  const Tensor x = counting({2, 3, 5}, device());
  EXPECT_EQ(x.numpy_T().strides(), at::IntArrayRef({1, 5, 15}));
  EXPECT_EQ(x.mH().strides(), at::IntArrayRef({15, 1, 5}));
  EXPECT_TRUE(same(x.adjoint()[1], x[1].matrix_H()));
  EXPECT_TRUE(x.resolve_conj().resolve_neg().is_same(x));
  const Tensor row = x[0][0];
  for (const std::vector<Tensor>& parts :
       {row.unsafe_chunk(2), row.unsafe_split(3), row.unsafe_split_with_sizes({3, 2}),
        row.tensor_split(at::tensor({3}, at::kLong)), row.tensor_split(at::full({}, 2))}) {
    EXPECT_EQ(values_of(parts.at(1)), (Values{3, 4}));
    EXPECT_TRUE(parts[1].is_alias_of(x));
  }
  EXPECT_ERROR(c10::Error, x.matrix_H(), "[2, 3, 5]");
  EXPECT_ERROR(c10::Error, row.tensor_split(at::ones(1)), "Long", "Float");
}

TEST_P(Rearranging, OtherSpellingsOfCopiesAndFactoriesAgree) {
  const Tensor x = counting({2, 3}, device());
  EXPECT_EQ(values_of(at::hstack({x[1][2], x[0]})), (Values{5, 0, 1, 2}));
  EXPECT_TRUE(same(at::hstack({x, x}), at::concat({x, x}, 1)));
  EXPECT_TRUE(same(at::vstack({x[1], x}), at::concatenate({x.slice(0, 1), x})));
  EXPECT_EQ(values_of(x[1].as_strided_scatter(x[0].slice(0, 1), {2}, {2})), (Values{1, 4, 2}));
  EXPECT_EQ(values_of(x[1].as_strided_scatter(x[0].slice(0, 1), {2}, {2}, 2)), (Values{3, 2, 5}));
  EXPECT_EQ(values_of(x), (Values{0, 1, 2, 3, 4, 5}));
  EXPECT_EQ(values_of(at::_unsafe_index(x, {at::tensor({-1}, on(at::kLong))})), (Values{3, 4, 5}));
  EXPECT_EQ(values_of(at::linspace(x[0][1], x[1][2], 3, on())), (Values{1, 3, 5}));
  EXPECT_EQ(at::empty_permuted({2, 3, 5}, {1, 2, 0}, on()).strides(), at::IntArrayRef({1, 10, 2}));
  EXPECT_TRUE(x[0][1].is_nonzero());
  EXPECT_FALSE(x[0][0].is_nonzero());
  EXPECT_ERROR(c10::Error, x.is_nonzero(), "[2, 3]");
  EXPECT_ERROR(c10::Error, at::empty_permuted({2, 3}, {1, 1}, on()), "[1, 1]");
  EXPECT_ERROR(c10::Error, at::linspace(0, x, 3, on()), "[2, 3]");
}

TEST_P(Rearranging, CopiesHaveKnownValues) {
  const Tensor x = counting({2, 3}, device());
  const Tensor nines = at::full({2}, 9, on());
  EXPECT_EQ(values_of(x.roll(-7)), (Values{1, 2, 3, 4, 5, 0}));
  EXPECT_EQ(values_of(x.roll({1, 1}, {0, 1})), (Values{5, 3, 4, 2, 0, 1}));
  EXPECT_EQ(values_of(x.tile({2})), (Values{0, 1, 2, 0, 1, 2, 3, 4, 5, 3, 4, 5}));
  EXPECT_EQ(values_of(x.diag(1)), (Values{1, 5}));
  EXPECT_EQ(values_of(nines.diag(-1)), (Values{0, 0, 0, 9, 0, 0, 0, 9, 0}));
  EXPECT_EQ(values_of(x.square().flatten().diff(2, 0, nines)), (Values{-9, 10, 2, 2, 2, 2}));
  EXPECT_EQ(values_of((x > 1).diff()), (Values{0, 1, 0, 0}));
  EXPECT_EQ(values_of(x.select_scatter(nines, 1, -1)), (Values{0, 1, 9, 3, 4, 9}));
  EXPECT_EQ(values_of(x[1].slice_scatter(nines, 0, 0, 3, 2)), (Values{9, 4, 9}));
  EXPECT_EQ(values_of(x.diagonal_scatter(nines, 1)), (Values{0, 9, 2, 3, 4, 9}));
  EXPECT_EQ(values_of(at::copy(x, x[1])), (Values{3, 4, 5, 3, 4, 5}));
  EXPECT_EQ(values_of(at::fill(x, nines[0])), values_of(at::fill(x, 9)));
  EXPECT_EQ(values_of(x), (Values{0, 1, 2, 3, 4, 5}));
  EXPECT_EQ(values_of(x.triu_(0).tril_(1)), (Values{0, 1, 0, 0, 4, 5}));
  EXPECT_ERROR(c10::Error, x.select_scatter(nines, 0, 0), "[2]", "[3]");
}

TEST_P(Rearranging, ImagesHaveKnownValues) {
  const Tensor x = counting({1, 4, 1, 2}, device());
  EXPECT_EQ(values_of(at::pixel_shuffle(x, 2)), (Values{0, 2, 1, 3, 4, 6, 5, 7}));
  EXPECT_TRUE(same(at::pixel_unshuffle(at::pixel_shuffle(x, 2), 2), x));
  EXPECT_EQ(values_of(at::channel_shuffle(x, 2)), (Values{0, 1, 4, 5, 2, 3, 6, 7}));
  const Tensor columns =
      at::im2col(counting({1, 1, 3}, device()) + 1, {1, 2}, {1, 1}, {0, 1}, {1, 1});
  EXPECT_EQ(values_of(columns), (Values{0, 1, 2, 3, 1, 2, 3, 0}));
  EXPECT_EQ(values_of(at::col2im(columns, {1, 3}, {1, 2}, {1, 1}, {0, 1}, {1, 1})),
            (Values{2, 4, 6}));
  EXPECT_ERROR(c10::Error, at::pixel_shuffle(x, 3), "[1, 4, 1, 2]");
  EXPECT_ERROR(c10::Error, at::im2col(x, {2, 2}, {1, 1}, {0, 0}, {1, 1}), "does not fit");
}

// The sum of products with the columns of any image must be that with the image itself.
TEST_P(Rearranging, Col2imIsTheAdjointOfIm2col) {
  const Tensor images = at::randn({2, 2, 9, 8}, on(at::kDouble));
  for (const auto& [dilation, stride] : {std::pair<int64_t, int64_t>{1, 2}, {2, 2}, {2, 3}}) {
    const Tensor columns = at::im2col(images, {4, 3}, {dilation, 1}, {1, 2}, {stride, 3});
    const Tensor weights = at::randn_like(columns);
    const Tensor folded = at::col2im(weights, {9, 8}, {4, 3}, {dilation, 1}, {1, 2}, {stride, 3});
    EXPECT_NEAR((columns * weights).sum().item<double>(), (images * folded).sum().item<double>(),
                1e-10);
  }
}

TEST_P(Rearranging, LayoutsAndDtypesMakeNoDifference) {
  const std::function<Tensor(Tensors)> ops[] = {
      [](Tensors x) { return x[0].roll({1, -3}, {1, 3}); },
      [](Tensors x) { return x[0].tile({2, 1}); },
      [](Tensors x) { return x[0].diag_embed(1, 0, 2); },
      [](Tensors x) { return x[0].diff(2, 1, x[0]); },
      [](Tensors x) { return x[0].select_scatter(x[0].select(1, 0), 1, 2); },
      [](Tensors x) { return x[0].slice_scatter(x[0].slice(3, 0, 2), 3, 1, 4, 2); },
      [](Tensors x) { return x[0].diagonal_scatter(x[0].diagonal(), 1); },
      [](Tensors x) { return at::copy(x[0], x[0][1]); },
      [](Tensors x) { return x[0].clone().tril_(); },
      [](Tensors x) { return at::pixel_shuffle(x[0], 2); },
      [](Tensors x) { return at::pixel_unshuffle(x[0], 2); },
      [](Tensors x) { return at::channel_shuffle(x[0], 2); },
      [](Tensors x) { return at::im2col(x[0], {2, 2}, {1, 2}, {1, 0}, {1, 1}); },
      [](Tensors x) { return at::col2im(x[0].flatten(2), {3, 5}, {2, 2}, {1, 1}, {0, 0}, {1, 1}); },
  };
  for (const at::ScalarType dtype : {at::kFloat, at::kBFloat16}) {
    for (const auto& op : ops)
      check_against_float64(device(), {at::randint(20, {2, 4, 2, 4}, dtype)}, op, 0);
  }
}

TEST_P(Rearranging, SetMakesATensorViewOtherMemory) {
  const Tensor base = counting({6}, device());
  const Tensor x = at::empty(1, on());
  const Tensor handle = x;  // NOLINT(performance-unnecessary-copy-initialization): it must follow
  x.set_(base.slice(0, 1, 6, 2));
  EXPECT_EQ(values_of(handle), (Values{1, 3, 5}));
  EXPECT_EQ(values_of(x.set_(base.slice(0, 1), 1, {2}, {2})), (Values{2, 4}));
  EXPECT_TRUE(same(x.set_(base.storage()), base));
  EXPECT_EQ(values_of(x.set_(base.storage(), 4, {2, 2})[0]), (Values{4, 5}));
  EXPECT_TRUE(x.is_alias_of(base));
  EXPECT_ERROR(c10::Error, x.set_(base.to(at::kInt)), "Float", "Int");
  EXPECT_THROW(x.set_(base.to(at::kMeta)), c10::Error);
  EXPECT_FALSE(x.set_().is_alias_of(base));
  const Tensor images = at::empty({2, 3, 4, 4}, on(), at::MemoryFormat::ChannelsLast);
  EXPECT_EQ(x.resize_as_(images, at::MemoryFormat::Preserve).strides(), images.strides());
}

TEST_P(Rearranging, ExportedProgramsCanAskAndAssert) {
  Tensor x = counting({3, 4}, device()).slice(1, 1);
  EXPECT_EQ(at::sym_size(x, -1), 3);
  EXPECT_EQ(at::sym_stride(x, 0), 4);
  EXPECT_EQ(at::sym_numel(x), 9);
  EXPECT_EQ(at::sym_storage_offset(x), 1);
  EXPECT_FALSE(at::sym_is_contiguous(x));
  EXPECT_EQ(at::_local_scalar_dense(x).toInt(), 1);
  EXPECT_TRUE(at::lift_fresh(x.detach_()).is_same(x));
  EXPECT_FALSE(at::lift_fresh_copy(x).is_alias_of(x));
  at::_assert_scalar(true, "unused");
  at::sym_constrain_range(5, 5, 5);
  at::_assert_tensor_metadata(x, {3, 3}, {4, 1}, at::kFloat, device(), at::kStrided);
  EXPECT_ERROR(c10::Error, at::_assert_scalar(0, "u0 >= 1 failed"), "u0 >= 1 failed");
  EXPECT_ERROR(c10::Error, at::sym_constrain_range(6, 0, 5), "at most 5, not 6");
  EXPECT_ERROR(c10::Error, at::sym_constrain_range_for_size(-1), "at least 0, not -1");
  EXPECT_ERROR(c10::Error, at::_assert_tensor_metadata(x, {3, 4}), "[3, 4]", "[3, 3]");
  EXPECT_ERROR(c10::Error, at::_assert_tensor_metadata(x, std::nullopt, std::nullopt, at::kInt),
               "Int", "Float");
  EXPECT_ERROR(c10::Error,
               at::_assert_tensor_metadata(x, std::nullopt, std::nullopt, std::nullopt, at::kMeta),
               "meta");
}

}  // namespace
}  // namespace sconce_test
