#pragma once

// Checks an op against itself in float64 on the CPU, over devices, dtypes and layouts. Every
// operand lies in the middle of a larger storage, between sentinels.

#include <ATen/ATen.h>

#include <gtest/gtest.h>
#include <support/Gpu.h>

#include <functional>
#include <vector>

namespace sconce_test {

enum class Layout : uint8_t {
  Contiguous,
  Offset,        ///< Starts one element off any vector's alignment
  Transposed,    ///< The first dimension is the fastest
  Gapped,        ///< Every second element, with padded rows
  ChannelsLast,  ///< Dimension 1 is the fastest
  Broadcast,     ///< The first row, expanded
};
inline constexpr Layout kLayouts[] = {Layout::Contiguous, Layout::Offset,       Layout::Transposed,
                                      Layout::Gapped,     Layout::ChannelsLast, Layout::Broadcast};
inline const std::vector<at::ScalarType> kFloatTypes = {at::kFloat, at::kHalf, at::kBFloat16,
                                                        at::kDouble};
inline const std::vector<at::ScalarType> kIntegerTypes = {at::kInt, at::kLong, at::kByte, at::kChar,
                                                          at::kShort};

/// A fixture whose tests run once on each device: see SCONCE_ON_EACH_DEVICE.
class DeviceTest : public testing::TestWithParam<at::DeviceType> {
 protected:
  void SetUp() override {
    if (GetParam() == at::kCUDA) SCONCE_NEEDS_GPU();
    at::manual_seed(1);
  }
  static at::Device device() { return GetParam(); }
  static at::TensorOptions on(at::ScalarType dtype = at::kFloat) {
    return at::device(device()).dtype(dtype);
  }
};

#define SCONCE_ON_EACH_DEVICE(Suite)                                      \
  using Suite = ::sconce_test::DeviceTest;                                \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::Values(at::kCPU, at::kCUDA), \
                           [](const auto& test) { return at::DeviceTypeName(test.param); })

/// The elements in row-major order, read by plain C++.
inline std::vector<double> values_of(const at::Tensor& tensor) {
  const at::Tensor host = tensor.cpu();
  std::vector<double> values(host.numel());
  c10::detail::visit_any_dtype(host.scalar_type(), [&]<class T>() {
    const T* data = host.const_data_ptr<T>();
    const int64_t* sizes = host.sizes().data();
    const int64_t* strides = host.strides().data();
    const int64_t rank = host.dim();
    for (int64_t index = 0; double& value : values) {
      int64_t offset = 0;
      for (int64_t dim = rank - 1, rest = index++; dim >= 0; rest /= sizes[dim--]) {
        offset += rest % sizes[dim] * strides[dim];
      }
      value = static_cast<double>(data[offset]);
    }
  });
  return values;
}

/// Relative to each value and to the mean magnitude, since sums cancel. Integers must be equal.
inline double tolerance_of(at::ScalarType dtype) {
  if (dtype == at::kBFloat16) return 8e-3;
  if (dtype == at::kHalf) return 1e-3;
  if (dtype == at::kFloat) return 4e-6;
  return dtype == at::kDouble ? 1e-12 : 0;
}

inline testing::AssertionResult close(const at::Tensor& got, const at::Tensor& want,
                                      double slack = 1) {
  if (got.sizes() != want.sizes()) {
    return testing::AssertionFailure()
           << c10::str("sizes are ", got.sizes(), ", not ", want.sizes());
  }
  const std::vector<double> actual = values_of(got);
  const std::vector<double> expected = values_of(want);
  double scale = 0;
  for (const double value : expected) {
    if (std::isfinite(value)) scale += std::abs(value) / static_cast<double>(expected.size());
  }
  const double tolerance = tolerance_of(got.scalar_type()) * slack;
  for (size_t i = 0; i < actual.size(); ++i) {
    const double a = actual[i];
    const double b = expected[i];
    const bool near = std::isfinite(b) && std::abs(a - b) <= tolerance * (std::abs(b) + scale);
    if (near || a == b || (std::isnan(a) && std::isnan(b))) continue;
    return testing::AssertionFailure() << "element " << i << " is " << a << ", not " << b;
  }
  return testing::AssertionSuccess();
}

