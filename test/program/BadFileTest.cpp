#include <program/Programs.h>

namespace sconce_test {
namespace {

using Parts = std::initializer_list<std::string_view>;

testing::AssertionResult refuses_path(const std::string& path, Parts parts) {
  const std::string message = thrown<c10::Error>([&] { at::Program::load(path); }).what();
  return message.starts_with("cannot load " + path) ? mentions(message, parts)
                                                    : testing::AssertionFailure() << message;
}

testing::AssertionResult refuses_edit(const char* name, void (*edit)(EditedProgram&), Parts parts) {
  EditedProgram program(name);
  edit(program);
  return refuses_path(program.save(), parts);
}

#define EXPECT_REFUSED(name, edit, ...) \
  EXPECT_TRUE(refuses_edit(name, [](EditedProgram& p) { edit; }, {__VA_ARGS__}))

TEST(BadProgram, OfAnotherKindIsNamedWithItsRemedy) {
  const TempFolder folder;
  const auto zip = [&](const std::map<std::string, std::string>& members) {
    return write_zip(folder / "other.pt2", members);
  };
  EXPECT_TRUE(refuses_path(zip({{"m/data.pkl", "x"}, {"m/constants.pkl", "x"}}),
                           {"TorchScript", "torch.export.save"}));
  EXPECT_TRUE(
      refuses_path(zip({{"m/data.pkl", "x"}}), {"torch.save checkpoint", "torch.export.save"}));
  EXPECT_TRUE(
      refuses_path(zip({{"m/archive_format", "pt2"}, {"m/data/aotinductor/model/a.so", "x"}}),
                   {"AOTInductor", "torch.export.save"}));
  EXPECT_TRUE(refuses_path(zip({{"serialized_exported_program.json", "{}"}}),
                           {"2.7 or earlier", "export it again"}));
  EXPECT_TRUE(refuses_path(zip({{"notes.txt", "x"}}), {"no exported program"}));
  EXPECT_TRUE(
      refuses_path(SCONCE_PROGRAMS "/answers.safetensors", {"safetensors file", "no graph"}));
  EXPECT_TRUE(refuses_path(folder.write("page", "<html>"), {"HTML"}));
  EXPECT_TRUE(refuses_path(folder.write("empty", ""), {"empty"}));
  EXPECT_TRUE(refuses_path(folder.write("old", "\x80\x02pickle"), {"pickle", "torch.export.save"}));
}

TEST(BadProgram, ThatIsCutOffAnywhereSaysSo) {
  const TempFolder folder;
  std::ifstream file(program_path("cache"), std::ios::binary);
  const std::string whole{std::istreambuf_iterator<char>(file), {}};
  for (size_t length = 1; length < whole.size() - 2; length += 97) {
    EXPECT_TRUE(
        refuses_path(folder.write("cut", whole.substr(0, length)), {"cut off", "fetch it again"}))
        << length;
  }
}

TEST(BadProgram, OfAnotherVersionSaysWhichWayToGo) {
  EXPECT_REFUSED("cache", p.model["schema_version"]["major"] = 9, "9.17", "upgrade Sconce");
  EXPECT_REFUSED("cache", p.model["schema_version"]["minor"] = 8, "8.8", "PyTorch 2.9 or later");
  EXPECT_REFUSED("cache", p.members["archive_version"] = "1", "upgrade Sconce");
  EXPECT_REFUSED("cache", p.members["data/weights/model.pt"] = "x", "PyTorch 2.8");
  EXPECT_REFUSED("cache", p.members["byteorder"] = "big", "big-endian");
  EditedProgram later("cache");
  later.model["schema_version"]["minor"] = 99;
  later.model["added"] = later.nodes()[0]["added"] = 1;
  EXPECT_EQ(later.load().inputs().size(), 1);
}

TEST(BadProgram, ListsAllThatIsMissingAtOnce) {
  EditedProgram edited("encoder");
  edited.node("aten.sin.default")["target"] = "torch.ops.mine.wave.default";
  edited.node("aten.layer_norm.default")["target"] = "torch.ops.aten.layer_norm.odd";
  edited.node("aten.rsub.Scalar")["target"] = "torch.ops.higher_order.scan";
  EXPECT_TRUE(refuses_path(edited.save(), {"lacks 3", "mine::wave", "aten::layer_norm.odd",
                                           "higher_order::scan", "run_decompositions"}));
  const at::ProgramSummary summary = at::Program::inspect(edited.save());
  EXPECT_EQ(summary.missing_operators.size(), 3);
  EXPECT_EQ(summary.operators.at("aten::linear"), 2);
}

TEST(BadProgram, CannotOpenOtherFiles) {
  EXPECT_REFUSED("encoder",
                 p.node("aten.sin.default")["target"] = "torch.ops.aten.from_file.default",
                 "may not open other files");
  EXPECT_REFUSED("encoder",
                 p.node("aten.sin.default")["target"] = "torch.ops.image.write_file.default",
                 "may not open other files");
}

#define META(p) p.weights["config"]["mix.weight"]["tensor_meta"]

TEST(BadProgram, HasItsWeightsChecked) {
  EXPECT_REFUSED("encoder", META(p)["storage_offset"]["as_int"] = 1, "'mix.weight'",
                 "does not lie inside its 3072 bytes");
  EXPECT_REFUSED("encoder", META(p)["storage_offset"]["as_int"] = -1, "does not lie inside");
  EXPECT_REFUSED("encoder", META(p)["strides"][0]["as_int"] = INT64_MAX / 2, "does not lie inside");
  EXPECT_REFUSED("encoder", META(p)["strides"][0]["as_int"] = -16, "damaged");
  EXPECT_REFUSED("encoder", META(p)["strides"].erase(0), "does not lie inside");
  EXPECT_REFUSED("encoder", META(p)["layout"] = 1, "sparse");
  EXPECT_REFUSED("encoder", META(p)["dtype"] = 10, "complex");
  EXPECT_REFUSED("encoder", p.weights["config"]["mix.weight"]["use_pickle"] = true,
                 "nothing is ever unpickled");
  EXPECT_REFUSED("encoder", p.weights["config"]["mix.weight"]["path_name"] = "../../x",
                 "is missing");
  EXPECT_REFUSED("encoder", p.weights["config"].erase("mix.weight"), "'mix.weight' is missing");
  EXPECT_REFUSED("encoder", p.members["data/weights/weight_0"] = "", "holds no data");
}

#define LOOKUP(p) p.node("aten.embedding.default")

TEST(BadProgram, HasItsGraphChecked) {
  EXPECT_REFUSED("encoder", LOOKUP(p)["inputs"][1]["arg"]["as_tensor"]["name"] = "later",
                 "'later' is used before it is defined");
  EXPECT_REFUSED("encoder", LOOKUP(p)["outputs"][0]["as_tensor"]["name"] = "input_ids",
                 "defined twice");
  EXPECT_REFUSED("encoder", LOOKUP(p)["inputs"][1]["arg"] = json::parse(R"({"as_string": "x"})"),
                 "takes Tensor indices");
  EXPECT_REFUSED("encoder", LOOKUP(p)["inputs"].erase(1), "lacks its argument indices");
  EXPECT_REFUSED(
      "encoder",
      LOOKUP(p)["inputs"].push_back(json::parse(R"({"name": "z", "arg": {"as_int": 1}})")),
      "has no argument 'z'");
  EXPECT_REFUSED("encoder", LOOKUP(p)["outputs"].clear(), "has 1 results");
  EXPECT_REFUSED("encoder", LOOKUP(p)["inputs"] = 7, "'7' where a list belongs");
  EXPECT_REFUSED("controls", p.node("higher_order.cond")["inputs"][3]["arg"]["as_tensors"].clear(),
                 "1 inputs where 0 belong");
  EXPECT_REFUSED("cache", p.members["models/model.json"] = "{\"a\":", "JSON is damaged");
  EXPECT_REFUSED("cache", p.members["models/model.json"] = std::string(1'000'000, '['),
                 "nests more than");
  EXPECT_REFUSED("cache", p.model["guards_code"] = {"__import__('os').system('x')"},
                 "the expression");
  EXPECT_REFUSED("cache", p.model["guards_code"] = {"L['other'].size()[0] > 1"},
                 "an input that is not there");
  EXPECT_REFUSED("cache", p.model["guards_code"] = {"L['token'].size()[1] > 1"},
                 "an input that is not there");
}

TEST(BadProgram, ThatNestsTooDeepIsRefused) {
  EditedProgram edited("controls");
  json& region = edited.node("higher_order.cond");
  for (int depth = 0; depth < 40; ++depth) {
    json inner = region;
    region["inputs"][1]["arg"]["as_graph"]["graph"]["nodes"] = json::array({std::move(inner)});
  }
  EXPECT_TRUE(refuses_path(edited.save(), {"nest"}));
}

}  // namespace
}  // namespace sconce_test
