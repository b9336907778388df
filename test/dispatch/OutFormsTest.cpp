// The out= forms that compute their op's results and copy them.

#include <ATen/ATen.h>
#include <ATen/core/dispatch/Dispatcher.h>

#include <dispatch/ImageSamples.h>
#include <support/Differential.h>
#include <support/Throws.h>

#include <map>

namespace sconce_test {
namespace {

using at::Tensor;

// For the arguments of rearranging and sampling ops that the rules of sample_for() would not suit.
std::optional<c10::IValue> shape_sample(const std::string& op, const c10::Argument& argument,
                                        at::Device device) {
  const std::string& name = argument.name();
  const bool is_tensor = argument.type_name() == "Tensor";
  if (name == "generator") return c10::IValue();
  if (is_tensor && (op == "aten::bernoulli" || op == "aten::multinomial"))
    return at::rand({2, 2}, device);
  if (op == "aten::native_dropout" && name == "p") return 0.5;
  if (op == "aten::fill" && name == "value" && is_tensor) return at::randn({}, device);
  if (op.starts_with("aten::re") && op.find("_pad") != std::string::npos) {
    const int64_t dims = op[op.size() - 2] - '0';
    if (is_tensor) return at::randn(at::DimVector(dims + 1, 2), device);
    return std::vector<int64_t>(2 * dims, 1);
  }
  if (is_tensor && (op.ends_with("shuffle") || op == "aten::im2col"))
    return at::randn({4, 2, 2}, device);
  if (op == "aten::col2im" && name == "output_size") return std::vector<int64_t>{1, 2};
  if (op == "aten::linspace" && is_tensor) return at::randn({});
  if (op == "aten::_unsafe_view" && name == "size") return std::vector<int64_t>{4};
  if (op == "aten::as_strided_scatter" && name == "src") return at::randn({1, 1}, device);
  if (name == "physical_layout") return std::vector<int64_t>{1, 0};
  if (op == "aten::roll" && name == "shifts") return std::vector<int64_t>{1};
  if (op == "aten::rot90" && name == "dims") return std::vector<int64_t>{0, 1};
  if (op == "aten::select_scatter" && name == "index") return 1;
  if (name == "src" && (op == "aten::select_scatter" || op == "aten::diagonal_scatter"))
    return at::randn({2}, device);
  return std::nullopt;
}

SCONCE_ON_EACH_DEVICE(OutForms);

// For the arguments of indexing and searching ops that the rules below would not suit.
std::optional<c10::IValue> index_sample(const std::string& op, const c10::Argument& argument,
                                        at::Device device) {
  const std::string& name = argument.name();
  Tensor rising = at::arange(2, device);
  const bool counts = op == "aten::bincount" && name == "self";
  if (counts || name == "offsets" || name == "boundaries" || name == "sorted_sequence")
    return rising;
  if (op == "aten::repeat_interleave") return name == "repeats" ? c10::IValue(rising) : 1;
  if (op == "aten::put" && name == "source") return rising.to(at::kFloat);
  if (op == "aten::scatter_reduce" && name == "reduce") return "amax";
  if (op == "aten::take_along_dim" && name == "indices") return rising.view({1, 2});
  if (op == "aten::index_fill" && name == "value" && argument.type_name() == "Tensor")
    return rising[1];
  return std::nullopt;
}

// A value for an argument of any of those ops.
c10::IValue sample_for(const std::string& op, const c10::Argument& argument, at::Device device) {
  const std::string& name = argument.name();
  const std::string& type = argument.type_name();
  if (const auto sample = shape_sample(op, argument, device)) return *sample;
  const auto has = [&](const char* part) { return op.find(part) != std::string::npos; };
  const bool convolves = has("conv");
  const at::DimVector sizes(convolves ? 4 : has("pool") ? 3 : 2, 2);
  const auto numbers = [&](at::IntArrayRef of) { return at::randn(of, device); };
  const Tensor index = at::arange(2, device).flip(0);
  if (const auto sample = index_sample(op, argument, device)) return *sample;
  if (name == "device") return device;
  if (name == "mask") return numbers(sizes) > 0;
  if (const auto sample = image_sample(op, argument, device)) return *sample;
  if (name == "reduce") return "add";
  if (type == "Tensor?[]") return c10::List<std::optional<Tensor>>{index};
  if (name == "index" || name == "indices" || name == "target") {
    return has("scatter") || has("gather") ? index.view({1, 2}) : index;
  }
  if (name == "z" || name == "grad_output") return numbers({2, 2, 1, 1});
  if (type == "Tensor") return numbers(sizes);
  if (type == "Tensor[]") return std::vector{numbers(sizes), numbers(sizes)};
  if (name == "dim" || name == "dims") {
    return type.starts_with("int[]") ? c10::IValue(std::vector<int64_t>{0}) : 0;
  }
  if (name == "bias_sizes") return std::vector<int64_t>{2};
  if (argument.default_value()) return *argument.default_value();
  if (type == "int[]") return std::vector<int64_t>(2, name.ends_with("padding") ? 0 : 1);
  if (type == "bool[]") return std::vector{true, true, true};
  if (type == "Tensor?") return {};
  if (type.starts_with("bool")) return false;
  return name == "low" || name == "start" || name == "groups" ? 1 : 2;
}

std::vector<c10::OperatorHandle> operators() {
  std::vector<c10::OperatorHandle> all;
  for (const c10::OperatorName& name : c10::Dispatcher::singleton().getAllOpNames()) {
    if (name.name.starts_with("aten::"))
      all.push_back(*c10::Dispatcher::singleton().findSchema(name));
  }
  return all;
}

// What an op and its out= form have in common.
std::string inputs_of(const c10::FunctionSchema& schema) {
  const auto is_device = [](const c10::Argument& each) { return each.name() == "device"; };
  const bool is_factory = std::ranges::any_of(schema.arguments(), is_device);
  std::string text = schema.name();
  for (const c10::Argument& argument : schema.arguments()) {
    const std::string& name = argument.name();
    const bool is_option =
        name == "dtype" || name == "layout" || name == "device" || name == "pin_memory";
    if (!argument.is_out() && !(is_factory && is_option)) text += c10::str(", ", argument);
  }
  return text;
}

// As sample_for(), which would not suit some arguments of the norms and the products.
c10::IValue numeric_sample(const std::string& op, const c10::Argument& argument,
                           at::Device device) {
  const std::string& name = argument.name();
  if (op.ends_with("cross") && argument.type_name() == "Tensor") return at::randn({3, 2}, device);
  if (op == "aten::_int_mm" || (op == "aten::_scaled_mm" && (name == "self" || name == "mat2"))) {
    const Tensor operand =
        at::randint(4, {32, 32}, device).to(op == "aten::_int_mm" ? at::kChar : at::kFloat8_e4m3fn);
    return name == "self" ? operand : operand.t();
  }
  if (name == "scale_a" || name == "scale_b") return at::rand({}, device);
  if (op == "aten::_scaled_mm" && name == "out_dtype") return at::kFloat;
  if (op == "aten::normal" && argument.type_name() == "Tensor") return at::rand({2}, device);
  if (op == "aten::_trilinear" && argument.type_name() == "int[]") return std::vector<int64_t>{0};
  if (op == "aten::linalg_norm" && name == "dim") return std::vector<int64_t>{0};
  if (op.ends_with("with_logits") && name == "target") return at::rand({2}, device);
  if (op == "aten::max_unpool2d" && argument.type_name() == "Tensor")
    return at::zeros({1, 1, 1}, at::device(device).dtype(name == "self" ? at::kFloat : at::kLong));
  if (op == "aten::outer" || op == "aten::vdot" ||
      (op == "aten::addmv" && name != "mat" && argument.type_name() == "Tensor") ||
      name.starts_with("running_"))
    return at::rand({2}, device);
  if (op == "aten::norm" && name == "dtype") return at::kDouble;
  if (op == "aten::tensordot" && name.starts_with("dims")) return std::vector<int64_t>{0};
  if (op.find("batch_norm") != std::string::npos && name == "training") return true;
  if (name == "normalized_shape") return std::vector<int64_t>{2};
  if (name == "HxW") return 1;
  return sample_for(op, argument, device);
}

c10::Stack call_with_samples(const c10::OperatorHandle& op, at::Device device,
                             c10::Stack outs = {}) {
  at::manual_seed(1);
  c10::Stack stack;
  for (const c10::Argument& argument : op.schema().arguments()) {
    if (!argument.is_out()) stack.push_back(numeric_sample(op.schema().name(), argument, device));
  }
  stack.insert(stack.end(), outs.begin(), outs.end());
  op.callBoxed(stack);
  return stack;
}

void check_against(const c10::OperatorHandle& plain, const c10::OperatorHandle& form,
                   at::Device device) {
  const c10::Stack wanted = call_with_samples(plain, device);
  const bool has_values =
      !device.is_meta() && plain.schema().name().find("empty") == std::string::npos;
  for (const bool resized : {true, false}) {
    c10::Stack outs;
    for (const c10::IValue& result : wanted) {
      const Tensor& want = result.toTensor();
      at::DimVector gapped(want.sizes());
      gapped.push_back(2);
      outs.emplace_back(resized ? want.new_empty({0}) : want.new_ones(gapped).select(-1, 1));
    }
    const c10::Stack returned = call_with_samples(form, device, outs);
    for (size_t i = 0; i < wanted.size(); ++i) {
      const Tensor& out = outs[i].toTensor();
      EXPECT_TRUE(returned[i].toTensor().is_same(out));
      ASSERT_EQ(out.sizes(), wanted[i].toTensor().sizes());
      EXPECT_TRUE(!has_values || close(out, wanted[i].toTensor()));
    }
  }
}

void check_every_form(at::Device device) {
  std::map<std::string, c10::OperatorHandle> plain;
  for (const c10::OperatorHandle& op : operators()) {
    if (!op.schema().arguments().back().is_out()) plain.emplace(inputs_of(op.schema()), op);
  }
  int count = 0;
  for (const c10::OperatorHandle& form : operators()) {
    const std::string& name = form.schema().name();
    const bool has_own_kernel = form.unsafe_entry().elementwise || name.ends_with("bmm") ||
                                name == "aten::mv" || name == "aten::dot";
    const bool needs_data = name == "aten::nonzero" || name == "aten::masked_select" ||
                            name == "aten::bincount" || name.find("unique") != std::string::npos;
    if (!form.schema().arguments().back().is_out() || has_own_kernel) continue;
    if (needs_data && device.is_meta()) continue;
    SCOPED_TRACE(c10::str(form.operator_name()));
    EXPECT_NO_THROW(check_against(plain.at(inputs_of(form.schema())), form, device));
    ++count;
  }
  EXPECT_GT(count, 80);
}

TEST_P(OutForms, EachGivesWhatItsOpGives) { check_every_form(device()); }
TEST(OutFormsOnMeta, EachHasTheSizesOfItsOp) { check_every_form(at::kMeta); }

TEST_P(OutForms, TakeTheirArgumentsInPyTorchsOrder) {
  const Tensor x = at::arange(6, on()).view({2, 3});
  Tensor values = at::empty(0, on());
  Tensor indices = at::empty(0, on(at::kLong));
  EXPECT_EQ(&at::sum_out(values, x, {0}), &values);
  EXPECT_EQ(values_of(values), (std::vector<double>{3, 5, 7}));
  at::sum_outf(x, {1}, false, std::nullopt, values.resize_(0));
  EXPECT_EQ(values_of(values), (std::vector<double>{3, 12}));
  EXPECT_EQ(&std::get<1>(at::max_out(values, indices, x, 1)), &indices);
  EXPECT_EQ(values_of(values), (std::vector<double>{2, 5}));
  EXPECT_EQ(values_of(indices), (std::vector<double>{2, 2}));
}

TEST_P(OutForms, AcceptTheDtypesThatPyTorchDoes) {
  const Tensor x = at::full({4}, 60000, on(at::kHalf));
  Tensor latest;
  const auto out = [&](at::ScalarType dtype) -> Tensor& {
    return latest = at::empty(0, on(dtype));
  };
  EXPECT_EQ(at::sum_out(out(at::kFloat), x, {0}).item<float>(), 240000);
  EXPECT_EQ(at::cumsum_out(out(at::kLong), x, 0)[3].item<int64_t>(), 240000);
  EXPECT_EQ(at::mean_out(out(at::kDouble), at::eye(3, on())[0], {0}).item<double>(), 1.0 / 3);
  EXPECT_EQ(at::cat_out(out(at::kFloat), {x, at::full(1, 70001, on(at::kInt))})[4].item<int>(),
            70001);
  EXPECT_EQ(at::all_out(out(at::kByte), x).item<int>(), 1);
  EXPECT_EQ(at::arange_out(out(at::kDouble), 0, 1, 0.1)[1].item<double>(), 0.1);
  EXPECT_ERROR(c10::Error, at::cat_out(out(at::kLong), {x}), "cat", "Half", "Long");
  EXPECT_ERROR(c10::Error, at::amax_out(out(at::kFloat), x), "amax", "Half", "Float");
  EXPECT_THROW(at::all_out(out(at::kInt), x), c10::Error);
  EXPECT_THROW(at::sum_out(out(at::kFloat), x, {0}, false, at::kDouble), c10::Error);
  EXPECT_THROW(at::mean_out(out(at::kFloat), x, {0}, false, at::kDouble), c10::Error);
  EXPECT_THROW(at::mean_out(out(at::kFloat), x.to(at::kInt), {0}), c10::Error);
}

TEST_P(OutForms, AResizedOutTakesTheResultsLayoutAndARangeKeepsItsShape) {
  const Tensor images = at::ones({2, 3, 4, 4}, on()).contiguous(at::MemoryFormat::ChannelsLast);
  Tensor out = at::empty(0, on());
  EXPECT_TRUE(at::cat_out(out, {images, images}).is_contiguous(at::MemoryFormat::ChannelsLast));
  Tensor grid = at::empty({3, 2}, on()).t();
  EXPECT_TRUE(at::arange_out(grid, 6).equal(at::arange(6, on()).view({2, 3})));
}

TEST_P(OutForms, RefuseOtherDevicesAndSharedMemoryAndThenChangeNothing) {
  Tensor x = at::tensor({3, 1, 2, 0}, on(at::kLong));
  Tensor elsewhere = at::empty(0, at::device(at::kMeta).dtype(at::kLong));
  Tensor expanded = x.new_zeros(1).expand(4);
  Tensor shifted = x.narrow(0, 1, 3);
  Tensor empty = x.new_empty(0);
  Tensor floats = at::empty(0, on());
  EXPECT_ERROR(c10::Error, at::flip_out(elsewhere, x, 0), "one device");
  EXPECT_ERROR(c10::Error, at::flip_out(expanded, x, 0), "share memory");
  EXPECT_ERROR(c10::Error, at::cumsum_out(shifted, x.narrow(0, 0, 3), 0), "shares memory");
  EXPECT_ERROR(c10::Error, at::sum_out(x, x, {0}), "shares memory");
  EXPECT_ERROR(c10::Error, at::cat_out(x, {x}), "shares memory");
  EXPECT_ERROR(c10::Error, at::gather_out(x, x, 0, x.clone()), "shares memory");
  EXPECT_ERROR(c10::Error, at::index_out(x, x.clone(), {x}), "shares memory");
  EXPECT_ERROR(c10::Error, at::sort_out(empty, empty, x), "shares memory");
  EXPECT_ERROR(c10::Error, at::sort_out(empty, floats, x), "Long", "Float");
  EXPECT_EQ(empty.numel(), 0);
  EXPECT_EQ(values_of(x), (std::vector<double>{3, 1, 2, 0}));

  at::sort_out(x, empty, x);
  EXPECT_EQ(values_of(x), (std::vector<double>{0, 1, 2, 3}));
}

// On the CPU the op throws, and on the GPU the read.
template <class Request>
void expect_bad_index(const Request& request) {
  EXPECT_THROW(request().cpu(), c10::IndexError);
}

TEST_P(OutForms, WriteNothingToPartOfAnOlderTensorAfterABadIndex) {
  const Tensor table = at::ones({3, 2}, on());
  const Tensor bad = at::tensor({0, 7}, on(at::kLong));
  Tensor cache = at::zeros({4, 2}, on());
  const Tensor places = at::zeros({4, 2}, on(at::kLong));
  Tensor rows = cache.narrow(0, 1, 2);
  Tensor where = places.narrow(0, 1, 2);
  expect_bad_index([&] { return at::index_select_out(rows, table, 0, bad); });
  expect_bad_index([&] { return at::embedding_out(rows, table, bad); });
  expect_bad_index([&] { return at::cumsum_out(rows, table.index_select(0, bad), 0); });
  expect_bad_index([&] { return at::cat_out(rows, {table.index_select(0, bad)}); });
  expect_bad_index(
      [&] { return std::get<0>(at::sort_out(rows, where, at::embedding(table, bad))); });
  expect_bad_index([&] { return at::index_add_out(cache, cache, 0, bad, table.narrow(0, 0, 2)); });
  EXPECT_EQ(values_of(cache), std::vector<double>(8, 0));
  EXPECT_EQ(values_of(places), std::vector<double>(8, 0));
}

TEST(OutFormsOnCuda, AWholeOutFailsWithItsOpUntilItIsOverwritten) {
  SCONCE_NEEDS_GPU();
  const Tensor table = at::ones({3, 2}, at::kCUDA);
  Tensor out = table.new_zeros({1, 2});
  at::index_select_out(out, table, 0, at::tensor({7}).cuda());
  EXPECT_THROW(out.cpu(), c10::IndexError);
  EXPECT_THROW(out.cpu(), c10::IndexError);
  EXPECT_NO_THROW(at::zeros_like_out(out, out).cpu());
  at::index_select_out(out, table, 0, at::tensor({7}).cuda());
  EXPECT_THROW(out.cpu(), c10::IndexError);
  EXPECT_EQ(at::index_select_out(out, table, 0, at::tensor({2}).cuda()).sum().item<float>(), 2);
}

TEST(OutFormsRoles, AnOutIsWrittenAndNotRead) {
  const auto roles = [](const char* name, const char* overload) {
    return c10::Dispatcher::singleton().findSchemaOrThrow(name, overload).unsafe_entry().roles;
  };
  EXPECT_EQ(roles("aten::max", "dim_max").written, 0b11000);
  EXPECT_EQ(roles("aten::max", "dim_max").unread, 0b11000);
  EXPECT_EQ(roles("aten::zeros_like", "out").unread, 0b101);
  EXPECT_TRUE(roles("aten::index_select", "out").indexes);
}

}  // namespace
}  // namespace sconce_test
