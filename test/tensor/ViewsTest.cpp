#include <support/Differential.h>
#include <support/Throws.h>

#include <random>

namespace sconce_test {
namespace {

using at::Tensor;
using Sizes = std::vector<int64_t>;

// What a view should hold, worked out an element at a time with no strides.
struct Model {
  Sizes sizes;
  std::vector<double> values;

  // `source` turns a position in the result into one in this.
  Model remapped(const Sizes& new_sizes, const std::function<void(Sizes&)>& source) const {
    Model result{new_sizes, {}};
    const int64_t count =
        std::reduce(new_sizes.begin(), new_sizes.end(), int64_t{1}, std::multiplies());
    for (int64_t index = 0; index < count; ++index) {
      Sizes position(new_sizes.size());
      for (int64_t rest = index, dim = std::ssize(position); dim-- > 0; rest /= new_sizes[dim]) {
        position[dim] = rest % new_sizes[dim];
      }
      source(position);
      int64_t found = 0;
      for (size_t dim = 0; dim < sizes.size(); ++dim) found = found * sizes[dim] + position[dim];
      result.values.push_back(values[found]);
    }
    return result;
  }
};

void take_a_step(std::mt19937& random, Tensor& tensor, Model& model) {
  const auto below = [&](int64_t limit) { return static_cast<int64_t>(random() % limit); };
  Sizes sizes = model.sizes;
  const int64_t rank = std::ssize(sizes);
  const int64_t dim = below(rank);
  const int64_t size = sizes[dim];
  const int64_t choice = below(6);
  if (choice == 0) {
    const int64_t other = below(rank);
    std::swap(sizes[dim], sizes[other]);
    tensor = tensor.transpose(dim, other - rank);
    model = model.remapped(sizes, [&](Sizes& at) { std::swap(at[dim], at[other]); });
  } else if (choice == 1) {
    const int64_t start = below(size);
    const int64_t step = 1 + below(2);
    sizes[dim] = (size - start + step - 1) / step;
    tensor = tensor.slice(dim, start - size, size + 3, step);
    model = model.remapped(sizes, [&](Sizes& at) { at[dim] = start + at[dim] * step; });
  } else if (choice == 2 && rank > 1) {
    const int64_t index = below(size);
    sizes.erase(sizes.begin() + dim);
    tensor = random() % 2 == 0 ? tensor.select(dim, index) : tensor.unbind(dim)[index];
    model = model.remapped(sizes, [&](Sizes& at) { at.insert(at.begin() + dim, index); });
  } else if (choice == 3) {
    sizes.insert(sizes.begin() + dim, 1 + below(3));
    tensor = tensor.unsqueeze(dim).expand(sizes);
    model = model.remapped(sizes, [&](Sizes& at) { at.erase(at.begin() + dim); });
  } else if (choice == 4) {
    tensor = tensor.flip(dim);
    model = model.remapped(sizes, [&](Sizes& at) { at[dim] = size - 1 - at[dim]; });
  } else if (size % 2 == 0) {
    tensor = tensor.unflatten(dim, {2, -1});
    model.sizes[dim] /= 2;
    model.sizes.insert(model.sizes.begin() + dim, 2);
  } else if (dim + 1 < rank) {
    tensor = tensor.flatten(dim, dim + 1);
    model.sizes[dim + 1] *= size;
    model.sizes.erase(model.sizes.begin() + dim);
  }
}

TEST(Views, AnyChainOfThemAgreesWithAModel) {
  std::mt19937 random(3);
  for (int round = 0; round < 300; ++round) {
    Tensor tensor = at::arange(120).view({4, 5, 6});
    Model model{tensor.sizes().vec(), values_of(tensor)};
    for (int step = 0; step < 6; ++step) {
      take_a_step(random, tensor, model);
      ASSERT_EQ(tensor.sizes().vec(), model.sizes) << "round " << round;
      ASSERT_EQ(values_of(tensor), model.values) << "round " << round;
    }
    ASSERT_EQ(values_of(tensor.contiguous()), model.values);
  }
}

TEST(Views, ShareTheirBasesMemoryAndKeepItAlive) {
  Tensor base = at::zeros({2, 4});
  const Tensor half = base.chunk(2, 1)[1];
  base[1] = 5;
  base.diagonal(2).fill_(1);
  base.reset();
  EXPECT_EQ(values_of(half), (std::vector<double>{1, 0, 5, 1}));
}

TEST(Views, ReshapeCopiesOnlyWhenItMust) {
  const Tensor x = at::rand({4, 6});
  EXPECT_TRUE(x.t().reshape({3, 2, 4}).is_alias_of(x));
  EXPECT_FALSE(x.t().reshape(-1).is_alias_of(x));
  EXPECT_ERROR(c10::Error, x.t().view(-1), "view", "reshape");
}

TEST(Views, NoneReachesOutsideItsStorage) {
  const Tensor x = at::rand({4, 6});
  EXPECT_ERROR(c10::Error, x.as_strided({5, 6}, {6, 1}), "120 bytes", "96");
  EXPECT_ERROR(c10::Error, x.as_strided({2}, {-1}, 5), "negative");
  EXPECT_ERROR(c10::Error, x.as_strided({3}, {INT64_MAX}), "overflow");
  EXPECT_ERROR(c10::Error, x.narrow(1, 4, INT64_MAX), "narrow");
  EXPECT_ERROR(c10::IndexError, x.select(2, 0), "select", "2");
  EXPECT_ERROR(c10::Error, x.view({5, -1}), "[5, -1]", "24");
  EXPECT_ERROR(c10::Error, x.permute({0, 0}), "permute");
  EXPECT_ERROR(c10::Error, x.expand({4, 7}), "[4, 6]", "[4, 7]");
}

SCONCE_ON_EACH_DEVICE(Rearrange);

TEST_P(Rearrange, PutsEachElementInItsPlace) {
  const Tensor x = at::arange(1, 5, on()).view({2, 2});
  using Values = std::vector<double>;
  EXPECT_EQ(values_of(at::cat({x, x.t().to(at::kInt)}, 1)), (Values{1, 2, 1, 3, 3, 4, 2, 4}));
  EXPECT_EQ(values_of(at::stack({x[0], x[1]}, 1)), (Values{1, 3, 2, 4}));
  EXPECT_EQ(values_of(x[0].repeat({2, 2})), (Values{1, 2, 1, 2, 1, 2, 1, 2}));
  EXPECT_EQ(values_of(at::constant_pad_nd(x, {1, -1}, 9)), (Values{9, 1, 9, 3}));
  EXPECT_EQ(values_of(x.flip({0, 1})), (Values{4, 3, 2, 1}));
  EXPECT_EQ(values_of(x.tril()), (Values{1, 0, 3, 4}));
  EXPECT_EQ(values_of(x.triu(1)), (Values{0, 2, 0, 0}));
}

TEST_P(Rearrange, DoesNotDependOnTheLayout) {
  const std::function<Tensor(Tensors)> ops[] = {
      [](Tensors x) { return at::cat({x[0], x[0]}, 1); },
      [](Tensors x) { return at::stack({x[0], x[0]}, 3); },
      [](Tensors x) { return x[0].repeat({2, 1, 3}); },
      [](Tensors x) { return at::constant_pad_nd(x[0], {1, 2, -1, 0}, 3); },
      [](Tensors x) { return x[0].flip({0, 2}); },
      [](Tensors x) { return x[0].tril(-1); },
      [](Tensors x) { return x[0].triu(2); },
  };
  for (const auto& op : ops)
    check_against_float64(device(), {at::randn({3, 17, 20}, at::kHalf)}, op, 0);
}

}  // namespace
}  // namespace sconce_test