inline testing::AssertionResult same(const at::Tensor& got, const at::Tensor& want) {
  return close(got, want, 0);
}

/// A tensor with some values in some layout, and sentinels in the rest of its storage.
class Placed {
 public:
  Placed(const at::Tensor& values, Layout layout, at::Device device) {
    const int64_t rank = values.dim();
    std::vector<int64_t> strides(rank);
    int64_t extent = layout == Layout::Gapped ? 2 : 1;
    for (int64_t step = 0; step < rank; ++step) {
      int64_t dim = layout == Layout::Transposed ? step : rank - 1 - step;
      if (layout == Layout::ChannelsLast && rank > 2 && dim > 0) dim = step == 0 ? 1 : dim + 1;
      strides[dim] = extent;
      extent *= std::max<int64_t>(values.size(dim), 1) + (layout == Layout::Gapped ? 1 : 0);
    }
    const int64_t offset = kMargin + (layout == Layout::Offset ? 1 : 0);
    host_ = at::full({extent + 2 * kMargin}, kSentinel, values.options().device(at::kCPU));
    host_.as_strided(values.sizes(), strides, offset).copy_(values);
    if (layout == Layout::Broadcast && rank > 0) strides[0] = 0;
    tensor_ = host_.to(at::device(device), false, true).as_strided(values.sizes(), strides, offset);
  }

  at::Tensor& tensor() { return tensor_; }
  const at::Tensor& tensor() const { return tensor_; }

  testing::AssertionResult unchanged() const { return same(whole(), host_); }

  /// Whether everything outside the tensor is as it was.
  testing::AssertionResult sentinels_intact() const {
    const at::Tensor now = whole().to(at::device(at::kCPU), false, true);
    inside(now).copy_(inside(host_));
    return same(now, host_);
  }

 private:
  static constexpr int64_t kMargin = 32;
  static constexpr int kSentinel = 77;

  at::Tensor whole() const { return tensor_.as_strided(host_.sizes(), 1, 0); }
  at::Tensor inside(const at::Tensor& flat) const {
    return flat.as_strided(tensor_.sizes(), tensor_.strides(), tensor_.storage_offset());
  }

  at::Tensor host_;
  at::Tensor tensor_;
};

using Tensors = const std::vector<at::Tensor>&;

/// Runs `op` on `device` with the CPU tensors `inputs` in each layout, and compares with
/// `reference` (by default `op`) on contiguous CPU copies in which every float is a double. Also
/// checks the result's sizes and dtype on Meta.
inline void check_against_float64(at::Device device, Tensors inputs,
                                  const std::function<at::Tensor(Tensors)>& op, double slack = 1,
                                  const std::function<at::Tensor(Tensors)>& reference = {},
                                  at::ArrayRef<Layout> layouts = kLayouts) {
  for (const Layout layout : layouts) {
    SCOPED_TRACE(c10::str("layout ", static_cast<int>(layout), ", ", inputs[0].scalar_type(),
                          inputs[0].sizes()));
    std::vector<Placed> placed;
    std::vector<at::Tensor> operands;
    std::vector<at::Tensor> widened;
    std::vector<at::Tensor> shapes;
    for (const at::Tensor& input : inputs) {
      const at::Tensor& operand =
          operands.emplace_back(placed.emplace_back(input, layout, device).tensor());
      const at::Tensor host = operand.cpu().contiguous();
      widened.push_back(host.is_floating_point() ? host.to(at::kDouble) : host);
      shapes.push_back(operand.to(at::kMeta));
    }
    const at::Tensor got = op(operands);
    EXPECT_EQ(got.device().type(), device.type());
    EXPECT_TRUE(close(got, (reference ? reference : op)(widened), slack));
    for (const Placed& input : placed) EXPECT_TRUE(input.unchanged());
    const at::Tensor shape = op(shapes);
    EXPECT_EQ(shape.sizes(), got.sizes());
    EXPECT_EQ(shape.scalar_type(), got.scalar_type());
  }
}

}  // namespace sconce_test
