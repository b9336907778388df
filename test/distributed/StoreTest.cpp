#include <torch/csrc/distributed/c10d/FileStore.hpp>
#include <torch/csrc/distributed/c10d/HashStore.hpp>
#include <torch/csrc/distributed/c10d/PrefixStore.hpp>

#include <fcntl.h>
#include <support/ChildProcess.h>
#include <support/TempFolder.h>
#include <support/Thrown.h>
#include <support/Throws.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <thread>

namespace sconce_test {
namespace {

using namespace std::chrono_literals;
using c10::make_intrusive;
using c10d::FileStore;
using StorePointer = c10::intrusive_ptr<c10d::Store>;

void check_two_handles(const StorePointer& one, const StorePointer& other) {
  const std::string odd("a\0\n/", 4);
  one->set(odd, odd);
  one->set("empty", "");
  EXPECT_EQ(other->get_to_str(odd), odd);
  EXPECT_TRUE(other->check({odd, "empty"}));
  EXPECT_EQ(other->getNumKeys(), 2);
  EXPECT_TRUE(other->deleteKey(odd));
  EXPECT_FALSE(one->deleteKey(odd));
  EXPECT_EQ(one->compareSet("lead", "x", "one"), "x");
  EXPECT_EQ(one->compareSet("lead", "", "one"), "one");
  EXPECT_EQ(other->compareSet("lead", "", "other"), "one");
  EXPECT_EQ(other->compareSet("lead", "one", "other"), "other");
  EXPECT_THROW(one->add("lead", 1), c10::DistStoreError);
  one->multiSet({"a", "b"}, {{1}, {2}});
  other->append("a", {3});
  EXPECT_EQ(one->multiGet({"a", "b"}), (std::vector<std::vector<uint8_t>>{{1, 3}, {2}}));

  const auto count = [](const StorePointer& store) {
    for (int i = 0; i < 200; ++i) store->add("count", 1);
  };
  const std::jthread late([&] {
    count(other);
    other->set("done", "yes");
  });
  count(one);
  EXPECT_EQ(one->get_to_str("done"), "yes");
  EXPECT_EQ(one->get_to_str("count"), "400");
  one->setTimeout(20ms);
  EXPECT_TRUE(
      mentions(thrown<c10::DistStoreError>([&] { one->get("never"); }).what(), {"20 ms", "never"}));
}

TEST(Stores, InMemoryAreSeenByTheirClones) {
  const StorePointer store = make_intrusive<c10d::HashStore>();
  check_two_handles(store, store->clone());
}

TEST(Stores, WithAPrefixKeepToIt) {
  const StorePointer whole = make_intrusive<c10d::HashStore>();
  const StorePointer part = make_intrusive<c10d::PrefixStore>("part", whole);
  check_two_handles(part, part->clone());
  EXPECT_TRUE(whole->check({"part/count"}));
  EXPECT_FALSE(whole->check({"count"}));
}

TEST(Stores, InAFileAreRemovedByTheLastWorker) {
  const TempFolder folder;
  const std::string path = folder / "store";
  check_two_handles(make_intrusive<FileStore>(path, 3), make_intrusive<FileStore>(path, 3));
  EXPECT_EQ(FileStore(path, 3).get_to_str("count"), "400");
  EXPECT_FALSE(std::filesystem::exists(path));
}

TEST(Stores, OutliveAWriterThatDiedInMidEntry) {
  const TempFolder folder;
  const std::string path = folder / "store";
  FileStore first(path, -1);
  first.set("kept", "1");
  FileStore(path, -1).set("torn", std::string(100, 'x'));
  std::filesystem::resize_file(path, std::filesystem::file_size(path) - 50);
  first.set("later", "2");
  FileStore second(path, -1);
  EXPECT_EQ(second.getNumKeys(), 2);
  EXPECT_EQ(second.get_to_str("later"), "2");
}

TEST(Stores, InAFileStayWhileAWorkerHasThemOpen) {
  const TempFolder folder;
  const std::string path = folder / "store";
  FileStore lasting(path, 2);
  for (int restart = 1; restart <= 3; ++restart)
    EXPECT_EQ(FileStore(path, 2).add("lives", 1), restart);
  std::filesystem::remove(path);
  EXPECT_ERROR(c10::DistStoreError, lasting.set("lost", "1"), "cannot open", path);
}

TEST(Stores, InAFileKeepToItWhenTheWorkingFolderChanges) {
  SCONCE_IN_CHILD_PROCESS();
  const TempFolder first, second;
  std::ofstream(second / "store") << "notes";
  std::filesystem::current_path(first / ".");
  {
    const FileStore store("store", 1);
    std::filesystem::current_path(second / ".");
  }
  EXPECT_FALSE(std::filesystem::exists(first / "store"));
  EXPECT_TRUE(std::filesystem::exists(second / "store"));
}

TEST(Stores, InAFileStaySmallAndExactAcrossForks) {
  SCONCE_IN_CHILD_PROCESS();
  const TempFolder folder;
  FileStore store(folder / "store", 1);
  const std::string key(1000, 'k');
  for (int child = 0; child < 3; ++child) {
    if (fork() != 0) continue;
    for (int i = 0; i < 1000; ++i) store.add(key, 1);
    _exit(0);
  }
  for (int child = 0; child < 3; ++child) ASSERT_GT(wait(nullptr), 0);
  EXPECT_EQ(store.get_to_str(key), "3000");
  EXPECT_LT(std::filesystem::file_size(folder / "store"), 1'100'000);
}

TEST(Stores, InAFileNameDamageAndEraseNothing) {
  const TempFolder folder;
  const std::string path = folder / "store";
  FileStore(path, -1).multiSet({"first", "second"}, {{1}, {2}});
  const auto size = static_cast<int>(std::filesystem::file_size(path));
  for (int byte = 0; byte < size; ++byte) {
    const auto flip = [&] {
      std::fstream file(path);
      const int old = file.seekg(byte).get();
      file.seekp(byte).put(static_cast<char>(old ^ 64));
    };
    flip();
    EXPECT_THROW(FileStore(path, -1), c10::DistStoreError) << byte;
    flip();
  }
  EXPECT_EQ(FileStore(path, -1).getNumKeys(), 2);
}

TEST(Stores, InAFileWaitForItsLockNoLongerThanAsked) {
  const TempFolder folder;
  FileStore store(folder / "store", 1);
  const int holder = open((folder / "store").c_str(), O_RDWR);
  struct flock whole{};
  whole.l_type = F_WRLCK;
  ASSERT_EQ(fcntl(holder, F_OFD_SETLK, &whole), 0);
  EXPECT_ERROR(c10::DistStoreError, store.wait({"key"}, 20ms), "20 ms to lock");
  close(holder);
}

TEST(Stores, LeaveAnotherKindOfFileAlone) {
  const TempFolder folder;
  const std::string path = folder / "notes";
  std::ofstream(path) << "notes";
  EXPECT_TRUE(mentions(thrown<c10::DistStoreError>([&] { FileStore(path, 1).getPath(); }).what(),
                       {"not a file of"}));
  EXPECT_EQ(std::filesystem::file_size(path), 5);
  EXPECT_TRUE(
      mentions(thrown<c10::DistStoreError>([&] { FileStore(path + "/x", 1).getPath(); }).what(),
               {"cannot open", "Not a directory"}));
}

}  // namespace
}  // namespace sconce_test
