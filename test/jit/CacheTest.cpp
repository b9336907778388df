#include <ATen/cuda/jit/BlobStore.h>
#include <ATen/cuda/jit/OnceCache.h>

#include <gtest/gtest.h>
#include <support/TempFolder.h>
#include <sys/resource.h>

#include <atomic>
#include <csignal>
#include <latch>
#include <thread>

namespace {

namespace fs = std::filesystem;
using namespace at::cuda::jit;
using sconce_test::TempFolder;

constexpr uint64_t kRoomy = 1 << 20;

TEST(BlobEntry, EveryCutAndEveryFlippedByteIsNoticed) {
  const std::string file = encode_entry("key", std::string("va\0lue", 6));
  EXPECT_EQ(decode_entry(file, "key"), std::string_view("va\0lue", 6));
  EXPECT_FALSE(decode_entry(file, "kez"));
  EXPECT_FALSE(decode_entry(file, "ke"));
  EXPECT_FALSE(decode_entry(file + '\0', "key"));
  for (size_t i = 0; i < file.size(); ++i) {
    EXPECT_FALSE(decode_entry(file.substr(0, i), "key")) << i;
    std::string flipped = file;
    flipped[i] ^= 0x10;
    EXPECT_FALSE(decode_entry(flipped, "key")) << i;
  }
}

TEST(BlobStore, IsPrivateToItsUser) {
  const TempFolder folder;
  BlobStore store(folder / "a/b", kRoomy);
  EXPECT_TRUE(store.writable());
  EXPECT_FALSE(store.load("../key"));
  store.store("../key", "value");
  EXPECT_EQ(store.load("../key"), "value");

  const fs::path entry = *fs::directory_iterator(store.directory());
  EXPECT_EQ(fs::status(store.directory()).permissions(), fs::perms::owner_all);
  EXPECT_EQ(fs::status(entry).permissions(), fs::perms::owner_read | fs::perms::owner_write);
  fs::permissions(entry, fs::perms::others_write, fs::perm_options::add);
  EXPECT_FALSE(store.load("../key"));
}

TEST(BlobStore, SharesOnlyWhatItUsesFromThenOn) {
  const TempFolder folder;
  BlobStore store(folder / "a", kRoomy);
  store.store("private", "value");
  store.store("loaded", "value");
  store.share();
  EXPECT_TRUE(store.load("loaded"));
  store.store("stored", "value");
  const auto others_may = [](const fs::path& path, fs::perms what) {
    return (fs::status(path).permissions() & what) == what;
  };
  EXPECT_TRUE(others_may(store.directory(), fs::perms::others_read | fs::perms::others_exec));
  int shared = 0;
  for (const fs::path& entry : fs::directory_iterator(store.directory()))
    shared += others_may(entry, fs::perms::others_read) ? 1 : 0;
  EXPECT_EQ(shared, 2);
  EXPECT_TRUE(store.load("stored"));
  EXPECT_THROW(BlobStore("/proc/version/cache", kRoomy).share(), c10::Error);
}

TEST(BlobStore, DropsWhatWasUsedLeastRecently) {
  const TempFolder folder;
  BlobStore store(folder.path(), 10'000);
  const std::string value(1000, 'x');
  store.store("favourite", value);
  for (int i = 0; i < 40; ++i) {
    for (const fs::path& file : fs::directory_iterator(folder.path())) {
      fs::last_write_time(file, fs::last_write_time(file) - std::chrono::seconds(10));
    }
    ASSERT_TRUE(store.load("favourite"));
    store.store(std::to_string(i), value);
    ASSERT_LE(store.usage().bytes, 10'000);
  }
  EXPECT_TRUE(store.load("39"));
  EXPECT_FALSE(store.load("0"));

  store.store("too large", std::string(20'000, 'x'));
  EXPECT_FALSE(store.load("too large"));
  EXPECT_TRUE(store.load("favourite"));
}

TEST(BlobStore, ClearsOnlyItsOwnFiles) {
  const TempFolder folder;
  BlobStore store(folder.path(), kRoomy);
  store.store("a", "1");
  store.store("b", "2");
  for (const char* name : {"notes.txt", "sconce-", "sconce-0123456789abcdef.txt"}) {
    folder.write(name, "mine");
  }
  EXPECT_EQ(store.usage().entries, 2);
  store.clear();
  EXPECT_EQ(store.usage().bytes, 0);
  EXPECT_EQ(folder.count_entries(), 3);
}

TEST(BlobStore, AFolderThatCannotBeWrittenIsJustEmpty) {
  const TempFolder folder;
  folder.write("file", "in the way");
  for (const std::string& path : {folder / "file/cache", std::string()}) {
    BlobStore store(path, kRoomy);
    store.store("key", "value");
    EXPECT_FALSE(store.writable());
    EXPECT_FALSE(store.load("key"));
    EXPECT_EQ(store.usage().entries, 0);
  }
}

TEST(BlobStore, AWriteThatRunsOutOfRoomLeavesTheOldEntry) {
  const TempFolder folder;
  BlobStore store(folder.path(), kRoomy);
  store.store("key", "old");

  rlimit usual{};
  ASSERT_EQ(getrlimit(RLIMIT_FSIZE, &usual), 0);
  const rlimit tight{100, usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &tight), 0);
  store.store("key", std::string(1000, 'x'));
  setrlimit(RLIMIT_FSIZE, &usual);
  static_cast<void>(std::signal(SIGXFSZ, handler));

  EXPECT_EQ(store.load("key"), "old");
  EXPECT_EQ(folder.count_entries(), 1);
}

std::shared_ptr<const int> one() { return std::make_shared<int>(1); }

TEST(OnceCache, MakesAValueOnceAndHoldsUpNoOtherKey) {
  OnceCache<int, 8> cache;
  std::atomic<int> attempts = 0;
  std::latch started(1);
  std::latch may_finish(1);
  std::vector<std::jthread> threads(8);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      const auto value = cache.get("slow", [&] {
        if (++attempts == 1) started.count_down();
        may_finish.wait();
        return std::make_shared<int>(7);
      });
      EXPECT_EQ(*value, 7);
    });
  }
  started.wait();
  EXPECT_EQ(*cache.get("quick", one), 1);
  may_finish.count_down();
  threads.clear();
  EXPECT_EQ(attempts, 1);
}

TEST(OnceCache, KeepsNoFailure) {
  OnceCache<int, 8> cache;
  const auto fail = []() -> std::shared_ptr<const int> { throw std::runtime_error("no"); };
  EXPECT_THROW(cache.get("key", fail), std::runtime_error);
  EXPECT_EQ(*cache.get("key", one), 1);
}

TEST(OnceCache, ReleasesTheLeastRecentlyUsed) {
  OnceCache<int, 2> cache;
  const std::weak_ptr<const int> a = cache.get("a", one);
  const std::weak_ptr<const int> b = cache.get("b", one);
  cache.get("a", one);
  cache.get("c", one);
  EXPECT_FALSE(a.expired());
  EXPECT_TRUE(b.expired());
}

}  // namespace
