// The rule for a program's state, on the scripted device.

#include <c10/core/internal/failure/FailureChain.h>

#include <launch/ScriptedDevice.h>

namespace sconce_test {
namespace {

using c10::detail::FailureChain;

TEST(FailureChain, WithholdsEveryLaterWriteToItsStateAndFailsNobodyElse) {
  SCONCE_ON_SCRIPTED_DEVICE(device);
  const View state = view(new_storage(), 0, 1);
  const View other = view(new_storage(), 0, 1);
  const View good = view(new_storage(), 0, 1);
  const c10::StorageImpl* const guarded = state->storage().unsafeGetStorageImpl();
  std::optional<FailureChain> chain(std::in_place, guarded);
  const auto before = copy_into(state, {good});
  lookup(12);
  const auto after = copy_into(state, {good});
  const auto unguarded = copy_into(other, {good});
  const View result = derived_from(good);
  chain->end_in(*result);
  chain.reset();

  on_another_thread([&] { EXPECT_NO_THROW(read(state)); });
  EXPECT_TRUE(*before);
  EXPECT_FALSE(*after);
  EXPECT_TRUE(*unguarded);
  EXPECT_THROW(read(result), c10::IndexError);
  EXPECT_NO_THROW(read(state));
}

TEST(FailureChain, StartsFromAnInputThatIsOlderThanItsState) {
  SCONCE_ON_SCRIPTED_DEVICE(device);
  for (const int bad : {0, 12}) {
    const View input = lookup(bad);
    const View state = view(new_storage(), 0, 1);
    const c10::StorageImpl* const guarded = state->storage().unsafeGetStorageImpl();
    FailureChain chain(guarded);
    chain.start_from(*input);
    const auto landed = copy_into(state, {view(new_storage(), 0, 1)});
    EXPECT_EQ(error_of(synchronize).empty(), bad == 0);
    EXPECT_EQ(*landed, bad == 0);
    EXPECT_NO_THROW(read(state));
  }
}

}  // namespace
}  // namespace sconce_test
