#include <c10/cuda/PinnedAllocator.h>

#include <support/FakeDriver.h>
#include <support/Thrown.h>

namespace sconce_test {
namespace {

using namespace c10::cuda;

c10::DataPtr pin(size_t bytes) { return PinnedAllocator::get()->allocate(bytes); }

TEST(PinnedAllocator, ABlockIsNotReusedWhileACopyMayReadIt) {
  SCONCE_ON_FAKE_DRIVER();
  const CUDAStream stream = getStreamFromPool();
  c10::DataPtr source = pin(1000);
  char* const address = static_cast<char*>(source.get());
  fake_driver::keep_busy(stream);
  EXPECT_TRUE(PinnedAllocator::record_use(address + 999, stream));
  source.clear();
  PinnedAllocator::emptyCache();
  const c10::DataPtr meanwhile = pin(1000);
  EXPECT_NE(meanwhile.get(), address);
  fake_driver::finish(stream);
  EXPECT_EQ(pin(1000).get(), address);
  PinnedAllocator::emptyCache();
  EXPECT_EQ(fake_driver::counts().host_allocations, 1);
  EXPECT_EQ(fake_driver::counts().events, 0);
}

TEST(PinnedAllocator, KnowsItsOwnMemory) {
  SCONCE_ON_FAKE_DRIVER();
  const int pageable = 0;
  const c10::DataPtr pinned = pin(8);
  EXPECT_TRUE(pinned.device().is_cpu());
  EXPECT_TRUE(PinnedAllocator::is_pinned(pinned.get()));
  EXPECT_FALSE(PinnedAllocator::is_pinned(&pageable));
  EXPECT_FALSE(PinnedAllocator::record_use(&pageable, getCurrentCUDAStream()));
}

TEST(PinnedAllocator, SaysWhatItCouldNotGet) {
  SCONCE_ON_FAKE_DRIVER();
  EXPECT_TRUE(mentions(thrown<c10::OutOfMemoryError>([] { pin(size_t{1} << 40); }).what(),
                       {"1.00 TiB of pinned host memory"}));
  EXPECT_THROW(pin(SIZE_MAX), c10::OutOfMemoryError);
  EXPECT_TRUE(pin(8));
}

}  // namespace
}  // namespace sconce_test
