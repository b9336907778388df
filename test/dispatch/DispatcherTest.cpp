#include <ATen/ATen.h>
#include <torch/library.h>

#include <support/Throws.h>

#include <atomic>
#include <thread>

namespace {

using at::Tensor;
using c10::DispatchKey;

Tensor scale_cpu(const Tensor& x, double factor) { return x * factor; }
Tensor scale_meta(const Tensor& x, double /*factor*/) { return at::empty_like(x); }
int64_t count(at::TensorList tensors, at::IntArrayRef sizes, std::optional<int64_t> more) {
  return static_cast<int64_t>(tensors.size() + sizes.size()) + more.value_or(0);
}

TORCH_LIBRARY(demo, m) {
  m.def("scale(Tensor x, float factor=2.0) -> Tensor");
  m.def("count", &count);
  m.def("split(Tensor x) -> (Tensor, Tensor)",
        [](const Tensor& x) { return std::tuple(x.relu(), x.neg().relu()); });
}
TORCH_LIBRARY_FRAGMENT(demo, m) {
  m.def(TORCH_SELECTIVE_SCHEMA("clear(Tensor(a!) x) -> Tensor(a!)"));
}
TORCH_LIBRARY_IMPL(demo, CPU, m) {
  m.impl(TORCH_SELECTIVE_NAME("scale"), TORCH_FN(scale_cpu));
  m.impl("clear", [](Tensor& x) -> Tensor& { return x.zero_(); });
}
TORCH_LIBRARY_IMPL(demo, Meta, m) { m.impl("scale", &scale_meta); }

c10::OperatorHandle find(const char* name, const char* overload = "") {
  return c10::Dispatcher::singleton().findSchemaOrThrow(name, overload);
}

auto scale() { return find("demo::scale").typed<Tensor(const Tensor&, double)>(); }

TEST(Dispatcher, ATypedCallGoesToTheKernelOfItsTensorsKey) {
  EXPECT_EQ(scale().call(at::ones(1), 3).item<float>(), 3);
  EXPECT_TRUE(scale().call(at::empty(1, at::kMeta), 3).is_meta());
}

TEST(Dispatcher, AUsersKernelMayBeGivenAnUndefinedTensor) {
  auto library = MAKE_TORCH_LIBRARY(biased);
  library.def("add(Tensor x, Tensor bias) -> Tensor");
  library.impl("add", at::kCPU,
               [](const Tensor& x, const Tensor& bias) { return bias.defined() ? x + bias : x; });
  const auto add = find("biased::add").typed<Tensor(const Tensor&, const Tensor&)>();
  EXPECT_EQ(add.call(at::ones(1), Tensor()).item<float>(), 1);
  EXPECT_ERROR(c10::Error, at::ones(1) + Tensor(), "'other' is an undefined tensor");
}

TEST(Dispatcher, ABoxedCallReplacesItsArgumentsWithItsResults) {
  c10::Stack stack{"below", at::tensor({2.F, -3.F})};
  find("demo::split").callBoxed(&stack);
  ASSERT_EQ(stack.size(), 3);
  EXPECT_EQ(stack[0].toStringRef(), "below");
  EXPECT_TRUE(stack[2].toTensor().equal(at::tensor({0.F, 3.F})));
}

TEST(Dispatcher, ASchemaIsInferredFromAKernel) {
  c10::Stack stack{std::vector{at::ones(1), at::ones(1)}, std::vector<int64_t>{5}, 10};
  find("demo::count").callBoxed(stack);
  EXPECT_EQ(stack[0].toInt(), 13);
}

TEST(Dispatcher, AnInPlaceOpReturnsItsArgument) {
  Tensor x = at::ones(2);
  EXPECT_EQ(&find("demo::clear").typed<Tensor&(Tensor&)>().call(x), &x);
  EXPECT_FALSE(x.any().item<bool>());
}

TEST(Dispatcher, BuiltInOpsAreInTheSameTable) {
  const c10::OperatorHandle add = find("aten::add", "Tensor");
  EXPECT_EQ(add.schema().arguments()[2].name(), "alpha");
  c10::Stack stack{at::ones(1), at::ones(1), 4};
  add.callBoxed(stack);
  EXPECT_EQ(stack[0].toTensor().item<float>(), 5);
  {
    torch::Library replacing = MAKE_TORCH_LIBRARY_IMPL(aten, CPU);
    replacing.impl("neg", [](const Tensor& x) { return x * 7; });
    EXPECT_EQ((-at::ones(1)).item<float>(), 7);
  }
  EXPECT_EQ((-at::ones(1)).item<float>(), -1);
}

TEST(Dispatcher, EveryBuiltInOpHasAKernelOnEachBackEnd) {
  for (const c10::OperatorName& name : c10::Dispatcher::singleton().getAllOpNames()) {
    if (!name.name.starts_with("aten::")) continue;
    const c10::OperatorHandle op = *c10::Dispatcher::singleton().findSchema(name);
    for (const DispatchKey key : {DispatchKey::CPU, DispatchKey::CUDA, DispatchKey::Meta}) {
      EXPECT_TRUE(op.hasComputedKernelForDispatchKey(key)) << name << ' ' << key;
    }
  }
}

TEST(Dispatcher, MistakesNameTheOpAndItsKeys) {
  EXPECT_ERROR(c10::Error, find("demo::missing"), "demo::missing");
  EXPECT_ERROR(c10::Error, find("demo::scale").typed<Tensor(const Tensor&, int64_t)>(),
               "demo::scale", "(Tensor, int)", "CPU", "Meta");
  EXPECT_ERROR(c10::Error, MAKE_TORCH_LIBRARY_IMPL(demo, CPU).impl("scale", &scale_cpu),
               "demo::scale", "second CPU kernel", "DispatcherTest.cpp");
  EXPECT_ERROR(c10::Error, MAKE_TORCH_LIBRARY_IMPL(demo, CUDA).impl("scale", &count), "demo::scale",
               "does not match");
  EXPECT_ERROR(c10::Error, MAKE_TORCH_LIBRARY(demo), "TORCH_LIBRARY_FRAGMENT");
  Tensor shape = at::empty(1, at::kMeta);
  EXPECT_ERROR(c10::NotImplementedError, find("demo::clear").typed<Tensor&(Tensor&)>().call(shape),
               "demo::clear", "no kernel for Meta", "CPU");
  c10::Stack wrong{at::ones(1), "text"};
  EXPECT_ERROR(c10::Error, find("demo::scale").callBoxed(wrong), "demo::scale");
  c10::Stack too_few{at::ones(1)};
  EXPECT_ERROR(c10::Error, find("demo::scale").callBoxed(too_few), "demo::scale");
}

std::vector<std::string> seen;

void note_and_go_on(const c10::OperatorHandle& op, c10::Stack* stack) {
  seen.push_back(op.schema().name());
  const c10::impl::ExcludeDispatchKeyGuard inner(DispatchKey::TESTING_ONLY_GenericMode);
  op.callBoxed(stack);
}

TEST(Dispatcher, AFallbackSeesTheOpsOfThreadsThatIncludeItsKey) {
  torch::Library mode = MAKE_TORCH_LIBRARY_IMPL(_, TESTING_ONLY_GenericMode);
  mode.fallback(torch::CppFunction::makeFromBoxedFunction<&note_and_go_on>());
  torch::Library exception = MAKE_TORCH_LIBRARY_IMPL(aten, TESTING_ONLY_GenericMode);
  exception.impl("exp", torch::CppFunction::makeFallthrough());
  const Tensor x = at::ones(2);
  {
    const c10::impl::IncludeDispatchKeyGuard on(DispatchKey::TESTING_ONLY_GenericMode);
    scale().call(x.exp().add_(x), 2);
    std::jthread([&] { x.neg(); });
  }
  x.abs();
  EXPECT_EQ(seen, (std::vector<std::string>{"aten::add_", "demo::scale"}));
}

TEST(Dispatcher, KernelsComeAndGoWhileCallsRun) {
  const std::jthread caller([](const std::stop_token& stop) {
    while (!stop.stop_requested()) ASSERT_EQ(at::ones(1).abs().item<float>(), 1);
  });
  for (int i = 0; i < 200; ++i) {
    MAKE_TORCH_LIBRARY_IMPL(aten, CPU).impl("abs", [](const Tensor& x) { return x * x; });
  }
}

TEST(Schema, KeepsNamesDefaultsAndAliases) {
  const char* text =
      "ns::f.x(Tensor(a!) self, int[2] size=[1, 2], *, str mode=\"a\", float? eps=None) -> "
      "Tensor(a!)";
  const c10::FunctionSchema schema = torch::schema(text);
  EXPECT_EQ(c10::toString(schema), text);
  EXPECT_TRUE(schema.arguments()[0].is_write());
  EXPECT_EQ(schema.arguments()[1].default_value()->toIntVector(), (std::vector<int64_t>{1, 2}));
  EXPECT_TRUE(schema.arguments()[2].kwarg_only());
  EXPECT_TRUE(schema.arguments()[3].default_value()->isNone());
}

TEST(Schema, TakesPyTorchsShorthands) {
  const c10::FunctionSchema schema =
      torch::schema("f(Tensor[]! b, Layout l=strided, ScalarType d=float16, ScalarType e=6) -> ()");
  EXPECT_TRUE(schema.arguments()[0].is_write());
  EXPECT_EQ(schema.arguments()[1].default_value()->toLayout(), at::kStrided);
  EXPECT_EQ(schema.arguments()[2].default_value()->toScalarType(), at::kHalf);
  EXPECT_EQ(schema.arguments()[3].default_value()->toScalarType(), at::kFloat);
}

TEST(Schema, TakesPyTorchsLooserDefaults) {
  const c10::FunctionSchema schema =
      torch::schema(R"(f(Tensor t=None, bool b=0, Device d="cuda:1", ScalarType s=float8_e4m3fn, )"
                    R"(str q='a\'b\\\n') -> ())");
  const auto of = [&](size_t i) { return schema.arguments()[i].default_value().value(); };
  EXPECT_TRUE(of(0).isNone());
  EXPECT_FALSE(of(1).toBool());
  EXPECT_EQ(of(2).toDevice(), at::Device(at::kCUDA, 1));
  EXPECT_EQ(of(3).toScalarType(), at::kFloat8_e4m3fn);
  EXPECT_EQ(of(4).toStringRef(), "a'b\\\n");
}

TEST(Schema, AMistakeIsLocated) {
  EXPECT_ERROR(c10::Error, torch::schema("f(ScalarType d=real) -> ()"), "a dtype", "column 16");
  EXPECT_ERROR(c10::Error, torch::schema("f(Tensr x) -> Tensor"), "Tensr", "column");
  EXPECT_ERROR(c10::Error, torch::schema("f(Tensor x"), "column");
  EXPECT_THROW(torch::schema(std::string(1 << 20, '(').c_str()), c10::Error);
}

}  // namespace
