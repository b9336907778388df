#include <c10/core/detail/OpFrame.h>
#include <c10/util/ScopeGuard.h>

#include <launch/ScriptedDevice.h>
#include <malloc.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <latch>
#include <thread>

namespace sconce_test {
namespace {

using c10::Storage;
using c10::cuda::FailureScope;

bool has_tickets(const Storage& storage) {
  return !storage.unsafeGetStorageImpl()->tickets().empty();
}

TEST(Delivery, AReadNamesTheOpTheValueAndTheLine) {
  SCONCE_ON_SCRIPTED_DEVICE(device);
  const int line = __LINE__ + 1;
  const Storage rows = op("embedding", {}, {.bad = 12});
  const Storage product = op("mm", {rows}, kPlain);
  const std::string error = error_of([&] { read(product); });
  EXPECT_TRUE(error.starts_with(
      c10::str("embedding: bad value 12 of 10\n  called at DeliveryTest.cpp:", line, " in ")))
      << error;
  EXPECT_TRUE(
      error.ends_with("TestBody(); cuda:0, stream 0, block (4,0,0), thread (17,0,0)\n  The device "
                      "is still usable."))
      << error;
}

TEST(Delivery, FailedDataThrowsOnEveryReadOnAnyThread) {
  SCONCE_ON_SCRIPTED_DEVICE(device);
  const Storage derived = op("mm", {op("gather", {}, {.bad = 12})}, kPlain);
  on_another_thread([&] { EXPECT_THROW(read(derived), c10::IndexError); });
  EXPECT_THROW(read(derived), c10::IndexError);
  EXPECT_THROW(read(op("add", {derived}, kPlain)), c10::IndexError);
  EXPECT_NO_THROW(synchronize());
}

TEST(Delivery, OnlyAFullOverwriteClearsAFailure) {
  SCONCE_ON_SCRIPTED_DEVICE(device);
  const Storage data = op("gather", {}, {.bad = 12});
  op_into(data, "add_", {data}, kPlain);
  EXPECT_THROW(read(data), c10::IndexError);
  op_into(data, "fill_", {}, kPlain);
  EXPECT_NO_THROW(read(data));
}

TEST(Delivery, CleanTicketsAreDroppedOnceALaterLaunchHasStamped) {
  SCONCE_ON_SCRIPTED_DEVICE(device);
  const Storage rows = op("gather", {}, {});
  device.run();
  EXPECT_TRUE(has_tickets(op("add", {rows}, kPlain))) << "its own stamp only says that it began";
  device.run();
  EXPECT_FALSE(has_tickets(op("add", {rows}, kPlain)));
  EXPECT_FALSE(has_tickets(rows));
}

TEST(Delivery, TheOwnerIsToldOnceOfItsEarliestFailure) {
  SCONCE_ON_SCRIPTED_DEVICE(device);
  launch({.bad = 11});
  const Storage second = op("gather", {}, {.bad = 22});
  EXPECT_TRUE(mentions(error_of(synchronize), {"bad value 11"}));
  EXPECT_NO_THROW(synchronize());
  EXPECT_TRUE(mentions(error_of([&] { read(second); }), {"bad value 22"}));
  launch({.bad = 33});
  EXPECT_TRUE(mentions(error_of(synchronize), {"bad value 33"}));
}

TEST(Delivery, ABareLaunchsFailureThatAnEarlierOneExcusesIsLogged) {
  SCONCE_ON_SCRIPTED_DEVICE(device);
  Warnings warnings;
  launch({.bad = 11});
  launch({.bad = 22});
  EXPECT_TRUE(mentions(error_of(synchronize), {"bad value 11"}));
  ASSERT_EQ(warnings.seen.size(), 1);
  EXPECT_TRUE(mentions(warnings.seen[0], {"bad value 22"}));
}

TEST(Delivery, ACheckDeliversAndThenCostsNothingAgain) {
  SCONCE_ON_SCRIPTED_DEVICE(device);
  launch({.bad = 11});
  launch({.bad = 22});
  EXPECT_NO_THROW(C10_CUDA_CHECK(cudaSuccess));
  device.run(1);
  EXPECT_NO_THROW(C10_CUDA_CHECK_WO_DSA(cudaSuccess));
  EXPECT_THROW(C10_CUDA_CHECK(cudaSuccess), c10::IndexError);
  device.run();
  EXPECT_NO_THROW(C10_CUDA_CHECK(cudaSuccess)) << "launched before the throw, so excused";
  EXPECT_EQ(c10::cuda::detail::owner_flag(), 0U);
}

TEST(Delivery, AReadOfGoodDataThrowsOnlyWhatNoTensorCarries) {
  SCONCE_ON_SCRIPTED_DEVICE(device);
  const Storage bad = op("gather", {}, {.bad = 12});
  const Storage good = op("add", {}, kPlain);
  EXPECT_NO_THROW(read(good));
  EXPECT_THROW(synchronize(), c10::IndexError);
  launch({.bad = 13});
  EXPECT_TRUE(mentions(error_of([&] { read(good); }), {"bad value 13"}));
  EXPECT_NO_THROW(read(good));
}

TEST(Delivery, AReadThrowsAFailureThatMayHaveSpreadThroughARawPointer) {
  SCONCE_ON_SCRIPTED_DEVICE(device);
  const Storage bad = op("gather", {}, {.bad = 12});
  const Storage written_by_user = new_storage();
  bad.data();
  EXPECT_THROW(read(written_by_user), c10::IndexError);
}

TEST(Delivery, NothingIsThrownInsideAnOpOrWhileUnwinding) {
  SCONCE_ON_SCRIPTED_DEVICE(device);
  launch({.bad = 12});
  {
    const c10::detail::OpFrame frame("custom", {});
    EXPECT_NO_THROW(synchronize());
  }
  const auto unwind = [] {
    const auto cleanup = c10::make_scope_exit(synchronize);
    throw std::logic_error("unrelated");
  };
  EXPECT_THROW(unwind(), std::logic_error);
  EXPECT_THROW(synchronize(), c10::IndexError);
}

TEST(Delivery, BystandersSeeNothing) {
  SCONCE_ON_SCRIPTED_DEVICE(device);
  launch({.bad = 12});
  device.run();
  on_another_thread([] {
    EXPECT_NO_THROW(read(op("gather", {}, {})));
    EXPECT_EQ(c10::cuda::detail::owner_flag(), 0U);
  });
  {
    const FailureScope request;
    EXPECT_NO_THROW(synchronize());
  }
  EXPECT_THROW(synchronize(), c10::IndexError);
}

TEST(Delivery, RequestsInterleaveAndMoveBetweenThreads) {
  SCONCE_ON_SCRIPTED_DEVICE(device);
  const FailureScope::Handle good = FailureScope().handle();
  const FailureScope::Handle bad = FailureScope().handle();
  for (int step = 0; step < 3; ++step) {
    for (const FailureScope::Handle& request : {good, bad}) {
      const FailureScope scope(request);
      launch({.bad = request == bad ? 20 + step : 0});
    }
  }
  EXPECT_NO_THROW(synchronize());
  on_another_thread([&] {
    const auto finish = [](const FailureScope::Handle& request) {
      const FailureScope scope(request);
      return error_of(synchronize);
    };
    EXPECT_EQ(finish(good), "");
    EXPECT_TRUE(mentions(finish(bad), {"bad value 20"}));
    EXPECT_EQ(finish(bad), "");
  });
  EXPECT_THROW(FailureScope{FailureScope::Handle()}, c10::ValueError);
}

TEST(Delivery, ScopesMayEndInAnyOrder) {
  SCONCE_ON_SCRIPTED_DEVICE(device);
  auto first = std::make_unique<FailureScope>();
  auto second = std::make_unique<FailureScope>();
  launch({.bad = 12});
  first.reset();
  EXPECT_THROW(synchronize(), c10::IndexError);
  second.reset();
  EXPECT_NO_THROW(synchronize());
}

TEST(Delivery, AFailureNobodyCanBeToldOfIsLoggedOnce) {
  SCONCE_ON_SCRIPTED_DEVICE(device);
  const Warnings warnings;
  {
    const FailureScope ends_after_the_failure;
    launch({.bad = 11});
    device.run();
  }
  ASSERT_EQ(warnings.seen.size(), 1U);
  EXPECT_TRUE(mentions(warnings.seen[0], {"never delivered: scripted: bad value 11"}));
  {
    const FailureScope ends_before_it;
    launch({.bad = 22});
  }
  for (int i = 0; i < 200; ++i) read(op("gather", {}, {}));
  ASSERT_EQ(warnings.seen.size(), 2U);
  EXPECT_TRUE(mentions(warnings.seen[1], {"bad value 22"}));
}

TEST(Delivery, AFailureStillWaitingAtExitIsLogged) {
  const ProcessResult result = run_in_child([] {
    fake_driver::install();
    ScriptedDevice device;
    launch({.bad = 12});
    device.run();
  });
  EXPECT_EQ(result.exit_code, 0);
  EXPECT_TRUE(mentions(result.err, {"never delivered: scripted: bad value 12"}));
}

TEST(Delivery, AFailureKeepsItsLineHoweverManyLaunchesFollow) {
  SCONCE_ON_SCRIPTED_DEVICE(device);
  const int line = __LINE__ + 1;
  launch({.bad = 12});
  for (int i = 0; i < 10000; ++i) {
    launch({.bad = i % 2 * 99});
    device.run();
  }
  const std::string error = error_of(synchronize);
  EXPECT_TRUE(mentions(error, {"bad value 12"}));
  EXPECT_TRUE(mentions(error, {c10::str("launched at DeliveryTest.cpp:", line)}));
  EXPECT_NO_THROW(synchronize());
}

TEST(Delivery, AMillionUpdatesOfOneTensorLeaveMemoryFlat) {
  SCONCE_ON_SCRIPTED_DEVICE(device);
  const Storage total = new_storage();
  const auto update = [&](int times) {
    for (int i = 0; i < times; ++i) {
      op_into(total, "index_add_", {total}, {.bad = i % 1000 == 999 ? 12 : 0});
      if (i % 8 == 0) device.run();
    }
  };
  update(50'000);
  const size_t heap = mallinfo2().uordblks;
  const int64_t slabs = fake_driver::counts().host_allocations;
  update(950'000);
  EXPECT_LE(mallinfo2().uordblks, heap + (64 << 10));
  EXPECT_EQ(fake_driver::counts().host_allocations, slabs);
  EXPECT_THROW(read(total), c10::IndexError);
}

TEST(Delivery, ThreadsThatRunOutTogetherAddOneSlab) {
  SCONCE_ON_SCRIPTED_DEVICE(device);
  using c10::cuda::driver;
  std::atomic<int> slabs = 0;
  const c10::cuda::ReplacedEntry slow(driver().cuMemHostAlloc, [&](auto... arguments) {
    ++slabs;
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    return driver().cuMemHostAlloc.call_library(arguments...);
  });
  // Their slots fill the first slab, and half of another.
  std::array<std::thread, 48> threads;
  std::latch launched(threads.size());
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      launch({});
      launched.arrive_and_wait();
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(slabs, 1);
}

TEST(Delivery, KernelsThatNeverStampStillGiveBackTheirSlots) {
  SCONCE_ON_SCRIPTED_DEVICE(device);
  const int64_t slabs = fake_driver::counts().host_allocations;
  for (int i = 0; i < 20000; ++i) {
    launch({.kind = Kind::Silent});
    device.run();
  }
  EXPECT_EQ(fake_driver::counts().host_allocations, slabs);
}

TEST(Delivery, ThreadsThatComeAndGoReuseTheirPredecessorsSlots) {
  SCONCE_ON_SCRIPTED_DEVICE(device);
  const int64_t slabs = fake_driver::counts().host_allocations;
  for (int i = 0; i < 300; ++i) on_another_thread([] { read(op("gather", {}, {})); });
  EXPECT_EQ(fake_driver::counts().host_allocations, slabs);
}

TEST(Delivery, RacingRequestsEachGetTheirOwnOutcome) {
  SCONCE_ON_SCRIPTED_DEVICE(device);
  const Storage shared_input = op("gather", {}, {});
  std::atomic<bool> done = false;
  std::thread background([&] {
    while (!done) {
      device.run(3);
      std::this_thread::yield();
    }
  });
  std::thread observer([&] {
    for (int i = 0; i < 20; ++i)
      c10::cuda::CUDAKernelLaunchRegistry::get_singleton_ref().snapshot();
  });
  const auto serve = [&](int worker) {
    c10::cuda::OptionalCUDAStreamGuard stream;
    if (worker % 2 == 1) stream.reset_stream(c10::cuda::getStreamFromPool());
    for (int request = 1; request <= 1000; ++request) {
      const FailureScope scope;
      const int bad = request % 7 == 0 ? worker * 10000 + request : 0;
      const Storage rows = op("gather", {shared_input}, {.bad = bad});
      const Storage out = op("scatter", {rows, shared_input}, {.bad = -bad});
      const std::string error = error_of([&] { request % 2 == 0 ? read(out) : synchronize(); });
      ASSERT_EQ(error.substr(0, error.find(" of")),
                bad != 0 ? c10::str("gather: bad value ", bad) : "");
      ASSERT_EQ(error_of(synchronize), "");
    }
  };
  std::vector<std::thread> workers(6);
  for (int worker = 0; worker < 6; ++worker) workers[worker] = std::thread(serve, worker);
  for (std::thread& worker : workers) worker.join();
  observer.join();
  done = true;
  background.join();
  EXPECT_FALSE(c10::cuda::CUDAKernelLaunchRegistry::get_singleton_ref().has_failed());
}

TEST(Delivery, AForkedChildInheritsNoFailure) {
  SCONCE_ON_SCRIPTED_DEVICE(device);
  launch({.bad = 12});
  device.run();
  const pid_t child = fork();
  if (child == 0) _exit(static_cast<int>(c10::cuda::detail::owner_flag()));
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_THROW(synchronize(), c10::IndexError);
}

}  // namespace
}  // namespace sconce_test
