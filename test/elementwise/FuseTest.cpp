#include <ATen/Fuse.h>

#include <support/Differential.h>
#include <support/Throws.h>

#include <thread>

namespace sconce_test {
namespace {

using at::Tensor;

SCONCE_ON_EACH_DEVICE(Fuse);

Tensor gated(const Tensor& x, const Tensor& y, const Tensor& row) { return at::silu(x) * y + row; }

TEST_P(Fuse, GivesTheAnswerOfTheOpsOneByOne) {
  const auto fused = at::fuse(&gated);
  for (const at::ScalarType dtype : {at::kFloat, at::kBFloat16}) {
    const Tensor x = at::randn({40, 72}, on(dtype));
    const Tensor y = at::randn({72, 40}, on(dtype)).t();
    const Tensor row = at::randn(72, on(dtype));
    const Tensor got = fused(x, y, row);
    EXPECT_EQ(got.scalar_type(), dtype);
    EXPECT_TRUE(close(got, gated(x, y, row), dtype == at::kFloat ? 1 : 0));
  }
}

int recordings = 0;

TEST_P(Fuse, RecordsOncePerSignatureIfAsked) {
  const auto fused = at::fuse(
      [](const Tensor& x) {
        ++recordings;
        return x * 2 + 1;
      },
      at::Record::OncePerSignature);
  recordings = 0;
  for (const double value : {1.0, 2.0, 3.0}) {
    EXPECT_EQ(values_of(fused(at::full(2, value, on()))), std::vector<double>(2, 2 * value + 1));
  }
  EXPECT_EQ(recordings, 1);
  EXPECT_EQ(fused(at::ones(2, on(at::kInt))).scalar_type(), at::kInt);
  EXPECT_EQ(recordings, 2);
}

TEST_P(Fuse, BakesInNothingThatChanges) {
  const Tensor x = at::ones(3, on());
  const auto by_argument = at::fuse([](const Tensor& t, double k) { return t * (k + 1); });
  const auto by_size = at::fuse([](const Tensor& t) { return t * t.size(0); });
  double factor = 0;
  Tensor bias;
  const auto by_capture = at::fuse([&](const Tensor& t) { return t * factor + bias; });
  for (const int k : {2, 3, 2}) {
    factor = k;
    bias = at::full(3, 10.0 * k, on());
    EXPECT_EQ(values_of(by_argument(x, k))[0], k + 1);
    EXPECT_EQ(values_of(by_size(x.narrow(0, 0, k)))[0], k);
    EXPECT_EQ(values_of(by_capture(x))[0], 11 * k);
  }
}

double global_factor = 0;

TEST_P(Fuse, ReadsGlobalsAtEveryCall) {
  const auto fused =
      at::fuse([](const Tensor& x) { return global_factor < 0 ? x.neg() : x * global_factor; });
  for (const double factor : {2.0, 3.0, -1.0, 2.0}) {
    global_factor = factor;
    EXPECT_EQ(values_of(fused(at::ones(1, on())))[0], factor);
  }
}

TEST_P(Fuse, BranchesOnTheRealDevice) {
  const auto by_device = [](const Tensor& x) {
    const Tensor y = (x + 1).to(x.device());
    return y * (x.is_cuda() ? 2 : 3) + (y.is_cpu() ? 10 : 20) + y.get_device();
  };
  for (const at::Record when : {at::Record::EveryCall, at::Record::OncePerSignature}) {
    const auto fused = at::fuse(by_device, when);
    for (const Tensor& x : {at::ones(2, on()), at::ones(2)})
      EXPECT_EQ(values_of(fused(x)), values_of(by_device(x)));
  }
}

TEST_P(Fuse, ShowsTheCallableTheRealLayouts) {
  const auto describe = [](const Tensor& a, const Tensor& b) {
    const Tensor sum = a + b;
    return sum + (sum.stride(0) + 10 * a.relu().stride(1) + 100 * b.storage_offset() +
                  (a.is_same(b) ? 1000 : 0) + (a.is_alias_of(b) ? 10000 : 0));
  };
  const auto fused = at::fuse(describe);
  const Tensor x = at::zeros({3, 3}, on());
  for (const Tensor& a : {x, x.t()}) {
    for (const Tensor& b : {x, x.t(), x[1], x.clone()})
      EXPECT_EQ(values_of(fused(a, b)), values_of(describe(a, b)));
  }
}

TEST_P(Fuse, RefusesToLeaveATensorWithoutValues) {
  Tensor kept;
  const auto fused = at::fuse([&](const Tensor& x) { return (kept = x * 2) + 1; });
  EXPECT_ERROR(c10::Error, fused(at::ones(4, on())), "kept a tensor", "FuseTest.cpp");
  EXPECT_EQ((kept + 1).numel(), 0);
}

TEST_P(Fuse, GivesTheCallableNoPointer) {
  const auto fused = at::fuse([](const Tensor& x) { return x * *x.data_ptr<float>(); });
  EXPECT_ERROR(c10::Error, fused(at::ones(4, on())), "has no memory", "at::fuse");
}

TEST_P(Fuse, ReturnsSeveralResultsOfAnyDtype) {
  const auto fused = at::fuse([](const Tensor& x) {
    Tensor doubled = x * 2;
    doubled.relu_();
    return std::tuple(doubled.to(at::kHalf), at::where(x > 0, x, 7.0), x > 0);
  });
  const auto [doubled, chosen, positive] = fused(at::tensor({-1.F, 3.F}, on()));
  EXPECT_EQ(doubled.scalar_type(), at::kHalf);
  EXPECT_EQ(values_of(doubled), (std::vector<double>{0, 6}));
  EXPECT_EQ(values_of(chosen), (std::vector<double>{7, 3}));
  EXPECT_EQ(values_of(positive), (std::vector<double>{0, 1}));
}

TEST_P(Fuse, NestsAndIsSharedByThreads) {
  static const auto inner = at::fuse([](const Tensor& x) { return x + 1; });
  const auto outer = at::fuse([](const Tensor& x) { return inner(x) * 2; });
  std::vector<std::jthread> threads;
  for (int size = 1; size <= 4; ++size) {
    threads.emplace_back([&, size, options = on()] {
      EXPECT_EQ(values_of(outer(at::ones(size, options))), std::vector<double>(size, 4));
    });
  }
}

TEST_P(Fuse, NamesAnOpThatCannotBeFused) {
  const Tensor x = at::ones({2, 2}, on());
  EXPECT_ERROR(c10::Error, at::fuse([](const Tensor& t) { return t - t.sum(); })(x), "sum",
               "cannot be fused", "FuseTest.cpp");
  EXPECT_ERROR(c10::Error, at::fuse([](const Tensor& t) { return t.add_(1); })(x), "add_",
               "outside the chain");
  EXPECT_EQ(values_of(x + 1)[0], 2);
}

TEST_P(Fuse, ChecksIntegerDivisors) {
  const auto fused = at::fuse([](const Tensor& a, const Tensor& b) { return a % (b - 1); });
  const Tensor ones = at::ones(4, on(at::kLong));
  EXPECT_ERROR(c10::Error, fused(ones, ones).cpu(), "division by zero");
  EXPECT_EQ(values_of(fused(ones, ones * 3))[0], 1);
}

}  // namespace
}  // namespace sconce_test
