#include <support/Differential.h>
#include <support/TempFolder.h>
#include <support/Throws.h>
#include <sys/stat.h>

namespace sconce_test {
namespace {

TEST(FromFile, WritesReachTheFileOnlyIfItIsShared) {
  const TempFolder folder;
  const std::string path = folder.write("bytes", "\1\2\3");
  const auto read = [&](int64_t count) {
    return values_of(at::from_file(path, false, count, at::kByte));
  };
  at::from_file(path, false, 3, at::kByte).zero_();
  EXPECT_EQ(read(2), (std::vector<double>{1, 2}));
  at::from_file(path, true, 5, at::kByte).add_(1);
  EXPECT_EQ(read(5), (std::vector<double>{2, 3, 4, 1, 1}));
  at::from_file(path, true, 1, at::kByte).zero_();
  EXPECT_EQ(read(5), (std::vector<double>{0, 3, 4, 1, 1}));
  EXPECT_EQ(values_of(at::from_file(folder / "new", true, 2)), (std::vector<double>{0, 0}));
  EXPECT_EQ(at::from_file(path).numel(), 0);
}

TEST(FromFile, NamesWhatCannotBeMapped) {
  const TempFolder folder;
  const std::string path = folder.write("bytes", "\1\2\3");
  EXPECT_ERROR(c10::Error, at::from_file(path, false, 1), "4 bytes", path, "which has 3");
  EXPECT_ERROR(c10::Error, at::from_file(path, false, -1), "[-1]");
  EXPECT_ERROR(c10::Error, at::from_file(path, true, INT64_MAX), "too many");
  EXPECT_ERROR(c10::Error, at::from_file(path, false, 1, at::kMeta), "on the CPU");
  EXPECT_ERROR(c10::Error, at::from_file(folder / "absent", false, 1), "absent", "No such file");
  ASSERT_EQ(::mkfifo((folder / "pipe").c_str(), 0600), 0);
  EXPECT_ERROR(c10::Error, at::from_file(folder / "pipe", false, 1), "not a regular file");
}

}  // namespace
}  // namespace sconce_test
