// How failures meet memory that requests share, on the scripted device.

#include <c10/cuda/CUDAEvent.h>
#include <c10/cuda/CUDAGraph.h>

#include <launch/ScriptedDevice.h>
#include <malloc.h>

namespace sconce_test {
namespace {

using c10::IndexError;
using c10::Storage;
using c10::cuda::FailureScope;

void as_another_request(const std::function<void()>& body) {
  const FailureScope scope;
  body();
}

TEST(SharedMemory, AWithheldWriteFailsItsOwnerAndReadsOfItsRegionUntilTheOwnerIsTold) {
  SCONCE_ON_SCRIPTED_DEVICE(device);
  const Storage cache = new_storage(8);
  const auto landed = copy_into(view(cache, 0, 4, 2), {lookup(12)});
  View computed_meanwhile;
  as_another_request([&] {
    copy_into(view(cache, 1, 4, 2), {lookup(0)});
    EXPECT_NO_THROW(read(view(cache, 1, 4, 2)));
    EXPECT_NO_THROW(read(derived_from(view(cache, 0, 8), /*by_index=*/true)));
    computed_meanwhile = derived_from(view(cache, 2, 1));
    EXPECT_THROW(read(cache), IndexError);
  });
  EXPECT_FALSE(*landed);
  EXPECT_THROW(read(view(cache, 1, 1)), IndexError) << "the owner, wherever it reads";
  EXPECT_NO_THROW(read(cache));
  as_another_request([&] { EXPECT_NO_THROW(read(cache)); });
  EXPECT_THROW(read(computed_meanwhile), IndexError);
}

TEST(SharedMemory, TheEndOfAScopeReleasesItsWrites) {
  SCONCE_ON_SCRIPTED_DEVICE(device);
  const Storage cache = new_storage(2);
  as_another_request([&] { copy_into(view(cache, 0, 1), {lookup(12)}); });
  EXPECT_NO_THROW(read(cache));
}

TEST(SharedMemory, AnyOfManyPendingOperandsWithholdsAWrite) {
  SCONCE_ON_SCRIPTED_DEVICE(device);
  const Storage cache = new_storage(2);
  for (const int bad : {-1, 0, 31, 32, 62, 63, 99, -1}) {
    Storage sum = new_storage();
    for (int i = 0; i < 100; ++i)
      sum = op("add", {sum, op("gather", {}, {.bad = i == bad})}, kPlain);
    const auto landed = copy_into(view(cache, 0, 1), {view(sum, 0, 1)});
    EXPECT_EQ(error_of([&] { read(cache); }).empty(), bad < 0);
    EXPECT_EQ(*landed, bad < 0) << bad;
  }
}

TEST(SharedMemory, AWriteOfDataWhoseFailureWasToldAlreadyIsNotLostSilently) {
  SCONCE_ON_SCRIPTED_DEVICE(device);
  const Storage cache = new_storage(2);
  const View failed = lookup(12);
  EXPECT_THROW(read(failed), IndexError);
  const auto write_and_wait = [&] {
    const auto landed = copy_into(view(cache, 0, 1), {failed});
    EXPECT_THROW(synchronize(), IndexError);
    EXPECT_FALSE(*landed);
    EXPECT_NO_THROW(read(cache));
  };
  write_and_wait();
  on_another_thread(write_and_wait);
}

TEST(SharedMemory, AFailedTensorRecoversPieceByPiece) {
  SCONCE_ON_SCRIPTED_DEVICE(device);
  const Storage input = new_storage(1000);
  copy_into(view(input, 0, 1000), {lookup(12)});
  EXPECT_THROW(read(input), IndexError);
  copy_into(view(input, 0, 500, 2), {lookup(13)});
  EXPECT_THROW(synchronize(), IndexError);
  EXPECT_THROW(read(view(input, 0, 1)), IndexError) << "that write was withheld";
  copy_into(view(input, 0, 500, 2), {lookup(0)});
  EXPECT_NO_THROW(read(view(input, 0, 500, 2)));
  EXPECT_THROW(read(view(input, 0, 2)), IndexError);
  copy_into(view(input, 1, 500, 2), {});
  EXPECT_NO_THROW(read(input));
}

TEST(SharedMemory, AWithheldWriteOverPendingGoodDataLeavesItGood) {
  SCONCE_ON_SCRIPTED_DEVICE(device);
  const Storage cache = new_storage(2);
  copy_into(view(cache, 0, 2), {lookup(0)});
  copy_into(view(cache, 0, 1), {lookup(12)});
  EXPECT_THROW(synchronize(), IndexError);
  EXPECT_NO_THROW(read(cache));
}

TEST(SharedMemory, ABufferMadeSinceTheFailureStaysFailed) {
  SCONCE_ON_SCRIPTED_DEVICE(device);
  const View failed = lookup(12);
  const Storage buffer = new_storage(2);
  copy_into(view(buffer, 0, 1), {failed});
  for (int i = 0; i < 2; ++i) EXPECT_THROW(read(buffer), IndexError);
}

TEST(ForeignWork, ASecondFailureStaysOnWhatWasAllocatedSince) {
  SCONCE_ON_SCRIPTED_DEVICE(device);
  const Storage bound = new_storage();
  bound.data();
  const View first = lookup(11);
  const View second = lookup(22);
  const Storage early = new_storage();
  const Storage late = new_storage();
  early.data();
  second->storage().data();
  late.data();
  const Storage never_exposed = new_storage();
  EXPECT_TRUE(mentions(error_of([&] { read(first); }), {"bad value 11"}));
  EXPECT_TRUE(mentions(error_of([&] { read(early); }), {"bad value 22"}));
  EXPECT_TRUE(mentions(error_of([&] { read(late); }), {"bad value 22"}));
  EXPECT_NO_THROW(read(bound));
  EXPECT_NO_THROW(read(never_exposed));
}

TEST(ForeignWork, AnExcusedKernelsOutputFails) {
  SCONCE_ON_SCRIPTED_DEVICE(device);
  const Warnings warnings;
  const View first = lookup(11);
  const Storage out = new_storage();
  out.data();
  launch({.bad = 22});
  EXPECT_TRUE(mentions(error_of([&] { read(first); }), {"bad value 11"}));
  EXPECT_TRUE(mentions(error_of([&] { read(out); }), {"bad value 22"}));
}

TEST(ForeignWork, AnOperatorsOlderOutputsFailUntilTheOwnerIsTold) {
  SCONCE_ON_SCRIPTED_DEVICE(device);
  const View cache = view(new_storage(), 0, 1);
  const View kept = view(new_storage(), 0, 1);
  const View weights = view(new_storage(), 0, 1);
  run_op({"custom", {.written = 1, .foreign = true}, {cache, weights}, {.bad = 12}, kept});
  as_another_request([&] {
    EXPECT_NO_THROW(read(weights));
    EXPECT_THROW(read(derived_from(cache, /*by_index=*/true)), IndexError);
    EXPECT_THROW(read(kept), IndexError);
  });
  EXPECT_THROW(synchronize(), IndexError);
  EXPECT_NO_THROW(read(cache));
  EXPECT_NO_THROW(read(kept));
}

TEST(ForeignWork, NoPointerIsGivenToDataKnownToHaveFailed) {
  SCONCE_ON_SCRIPTED_DEVICE(device);
  const View failed = lookup(12);
  device.run();
  EXPECT_THROW(c10::detail::expose(*failed), IndexError);
  EXPECT_THROW(failed->storage().data(), IndexError);
}

TEST(ForeignWork, DataForAnotherLibraryIsWaitedFor) {
  SCONCE_ON_SCRIPTED_DEVICE(device);
  const View failed = lookup(12);
  EXPECT_THROW(c10::detail::wait_and_throw_if_failed(*failed), IndexError);
}

TEST(ForeignWork, AQueryThatSaysDoneThrowsForAHeldPointer) {
  SCONCE_ON_SCRIPTED_DEVICE(device);
  const Storage held = new_storage();
  held.data();
  c10::cuda::CUDAEvent event;
  for (const bool by_event : {false, true}) {
    copy_into(view(held, 0, 1), {lookup(12)});
    event.record();
    device.run();
    const auto query = [&] {
      return by_event ? event.query() : c10::cuda::getCurrentCUDAStream().query();
    };
    EXPECT_THROW(query(), IndexError);
    EXPECT_TRUE(query());
  }
}

TEST(EndedThread, ItsFailureGoesToTheNextDeviceSynchronizeOutsideAnyScope) {
  SCONCE_ON_SCRIPTED_DEVICE(device);
  const Storage cache = new_storage(2);
  on_another_thread([] { lookup(11); });
  on_another_thread([&] { copy_into(view(cache, 0, 1), {lookup(22)}); });
  for (int i = 0; i < 5; ++i) {
    on_another_thread([] {
      for (int j = 0; j < 100; ++j) read(lookup(0));
    });
  }
  as_another_request([] { EXPECT_NO_THROW(c10::cuda::device_synchronize()); });
  EXPECT_NO_THROW(synchronize());
  EXPECT_TRUE(mentions(error_of(c10::cuda::device_synchronize), {"bad value 11"}));
  EXPECT_TRUE(mentions(error_of(c10::cuda::device_synchronize), {"bad value 22"}));
  EXPECT_NO_THROW(c10::cuda::device_synchronize());
  EXPECT_NO_THROW(read(cache));
}

TEST(Slots, ResultsThatAreKeptHoldNone) {
  SCONCE_ON_SCRIPTED_DEVICE(device);
  const int64_t slabs = fake_driver::counts().host_allocations;
  std::vector<View> kept;
  for (int i = 0; i < 20'000; ++i) {
    kept.push_back(lookup(0));
    device.run();
  }
  EXPECT_EQ(fake_driver::counts().host_allocations, slabs);
  const View failed = lookup(12);
  EXPECT_NO_THROW(read(kept[7]));
  EXPECT_THROW(read(failed), IndexError);
  for (const View& result : kept) ASSERT_NO_THROW(c10::detail::throw_if_failed(*result));
}

TEST(Slots, ManyUpdatesOfACacheLeaveMemoryFlat) {
  SCONCE_ON_SCRIPTED_DEVICE(device);
  const Storage cache = new_storage(1000);
  const auto update = [&](int times) {
    for (int i = 0; i < times; ++i) {
      copy_into(view(cache, i % 1000, 1), {lookup(i % 97 == 0 ? 12 : 0)});
      if (i % 8 == 0) device.run();
    }
  };
  update(50'000);
  const size_t heap = mallinfo2().uordblks;
  update(100'000);
  EXPECT_LE(mallinfo2().uordblks, heap + (64 << 10));
  EXPECT_THROW(read(cache), IndexError);
  EXPECT_NO_THROW(read(cache));
}

TEST(Slots, ThreadsShareACacheAndEachGetsItsOwnOutcome) {
  SCONCE_ON_SCRIPTED_DEVICE(device);
  const Storage cache = new_storage(4);
  const auto serve = [&](int worker) {
    const View slot = view(cache, worker, 1);
    for (int request = 1; request <= 500; ++request) {
      const int bad = request % 7 == 0 ? worker * 1000 + request : 0;
      const auto landed = copy_into(slot, {lookup(bad), lookup(0)});
      if (request % 3 == 0) device.run(2);
      const std::string error = error_of([&] { read(derived_from(slot)); });
      ASSERT_EQ(error.substr(0, error.find(" of")),
                bad ? c10::str("embedding: bad value ", bad) : "");
      ASSERT_EQ(*landed, bad == 0);
    }
  };
  std::vector<std::jthread> workers(4);
  for (int worker = 0; worker < 4; ++worker) workers[worker] = std::jthread(serve, worker);
}

}  // namespace
}  // namespace sconce_test
