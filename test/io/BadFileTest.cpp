#include <support/TempFolder.h>
#include <sys/stat.h>

#include "Checkpoints.h"

namespace sconce_test {
namespace {

using namespace std::string_literals;

class BadFile : public testing::Test {
 protected:
  static testing::AssertionResult path_fails(const std::string& path, const std::string& phrase) {
    return fails_with([&] { at::io::load_safetensors(path); }, {path, phrase});
  }
  testing::AssertionResult file_fails(const std::string& bytes, const std::string& phrase) {
    return path_fails(folder_.write("bad.safetensors", bytes), phrase);
  }
  testing::AssertionResult entry_fails(const std::string& fields, const std::string& phrase) {
    return file_fails(safetensors_bytes(R"({"w":{)" + fields + "}}", "1234"), phrase);
  }
  testing::AssertionResult index_fails(const std::string& json, const std::string& phrase) {
    return path_fails(folder_.write("index.json", json), phrase);
  }

  TempFolder folder_;
};

TEST_F(BadFile, SaysWhatItIsInstead) {
  EXPECT_TRUE(file_fails("version https://git-lfs.github.com/spec/v1\noid sha256:0\n", "Git LFS"));
  EXPECT_TRUE(file_fails("\n<!DOCTYPE html><title>401</title>", "HTML"));
  EXPECT_TRUE(file_fails("PK\x03\x04\0\0\x08\x08\0\0"s, "zip"));
  EXPECT_TRUE(file_fails("\x80\x02\x8a\x0al\xfc\x9c\x46\xf9", "pickle"));
  EXPECT_TRUE(file_fails("GGUF\x03\0\0\0"s, "GGUF"));
  EXPECT_TRUE(file_fails(R"({"error": "not found"})", "it is JSON"));
  EXPECT_TRUE(file_fails("\x1F\x8B\x08\x08\1\2\3\4", "gzip"));
  EXPECT_TRUE(file_fails("Entry not found", "plain text, perhaps a server's error: 'Entry not"));
  EXPECT_TRUE(index_fails("<html>Sign in</html>", "HTML"));
  EXPECT_TRUE(index_fails("version https://git-lfs.github.com/spec/v1\n", "Git LFS"));
}

TEST_F(BadFile, IsNoFileAtAll) {
  EXPECT_TRUE(path_fails(folder_ / "absent", "No such file"));
  EXPECT_TRUE(path_fails(folder_.path(), "holds neither"));
  ASSERT_EQ(mkfifo((folder_ / "pipe").c_str(), 0600), 0);
  EXPECT_TRUE(path_fails(folder_ / "pipe", "not a regular file"));
}

TEST_F(BadFile, IsAFolderWithoutOneWholeCheckpoint) {
  folder_.write("model-00001-of-00002.safetensors", "");
  EXPECT_TRUE(path_fails(folder_.path(), "shard model-00001-of-00002.safetensors but no index"));
  folder_.write("a.safetensors", "");
  EXPECT_TRUE(path_fails(folder_.path(), "holds a.safetensors and model-00001"));
  folder_.write("model.safetensors", "");
  folder_.write("model.safetensors.index.json", R"({"weight_map":{"a":"a.safetensors"}})");
  EXPECT_TRUE(path_fails(folder_.path(), "model.safetensors and model.safetensors.index.json"));
}

TEST_F(BadFile, IsCutOffAnywhere) {
  // The header takes 60 bytes, so the file starts with '<' and must not pass for HTML.
  std::string json = R"({"w":{"dtype":"F32","shape":[1],"data_offsets":[0,4]}})";
  json.resize('<', ' ');
  const std::string whole = safetensors_bytes(json, "1234");
  for (size_t size = 0; size < whole.size(); ++size) {
    EXPECT_TRUE(file_fails(whole.substr(0, size), "cut off")) << size;
  }
  EXPECT_TRUE(file_fails(whole + "56", "2 bytes follow"));
}

TEST_F(BadFile, HasAnUnsoundEntry) {
  const std::string u8 = R"("dtype":"U8",)";
  const std::string offsets = R"(,"data_offsets":[0,4])";
  EXPECT_TRUE(entry_fails(R"("dtype":"F8_E8M0","shape":[4])" + offsets, "dtype 'F8_E8M0'"));
  EXPECT_TRUE(entry_fails(u8 + R"("shape":[5])" + offsets, "'w' of shape [5] takes 5 bytes"));
  EXPECT_TRUE(entry_fails(u8 + R"("shape":[4])", "has no data_offsets"));
  EXPECT_TRUE(entry_fails(u8 + u8 + R"("shape":[4])" + offsets, "dtype twice"));
  EXPECT_TRUE(entry_fails(u8 + R"("shape":[3],"data_offsets":[1,4])", "starts at offset 1"));
  EXPECT_TRUE(entry_fails(u8 + R"("shape":[4],"data_offsets":[4,0])", "[4, 0]"));
  EXPECT_TRUE(entry_fails(u8 + R"("shape":[4],"data_offsets":[4])", "1 data_offsets"));
  EXPECT_TRUE(entry_fails(u8 + R"("shape":[4611686018427387905,4])" + offsets, "overflows"));
  for (const char* shape : {"[-4]", "[4.0]", "[[4]]", "4", "{}", "[9223372036854775808]"}) {
    EXPECT_TRUE(entry_fails(c10::str(u8, R"("shape":)", shape, offsets), "list of integers"));
  }
}

TEST_F(BadFile, HasAnUnsoundHeader) {
  const std::string entry = R"({"dtype":"U8","shape":[1],"data_offsets":[0,1]})";
  const auto header_fails = [&](const std::string& json, const std::string& phrase) {
    return file_fails(safetensors_bytes(json, "1"), phrase);
  };
  EXPECT_TRUE(header_fails(R"({"a":)" + entry + R"(,"a":)" + entry + "}", "'a' appears twice"));
  EXPECT_TRUE(header_fails(R"({"a":)" + entry + R"(,"b":)" + entry + "}", "ends at 1"));
  EXPECT_TRUE(header_fails(R"({"a":)" + entry + "}\0x"s, "is zero"));
  EXPECT_TRUE(header_fails(R"({"a":7})", "not described by an object"));
  EXPECT_TRUE(header_fails(R"({"__metadata__":{"step":7}})", "strings to strings"));
  EXPECT_TRUE(header_fails("{\"\xFF\":{}}", "JSON is damaged"));
  EXPECT_TRUE(header_fails("", "JSON is damaged"));
  EXPECT_TRUE(header_fails("[]", "not an object"));
}

TEST_F(BadFile, IsRefusedBeforeAHugeHeaderIsRead) {
  // The rest of each header is zeros, which would get another message if they were reached.
  const auto huge = [&](uint64_t length, const std::string& start) {
    const std::string path = folder_.write(
        "huge.safetensors", std::string(reinterpret_cast<const char*>(&length), 8) + start);
    std::filesystem::resize_file(path, 8 + length);
    return path;
  };
  EXPECT_TRUE(path_fails(huge(100'000'001, "{"), "limit is 100000000"));
  EXPECT_TRUE(path_fails(huge(100'000'000, R"({"w":{"x":)" + std::string(70'000, '[')), "nests"));
  std::string shape = R"({"w":{"shape":[)";
  while (shape.size() < 70'000) shape += "1,";
  EXPECT_TRUE(path_fails(huge(100'000'000, shape), "more than 64 numbers"));
}

TEST_F(BadFile, IsAnUnsoundIndex) {
  at::io::save_safetensors(folder_ / "one", {{"a", at::ones({1})}});
  at::io::save_safetensors(folder_ / "two", {{"a", at::ones({1})}, {"b", at::ones({1})}});
  EXPECT_TRUE(index_fails(R"({"hidden_size":7})", "no weight_map"));
  EXPECT_TRUE(index_fails(R"({"weight_map":{"a":1}})", "file names"));
  EXPECT_TRUE(index_fails(R"({"weight_map":{"a":"../one"}})", "outside its folder"));
  EXPECT_TRUE(index_fails(R"({"weight_map":{"a":")" + folder_ / "one" + R"("}})", "outside"));
  EXPECT_TRUE(index_fails(R"({"weight_map":{"b":"one"}})", "lists tensor 'b'"));
  EXPECT_TRUE(index_fails(R"({"weight_map":{"c":"one","b":"two"}})", "'a' is in both"));
  EXPECT_TRUE(index_fails(R"({"weight_map":{"a":"one","a":"two"}})", "'a' in two shards"));
  const std::string index = folder_.write("index.json", R"({"weight_map":{"a":"three"}})");
  EXPECT_TRUE(fails_with([&] { at::io::load_safetensors(index); }, {"three", "No such file"}));
}

}  // namespace
}  // namespace sconce_test
