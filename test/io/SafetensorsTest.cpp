#include <fcntl.h>
#include <support/TempFolder.h>
#include <sys/resource.h>

#include <algorithm>
#include <csignal>

#include "Checkpoints.h"

namespace sconce_test {
namespace {

namespace fs = std::filesystem;
using namespace at::io;

class Safetensors : public testing::Test {
 protected:
  TempFolder folder_;
  std::string path_ = folder_ / "model.safetensors";
  std::string index_ = path_ + ".index.json";
};

/// Makes files as unwritable past `bytes` as on a full disk.
class FileSizeLimit {
 public:
  FileSizeLimit(rlim_t bytes, sighandler_t on_excess) : handler_(std::signal(SIGXFSZ, on_excess)) {
    getrlimit(RLIMIT_FSIZE, &old_);
    const rlimit limit{bytes, old_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &limit);
  }
  ~FileSizeLimit() {
    setrlimit(RLIMIT_FSIZE, &old_);
    std::signal(SIGXFSZ, handler_);
  }

 private:
  rlimit old_{};
  sighandler_t handler_;
};

TEST_F(Safetensors, RoundTripsEveryDtypeAndLayout) {
  const TensorMap tensors = assorted_tensors();
  const Metadata metadata{{"format", "pt"}, {"ü\"", "\\\t"}};
  save_safetensors(path_, tensors, metadata);
  expect_same(load_safetensors(path_), tensors);
  expect_same(load_safetensors(folder_.path()), tensors);
  EXPECT_EQ(load_safetensors_metadata(path_), metadata);
  const at::Tensor meta = load_safetensors(path_, at::kMeta).at("transposed");
  EXPECT_TRUE(meta.is_meta() && meta.sizes() == at::IntArrayRef({5, 3}));

  save_safetensors(path_, {});
  EXPECT_TRUE(load_safetensors(path_).empty());
}

TEST_F(Safetensors, ReadsUnpaddedUnalignedUnorderedEntries) {
  folder_.write(
      "model.safetensors",
      safetensors_bytes(R"({"i":{"dtype":"I16","shape":[],"data_offsets":[3,5],"x":[{}]},)"
                        R"("\u00e9":{"shape":[3],"data_offsets":[0,3],"dtype":"BOOL"}})",
                        std::string("\0\1\7\2\1", 5)));
  const TensorMap tensors = load_safetensors(path_);
  EXPECT_EQ(tensors.at("i").item<int64_t>(), 258);
  EXPECT_EQ(tensors.at("é").sum().item<int64_t>(), 2);
}

TEST_F(Safetensors, ReportsProgressAndCanBeCancelled) {
  const TensorMap tensors = large_tensors();
  save_safetensors(path_, tensors);
  std::vector<int64_t> steps;
  const auto record = [&](int64_t done, int64_t total) { steps.push_back(total - done); };
  expect_same(load_safetensors(path_, at::kCPU, {.progress = record}), tensors);
  ASSERT_GT(steps.size(), 1U);
  EXPECT_TRUE(std::is_sorted(steps.rbegin(), steps.rend()));
  EXPECT_EQ(steps.back(), 0);

  const auto cancel = [](int64_t, int64_t) { throw std::range_error("cancelled"); };
  EXPECT_THROW(load_safetensors(path_, at::kCPU, {.progress = cancel}), std::range_error);
  const auto cut = [&](int64_t, int64_t) { fs::resize_file(path_, 100); };
  EXPECT_TRUE(fails_with([&] { load_safetensors(path_, at::kCPU, {.progress = cut}); },
                         {path_, "while it was being read"}));
}

TEST_F(Safetensors, AFullDiskLeavesTheOldFile) {
  const TensorMap old{{"w", at::randn({4})}};
  save_safetensors(path_, old);
  {
    const FileSizeLimit limit(1000, SIG_IGN);
    EXPECT_TRUE(fails_with([&] { save_safetensors(path_, {{"w", at::ones({999})}}); }, {path_}));
  }
  expect_same(load_safetensors(path_), old);
  EXPECT_EQ(folder_.count_entries(), 1);
}

TEST_F(Safetensors, AKillLeavesTheOldFile) {
  const TensorMap old{{"w", at::randn({4})}};
  save_safetensors(path_, old);
  const auto die_while_saving = [&] {
    const FileSizeLimit limit(1000, [](int) { std::raise(SIGKILL); });
    save_safetensors(path_, {{"w", at::ones({999})}});
  };
  GTEST_FLAG_SET(death_test_style, "fast");  // The child must write to this very folder.
  EXPECT_EXIT(die_while_saving(), testing::KilledBySignal(SIGKILL), "");
  expect_same(load_safetensors(path_), old);
}

TEST_F(Safetensors, AKillLeavesNothingBehind) {
  const int nameless = open(folder_.path().c_str(), O_WRONLY | O_TMPFILE, 0600);
  if (nameless < 0) GTEST_SKIP() << "the file system has no nameless files";
  close(nameless);
  const auto die_in_the_second_shard = [&] {
    const FileSizeLimit limit(1000, [](int) { std::raise(SIGKILL); });
    save_sharded_safetensors(index_, {{"a", at::ones({9})}, {"b", at::ones({999})}}, 80);
  };
  GTEST_FLAG_SET(death_test_style, "fast");
  EXPECT_EXIT(die_in_the_second_shard(), testing::KilledBySignal(SIGKILL), "");
  EXPECT_EQ(folder_.count_entries(), 0);
}

TEST_F(Safetensors, SavingKeepsPermissionsAndSparesALinksTarget) {
  const std::string blob = folder_.write("blob", "shared with others");
  fs::permissions(blob, fs::perms::owner_read | fs::perms::owner_write);
  fs::create_symlink(blob, path_);
  save_safetensors(path_, {});
  EXPECT_EQ(fs::file_size(blob), 18U);
  EXPECT_EQ(fs::status(path_).permissions(), fs::status(blob).permissions());
}

TEST_F(Safetensors, RefusesWhatCannotBeSaved) {
  const auto saving = [&](const TensorMap& tensors) {
    return [this, tensors] { save_safetensors(path_, tensors); };
  };
  EXPECT_TRUE(fails_with(saving({{"w", at::Tensor()}}), {"'w' has no data"}));
  EXPECT_TRUE(fails_with(saving({{"w", at::empty({1}, at::kMeta)}}), {"'w' has no data"}));
  EXPECT_TRUE(fails_with(saving({{"\xFF", at::ones({1})}}), {"UTF-8"}));
  EXPECT_TRUE(fails_with(saving({{"__metadata__", at::ones({1})}}), {"__metadata__"}));
  EXPECT_TRUE(fails_with([&] { save_safetensors(folder_.path(), {}); }, {"not a regular file"}));
  EXPECT_TRUE(fails_with([&] { save_safetensors(folder_ / "no/w", {}); }, {"No such file"}));
  EXPECT_TRUE(fails_with([&] { save_sharded_safetensors(path_, {}, 1); }, {".index.json"}));
  EXPECT_EQ(folder_.count_entries(), 0);
}

TEST_F(Safetensors, ReplacesAShardedCheckpointAsAWhole) {
  const TensorMap old{{"a", at::randn({10})}, {"b", at::randn({10})}, {"c", at::randn({99})}};
  save_sharded_safetensors(index_, old, 80, {{"format", "pt"}});
  EXPECT_TRUE(fs::exists(folder_ / "model-00002-of-00002.safetensors"));
  EXPECT_EQ(load_safetensors_metadata(index_).at("format"), "pt");

  const TensorMap fresh{{"a", at::randn({20})}, {"c", at::randn({999})}};
  {
    const FileSizeLimit limit(1000, SIG_IGN);
    EXPECT_THROW(save_sharded_safetensors(index_, fresh, 80), c10::Error);
  }
  expect_same(load_safetensors(folder_.path()), old);
  EXPECT_EQ(folder_.count_entries(), 3);

  save_sharded_safetensors(index_, fresh, 80);
  expect_same(load_safetensors(index_), fresh);
  EXPECT_EQ(folder_.count_entries(), 3);
}

TEST_F(Safetensors, SavesMoreShardsThanItKeepsOpen) {
  TensorMap tensors;
  for (int i = 0; i < 260; ++i) tensors[std::to_string(i)] = at::full({1}, i);
  save_sharded_safetensors(index_, tensors, 1);
  expect_same(load_safetensors(index_), tensors);
}

TEST_F(Safetensors, LoadsAFolderWhoseIndexNamesItsOneFile) {
  const TensorMap tensors{{"w", at::randn({4})}};
  save_safetensors(path_, tensors);
  save_safetensors(folder_ / "consolidated.safetensors", {});
  for (const char* name : {"model.safetensors", "./model.safetensors"}) {
    folder_.write("model.safetensors.index.json",
                  c10::str(R"({"weight_map":{"w":")", name, "\"}}"));
    expect_same(load_safetensors(folder_.path()), tensors);
  }
}

TEST_F(Safetensors, LoadsAFoldersOnlyCheckpointWhateverItsName) {
  const TensorMap tensors = assorted_tensors();
  for (const char* name :
       {"adapter_model.safetensors", "W.SAFETENSORS", "model-00001-of-00001.safetensors",
        "model-1-of-1.safetensors", "model-00001-of-000001.safetensors",
        "top-3-of-10-runs.safetensors", "unet.safetensors.index.json"}) {
    const TempFolder folder;
    folder.write("config.json", "{}");
    folder.write("._weights.safetensors", "from macOS");
    std::string_view(name).ends_with(".json")
        ? save_sharded_safetensors(folder / name, tensors, 100)
        : save_safetensors(folder / name, tensors);
    expect_same(load_safetensors(folder.path()), tensors);
  }
}

TEST_F(Safetensors, TheIndexChoosesBetweenCopies) {
  const auto filled = [](double value) {
    return TensorMap{
        {"a", at::full({2}, value)}, {"b", at::full({3}, value)}, {"c", at::full({4}, value)}};
  };
  save_safetensors(folder_ / "one", filled(1));
  save_safetensors(folder_ / "two", filled(2));
  const std::string index =
      folder_.write("INDEX.JSON", R"({"weight_map":{"a":"one","b":"two","c":"one"}})");
  TensorMap want = filled(1);
  want["b"].fill_(2);
  std::pair<int64_t, int64_t> last;
  const auto record = [&](int64_t done, int64_t total) { last = {done, total}; };
  expect_same(load_safetensors(index, at::kCPU, {.progress = record}), want);
  EXPECT_EQ(last, (std::pair<int64_t, int64_t>(36, 36)));
}

TEST_F(Safetensors, FollowsTheLinksOfAHuggingFaceCache) {
  const TensorMap tensors = assorted_tensors();
  save_sharded_safetensors(index_, tensors, 100);
  const TempFolder cache;
  fs::create_directories(cache / "blobs");
  fs::create_directories(cache / "snapshots/main");
  int blob = 0;
  for (const fs::directory_entry& file : fs::directory_iterator(folder_.path())) {
    const std::string name = "blobs/" + std::to_string(blob++);
    fs::copy_file(file, cache / name);
    fs::create_symlink("../../" + name, cache / "snapshots/main" / file.path().filename());
  }
  expect_same(load_safetensors(cache / "snapshots/main"), tensors);
  fs::remove_all(cache / "blobs");
  EXPECT_TRUE(fails_with([&] { load_safetensors(cache / "snapshots/main"); }, {"symbolic link"}));
}

}  // namespace
}  // namespace sconce_test
