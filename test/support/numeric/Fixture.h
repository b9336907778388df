#pragma once

// Each test runs on every device. Expected values come from plain loops over doubles.

#include <ATen/ATen.h>

#include <support/Gpu.h>

#include <cmath>
#include <functional>
#include <random>
#include <vector>

namespace numeric_test {

using at::Tensor;
using Doubles = std::vector<double>;
using Sizes = std::vector<int64_t>;

Doubles values_of(const Tensor& tensor);

/// Whether `actual` is within the rounding of its dtype of `expected`, given in row-major order.
testing::AssertionResult is_close(const Tensor& actual, const Doubles& expected);

/// Calls `body` with the elements of each line along `dim` and lays out the lines that it returns.
Doubles map_lines(const Tensor& tensor, int64_t dim, const std::function<Doubles(Doubles)>& body);

/// The tensor's elements in other layouts. What lies between them would spoil any result.
std::vector<Tensor> layouts_of(const Tensor& tensor);

class OnDevice : public testing::TestWithParam<at::DeviceType> {
 protected:
  void SetUp() override {
    if (GetParam() == at::kCUDA) SCONCE_NEEDS_GPU();
  }

  static at::TensorOptions options(at::ScalarType dtype = at::kFloat) {
    return at::TensorOptions(dtype).device(GetParam());
  }

  /// Spread evenly over [low, high).
  Tensor random(const Sizes& sizes, at::ScalarType dtype = at::kFloat, double low = -1,
                double high = 3);

 private:
  std::mt19937 engine_{1};  // NOLINT(cert-msc32-c,cert-msc51-cpp): the same cases on every run
};

}  // namespace numeric_test

#define TEST_ON_EACH_DEVICE(Suite)                                        \
  using Suite = ::numeric_test::OnDevice;                                 \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::Values(at::kCPU, at::kCUDA), \
                           [](const auto& test) { return at::DeviceTypeName(test.param); })
