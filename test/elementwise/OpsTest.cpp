// Runs each row of OpRows.h over dtypes and layouts, in its plain, out= and in-place forms.

#include <ATen/core/dispatch/Dispatcher.h>

#include <support/Differential.h>

#include <set>

#include "OpRows.h"

namespace sconce_test {
namespace {

using at::Tensor;
using c10::OperatorHandle;

c10::Dispatcher& dispatcher() { return c10::Dispatcher::singleton(); }

OperatorHandle op_of(const OpRow& row) {
  const c10::OperatorName name = c10::detail::parse_operator_name("aten::" + row.op);
  return dispatcher().findSchemaOrThrow(name.name.c_str(), name.overload_name.c_str());
}

// The op called `name` that has `plain`'s arguments and `extra` more.
std::optional<OperatorHandle> form_of(const OperatorHandle& plain, const std::string& name,
                                      size_t extra) {
  const auto& wanted = plain.schema().arguments();
  for (const c10::OperatorName& candidate : dispatcher().getAllOpNames()) {
    if (candidate.name != name) continue;
    const OperatorHandle op = *dispatcher().findSchema(candidate);
    const auto& arguments = op.schema().arguments();
    if (op.schema().is_mutable() && arguments.size() == wanted.size() + extra &&
        std::ranges::equal(wanted, at::ArrayRef(arguments.data(), wanted.size()), {},
                           &c10::Argument::type_name, &c10::Argument::type_name)) {
      return op;
    }
  }
  return std::nullopt;
}

Tensor call(const OperatorHandle& op, const OpRow& row, Tensors tensors) {
  c10::Stack stack;
  auto tensor = tensors.begin();
  auto other = row.others.begin();
  for (const c10::Argument& argument : op.schema().arguments()) {
    if (argument.type_name() == "Tensor") {
      stack.emplace_back(*tensor++);
    } else {
      stack.push_back(other != row.others.end() ? *other++ : argument.default_value().value());
    }
  }
  op.callBoxed(stack);
  return stack[0].toTensor();
}

Tensor reference(const OpRow& row, Tensors inputs) {
  std::vector<std::vector<double>> values(3);
  for (size_t i = 0; i < 3; ++i) values[i] = values_of(inputs[i % inputs.size()]);
  std::vector<double> results(values[0].size());
  for (size_t i = 0; i < results.size(); ++i) {
    results[i] = row.reference(values[0][i], values[1][i], values[2][i]);
  }
  const Tensor exact = at::tensor(results).view(inputs[0].sizes());
  const at::ScalarType dtype = call(op_of(row), row, inputs).scalar_type();
  return at::isFloatingType(dtype) ? exact : exact.to(at::kLong).to(dtype);  // integers wrap
}

std::vector<at::ScalarType> dtypes_of(Domain domain) {
  std::vector<at::ScalarType> dtypes = domain == kBits ? kIntegerTypes : kFloatTypes;
  if (domain < kFloats) dtypes.insert(dtypes.end(), kIntegerTypes.begin(), kIntegerTypes.end());
  return dtypes;
}

Tensor sample(Domain domain, at::ScalarType dtype) {
  // Sixteenths, so that no comparison or rounding depends on the precision.
  Tensor values = at::randint(-63, 64, {3, 18, 20}, at::kDouble) / (domain == kFractions ? 64 : 16);
  if (domain == kPositiveNumbers || dtype == at::kByte) values = values.abs();
  if (!at::isFloatingType(dtype)) values = values.trunc();
  if (domain == kDivisors || domain == kPositiveNumbers || domain == kFractions) {
    values.masked_fill_(values == 0, at::isFloatingType(dtype) ? 0.5 : 1);
  }
  if (domain == kAnyFloats) {
    values = at::where(values.abs() > 3, values * INFINITY, values)
                 .masked_fill(values.floor() == 1, NAN);
  }
  return values.to(dtype);
}

std::vector<Tensor> inputs_for(const OpRow& row, at::ScalarType dtype) {
  std::vector<Tensor> inputs;
  for (const c10::Argument& argument : op_of(row).schema().arguments()) {
    if (argument.type_name() != "Tensor") continue;
    const Tensor values = sample(row.domain, dtype);
    inputs.push_back(argument.name() == "mask" || argument.name() == "condition" ? values > 1
                                                                                 : values);
  }
  return inputs;
}

void check_written_forms(const OpRow& row, at::Device device, Tensors inputs, Layout layout) {
  const OperatorHandle plain = op_of(row);
  std::vector<Tensor> operands;
  operands.reserve(inputs.size() + 1);
  for (const Tensor& input : inputs) operands.push_back(Placed(input, layout, device).tensor());
  const Tensor want = call(plain, row, operands);

  const std::string& name = plain.schema().name();
  if (const auto out_form = form_of(plain, name, 1)) {
    const Placed out(at::ones_like(want), layout, device);
    operands.push_back(out.tensor());
    call(*out_form, row, operands);
    EXPECT_TRUE(close(out.tensor(), want));
    EXPECT_TRUE(out.sentinels_intact());
  }

  const auto in_place =
      form_of(plain, name.starts_with("aten::__") ? "aten::__i" + name.substr(8) : name + "_", 0);
  if (!in_place || want.scalar_type() != inputs[0].scalar_type()) return;
  const Placed self(inputs[0], layout, device);
  operands[0] = self.tensor();
  call(*in_place, row, operands);
  EXPECT_TRUE(close(self.tensor(), want));
  EXPECT_TRUE(self.sentinels_intact());
}

// Split into parts so that a GPU's many compiles can run side by side.
constexpr size_t kParts = 8;

class EveryOp : public testing::TestWithParam<std::tuple<at::DeviceType, size_t>> {};

TEST_P(EveryOp, MatchesItsDefinition) {
  const auto [device, part] = GetParam();
  if (device == at::kCUDA) SCONCE_NEEDS_GPU();
  at::manual_seed(1);
  for (size_t index = part; index < kOpRows.size(); index += kParts) {
    const OpRow& row = kOpRows[index];
    SCOPED_TRACE(row.op);
    // Layouts are the same code for every op, so each dtype takes the next one.
    size_t turn = index;
    for (const at::ScalarType dtype : dtypes_of(row.domain)) {
      const Layout layout = kLayouts[turn++ % std::size(kLayouts)];
      const std::vector<Tensor> inputs = inputs_for(row, dtype);
      check_against_float64(
          device, inputs, [&](Tensors x) { return call(op_of(row), row, x); }, 1,
          [&](Tensors x) { return reference(row, x); }, layout);
      if (layout != Layout::Broadcast && turn <= index + 2) {
        check_written_forms(row, device, inputs, layout);
      }
    }
  }
}

// Each element is computed in a long run, near the end of a short one, and alone.
TEST(EveryOpOnTheCpu, GivesAValueThatDoesNotDependOnItsPlace) {
  at::manual_seed(1);
  for (const OpRow& row : kOpRows) {
    if (row.domain == kBits) continue;
    for (const at::ScalarType dtype : {at::kFloat, at::kDouble, at::kBFloat16}) {
      std::vector<Tensor> inputs = inputs_for(row, dtype);
      for (Tensor& input : inputs) {
        input = input.flatten().slice(0, 0, 256);
        if (input.is_floating_point()) input = input * at::empty_like(input).uniform_(0.5, 1);
      }
      const Tensor together = call(op_of(row), row, inputs);
      for (const int64_t length : {1, 13, 47}) {
        std::vector<Tensor> pieces;
        for (int64_t start = 0; start < together.numel(); start += length) {
          std::vector<Tensor> slices = inputs;
          for (Tensor& slice : slices) slice = slice.slice(0, start, start + length);
          pieces.push_back(call(op_of(row), row, slices));
        }
        EXPECT_TRUE(same(at::cat(pieces), together)) << row.op << " of " << dtype;
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, EveryOp,
                         testing::Combine(testing::Values(at::kCPU, at::kCUDA),
                                          testing::Range(size_t{0}, kParts)),
                         [](const auto& test) {
                           return c10::str(at::DeviceTypeName(std::get<0>(test.param)),
                                           std::get<1>(test.param));
                         });

TEST(OpRows, CoverEveryElementwiseOp) {
  std::set<std::string> covered;
  for (const OpRow& row : kOpRows) covered.insert(op_of(row).schema().name());
  for (const c10::OperatorName& name : dispatcher().getAllOpNames()) {
    const OperatorHandle op = *dispatcher().findSchema(name);
    if (op.unsafe_entry().elementwise && !op.schema().is_mutable()) {
      EXPECT_TRUE(covered.contains(name.name)) << name << " has no row in OpRows.h";
    }
  }
}

}  // namespace
}  // namespace sconce_test
