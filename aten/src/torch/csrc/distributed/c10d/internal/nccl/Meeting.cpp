#include <torch/csrc/distributed/c10d/internal/nccl/Meeting.h>

#include <torch/csrc/distributed/c10d/internal/KeyTable.h>

#include <fmt/ranges.h>

#include <cstdlib>
#include <thread>

namespace c10d::detail::inline sconce {
namespace {

using namespace std::chrono_literals;

constexpr auto kLongestAnswer = 2s;

// Unlike std::async's, this future may be dropped while its work goes on.
template <class Work>
std::future<std::string> in_background(Work work) {
  std::packaged_task<std::string()> task([work = std::move(work)]() -> std::string {
    try {
      return work();
    } catch (const std::exception&) {
      return {};
    }
  });
  std::future<std::string> result = task.get_future();
  std::thread(std::move(task)).detach();
  return result;
}

// Empty if it throws or takes too long.
template <class Question>
std::string answer_to(Question question) {
  std::future<std::string> answer = in_background(std::move(question));
  return answer.wait_for(kLongestAnswer) == std::future_status::ready ? answer.get() : "";
}

}  // namespace

Meeting::Meeting(c10::intrusive_ptr<Store> store, const std::string& group_name, int rank, int size)
    : store_(std::move(store)),
      family_(c10::str("nccl/", group_name, '/', size)),
      rank_(rank),
      size_(size) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): NCCL reads it so too
  TORCH_CHECK_VALUE(store_ || size == 1 || std::getenv("NCCL_COMM_ID") != nullptr,
                    "with no store, NCCL_COMM_ID must give the host and port of rank 0");
  if (store_) take_next_number();
}

void Meeting::take_next_number() {
  prefix_ = c10::str(family_, '/', store_->add(c10::str(family_, "/groups of/", rank_), 1));
}

void Meeting::give_up() const noexcept try {
  if (store_) set_in_background(given_up_key(), "").wait_for(kLongestAnswer);
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the first error is on its way
}

bool Meeting::was_given_up() const {
  if (!store_) return false;
  return !answer_to([*this] { return store_->check({given_up_key()}) ? "yes" : ""; }).empty();
}

ncclUniqueId Meeting::unique_id(std::chrono::milliseconds timeout,
                                const std::function<void()>& check) {
  const bool makes_it = rank_ == 0 || !store_;
  const bool may_begin = poll_until(timeout, [&] {
    check();
    while (store_ && store_->check({given_up_key()})) take_next_number();
    return makes_it || store_->check({prefix_ + "/id"});
  });
  TORCH_CHECK_WITH(DistBackendError, may_begin, "rank 0 did not come to the store within ",
                   timeout.count(), " ms");
  ncclUniqueId id{};
  const std::string key = prefix_ + "/id";
  if (makes_it) {
    C10D_NCCL_CHECK(at::cuda::nccl().ncclGetUniqueId(&id));
    if (store_) store_->set(key, std::string(id.internal, sizeof id.internal));
    return id;
  }
  const std::vector<uint8_t> bytes = store_->get(key);
  TORCH_CHECK_WITH(DistStoreError, bytes.size() == sizeof id.internal, "the key '", key,
                   "' holds no id of NCCL's");
  std::ranges::copy(bytes, id.internal);
  return id;
}

std::future<std::string> Meeting::set_in_background(std::string key, std::string value) const {
  if (!store_) return {};
  return in_background([store = store_, key = std::move(key), value = std::move(value)] {
    store->set(key, value);
    return std::string();
  });
}

void Meeting::announce(const Place& place) const {
  set_in_background(key_of(rank_), place.description());
}

void Meeting::tell_of_mismatch(const std::string& account) const {
  set_in_background(prefix_ + "/mismatch", account);
}

std::string Meeting::absent_from(const Place& place) const {
  std::vector<std::string> absent;
  for (int rank = 0; rank < size_; ++rank) {
    if (rank == rank_ || (place.peer >= 0 && rank != place.peer)) continue;
    const std::string seen = store_->check({key_of(rank)}) ? store_->get_to_str(key_of(rank)) : "";
    if (seen.substr(0, seen.find(" (")) != place.name)
      absent.push_back(
          c10::str("rank ", rank, seen.empty() ? "" : " [last seen waiting in " + seen + ']'));
  }
  return absent.empty() ? "" : fmt::format("; {} did not arrive", fmt::join(absent, ", "));
}

std::string Meeting::call_the_roll(const Place& place) const {
  if (!store_) return {};
  return answer_to([*this, place] {
    store_->set(key_of(rank_), place.description());
    // The others may have only just begun to wait.
    std::string absent;
    poll_until(500ms, [&] { return (absent = absent_from(place)).empty(); });
    const std::string mismatch = prefix_ + "/mismatch";
    return store_->check({mismatch}) ? "; " + store_->get_to_str(mismatch) : absent;
  });
}

}  // namespace c10d::detail::inline sconce
