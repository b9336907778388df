#include <torch/library.h>
#include <torch/types.h>

#include <support/Throws.h>

namespace containers_test {
namespace {

using at::Tensor;
using Edge = std::tuple<std::string, std::string, int64_t>;
using Features = c10::Dict<std::string, Tensor>;
using Counts = c10::Dict<std::string, std::vector<int64_t>>;
using Follow = std::tuple<Features, Counts>(const std::vector<Edge>&, const Features&);

std::tuple<Features, Counts> follow(const std::vector<Edge>& edges, const Features& features) {
  std::tuple<Features, Counts> result;
  for (const auto& [from, to, weight] : edges) {
    std::get<0>(result).insert(to, features.at(from) * weight);
    std::get<1>(result).insert(to, features.at(from).sizes().vec());
  }
  return result;
}

c10::OperatorHandle find(const char* name) {
  return c10::Dispatcher::singleton().findSchemaOrThrow(name, "");
}

Features features(const Tensor& value) {
  Features made;
  made.insert("user", value);
  return made;
}

TEST(Containers, PassTypedAndBoxed) {
  auto library = MAKE_TORCH_LIBRARY(graph);
  library.def("follow", &follow);
  const c10::OperatorHandle op = find("graph::follow");
  EXPECT_EQ(toString(op.schema()),
            "graph::follow((str, str, int)[] _0, Dict(str, Tensor) _1) -> "
            "(Dict(str, Tensor), Dict(str, int[]))");
  const std::vector<Edge> edges{{"user", "post", 3}, {"user", "like", 2}};
  const auto [moved, counts] = op.typed<Follow>().call(edges, features(at::ones(2)));
  EXPECT_EQ(moved.at("post").sum().item<float>(), 6);
  EXPECT_EQ(counts.at("like"), std::vector<int64_t>{2});

  c10::Stack stack{edges, features(at::ones(2))};
  op.callBoxed(stack);
  ASSERT_TRUE(stack[0].isGenericDict());
  EXPECT_EQ(stack[0].to<Features>().at("like").sum().item<float>(), 4);
  EXPECT_EQ(c10::str(stack[1]), R"({"post": [2], "like": [2]})");

  stack = {edges, edges};
  EXPECT_ERROR(c10::TypeError, op.callBoxed(stack), "expected GenericDict but got GenericList");
  EXPECT_ERROR(c10::TypeError, c10::IValue(std::tuple(1, 2)).to<Edge>(), "(str, str, int)",
               "(1, 2)");
}

// The walk that finds a tensor's key also finds its failure.
template <class Container>
void expect_dispatch_by_tensors_in(const std::string& type, const Container& container) {
  SCOPED_TRACE(type);
  auto library = MAKE_TORCH_LIBRARY(inside);
  library.def("is_meta(" + type + " x) -> bool");
  library.impl("is_meta", at::kCPU, [](const Container&) { return false; });
  library.impl("is_meta", at::kMeta, [](const Container&) { return true; });
  const c10::OperatorHandle op = find("inside::is_meta");
  EXPECT_TRUE(op.typed<bool(const Container&)>().call(container));
  c10::Stack stack{c10::IValue(container)};
  op.callBoxed(stack);
  EXPECT_TRUE(stack[0].toBool());
}

TEST(Containers, ShowTheirTensorsToTheDispatcher) {
  const Tensor meta = at::empty(1, at::kMeta);
  const std::vector<Tensor> list{meta};
  expect_dispatch_by_tensors_in("Dict(str, Tensor)", features(meta));
  expect_dispatch_by_tensors_in("Dict(str, Tensor)?", std::optional(features(meta)));
  expect_dispatch_by_tensors_in("Tensor[]?", std::optional(list));
  expect_dispatch_by_tensors_in("Tensor[][]", std::vector<std::vector<Tensor>>{{}, list});
  using Optionals = std::vector<std::optional<Tensor>>;
  expect_dispatch_by_tensors_in("Tensor?[][]", std::vector<Optionals>{{std::nullopt, meta}});
  expect_dispatch_by_tensors_in(
      "Tensor[]?[]", std::vector{std::optional<std::vector<Tensor>>(), std::optional(list)});
  expect_dispatch_by_tensors_in("(float, Tensor)[]", std::vector{std::tuple(0.5, meta)});
}

TEST(Containers, HaveSchemasOfBoundedDepthAndNoAliases) {
  const char* const text = "f(Dict(int, str[]?)[] x, str[]? y=None) -> ((int, int)[])";
  EXPECT_EQ(toString(torch::schema(text)), text);
  EXPECT_ERROR(c10::Error, torch::schema("f(Dict(str) x) -> ()"), "one type of key");
  EXPECT_ERROR(c10::Error, torch::schema("f(Dict(str, Tensor)(a!) x) -> ()"), "no alias");
  EXPECT_ERROR(c10::Error, torch::schema("f(Tensor(a!)[][] x) -> ()"), "no alias");
  EXPECT_ERROR(c10::Error, torch::schema("f(int[][] x=[1]) -> ()"), "None as the default");
  EXPECT_ERROR(c10::Error, torch::schema(("f" + std::string(9000, '(')).c_str()), "at most 8 deep");
}

}  // namespace
}  // namespace containers_test
