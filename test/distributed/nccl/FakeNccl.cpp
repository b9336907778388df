#include <distributed/nccl/FakeNccl.h>

#include <ATen/ATen.h>
#include <ATen/cuda/NCCL.h>
#include <c10/cuda/CUDAStream.h>

#include <condition_variable>
#include <cstring>
#include <deque>
#include <list>
#include <map>

namespace sconce_test::fake_nccl {
namespace {

using c10::cuda::driver;

struct World {
  int size = 0, joined = 0;
  bool has_lost_a_rank = false;
  // By sender, receiver and whether they are of a send.
  std::map<std::tuple<int, int, bool>, std::deque<std::string>> messages;
};

struct Member {
  World* world;
  int rank;
  bool has_ended = false;
};

struct Network {
  std::mutex mutex;
  std::condition_variable changed;
  std::deque<World> worlds;
  std::list<Member> members;
  std::list<std::function<void()>> captured;
};

Network& network() {
  static auto* const all = new Network;
  return *all;
}

thread_local Member* latest_member;
thread_local std::function<void()> before_reduction;
// In a group the sends must not wait for the receives.
thread_local std::vector<std::function<void()>> sends, other_work;

Member& member_of(ncclComm_t handle) { return *reinterpret_cast<Member*>(handle); }

void change(const std::function<void()>& edit) {
  const std::scoped_lock lock(network().mutex);
  edit();
  network().changed.notify_all();
}

std::string download(const void* from, size_t bytes, CUstream stream) {
  std::string data(bytes, '\0');
  driver().cuMemcpyDtoHAsync(data.data(), c10::cuda::device_address(from), bytes, stream);
  driver().cuStreamSynchronize(stream);
  return data;
}

void upload(void* to, const std::string& data, CUstream stream) {
  driver().cuMemcpyHtoDAsync(c10::cuda::device_address(to), data.data(), data.size(), stream);
  driver().cuStreamSynchronize(stream);
}

void post(Member& member, int to, bool is_send, std::string data) {
  change([&] { member.world->messages[{member.rank, to, is_send}].push_back(std::move(data)); });
}

std::string take(Member& member, int from, bool is_send, size_t bytes) {
  std::unique_lock lock(network().mutex);
  auto& queue = member.world->messages[{from, member.rank, is_send}];
  const auto has_come = [&] { return !queue.empty() && queue.front().size() == bytes; };
  network().changed.wait(lock, [&] { return member.has_ended || has_come(); });
  std::string data(bytes, 'g');
  if (has_come()) {
    data = queue.front();
    queue.pop_front();
  }
  return data;
}

// Every rank's part, one after another.
std::string gather(Member& member, const std::string& own) {
  for (int to = 0; to < member.world->size; ++to) post(member, to, false, own);
  std::string all;
  for (int from = 0; from < member.world->size; ++from)
    all += take(member, from, false, own.size());
  return all;
}

ncclResult_t queue(std::vector<std::function<void()>>& kind, CUstream stream,
                   std::function<void()> work) {
  if (c10::cuda::getCurrentCUDAStream().is_capturing()) {
    run_in_stream(stream, std::move(work));
  } else {
    kind.push_back(std::move(work));
  }
  return ncclInProgress;
}

template <bool kScatters>
ncclResult_t reduce(const void* from, void* to, size_t count, ncclDataType_t type, ncclRedOp_t op,
                    ncclComm_t handle, cudaStream_t stream) {
  const at::ScalarType dtype = std::map<ncclDataType_t, at::ScalarType>{
      {ncclUint8, at::kByte},
      {ncclInt64, at::kLong},
      {ncclFloat16, at::kHalf},
      {ncclFloat32, at::kFloat}}.at(type);
  return queue(other_work, stream, [=, &member = member_of(handle)] {
    const int64_t ranks = member.world->size;
    const size_t bytes = count * at::elementSize(dtype);
    std::string own = download(from, bytes * (kScatters ? ranks : 1), stream);
    if (const auto action = std::exchange(before_reduction, nullptr)) {
      action();
      std::ranges::fill(own, 'g');
    }
    std::string all = gather(member, own);
    const at::Tensor terms =
        at::from_blob(all.data(), {ranks, std::ssize(own)}, at::kByte).view(dtype);
    const at::Tensor result = op == ncclSum    ? terms.sum(0)
                              : op == ncclAvg  ? terms.mean(0)
                              : op == ncclProd ? terms.prod(0)
                              : op == ncclMin  ? terms.amin(0)
                                               : terms.amax(0);
    const at::Tensor stored = result.to(dtype);
    upload(to,
           {static_cast<const char*>(stored.data_ptr()) + (kScatters ? member.rank * bytes : 0),
            bytes},
           stream);
  });
}

ncclResult_t all_gather(const void* from, void* to, size_t bytes, ncclDataType_t /*bytes*/,
                        ncclComm_t handle, cudaStream_t stream) {
  return queue(other_work, stream, [=] {
    upload(to, gather(member_of(handle), download(from, bytes, stream)), stream);
  });
}

ncclResult_t broadcast(const void* from, void* to, size_t bytes, ncclDataType_t /*bytes*/, int root,
                       ncclComm_t handle, cudaStream_t stream) {
  return queue(other_work, stream, [=] {
    upload(to, gather(member_of(handle), download(from, bytes, stream)).substr(root * bytes, bytes),
           stream);
  });
}

ncclResult_t send(const void* from, size_t bytes, ncclDataType_t /*bytes*/, int peer,
                  ncclComm_t handle, cudaStream_t stream) {
  return queue(sends, stream,
               [=] { post(member_of(handle), peer, true, download(from, bytes, stream)); });
}

ncclResult_t receive(void* to, size_t bytes, ncclDataType_t /*bytes*/, int peer, ncclComm_t handle,
                     cudaStream_t stream) {
  return queue(other_work, stream,
               [=] { upload(to, take(member_of(handle), peer, true, bytes), stream); });
}

ncclResult_t unique_id(ncclUniqueId* id) {
  change([&] {
    World* const world = &network().worlds.emplace_back();
    std::memcpy(id->internal, static_cast<const void*>(&world), sizeof(void*));
  });
  return ncclSuccess;
}

ncclResult_t join(ncclComm_t* handle, int size, ncclUniqueId id, int rank, ncclConfig_t* config) {
  if (config->blocking != 0) return ncclInvalidUsage;
  change([&] {
    latest_member = &network().members.emplace_back(Member{nullptr, rank});
    std::memcpy(static_cast<void*>(&latest_member->world), id.internal, sizeof(void*));
    latest_member->world->size = size;
    ++latest_member->world->joined;
  });
  *handle = reinterpret_cast<ncclComm_t>(latest_member);
  return ncclInProgress;
}

ncclResult_t state_of(ncclComm_t handle, ncclResult_t* state) {
  const std::scoped_lock lock(network().mutex);
  if (member_of(handle).has_ended) std::abort();
  const World& world = *member_of(handle).world;
  *state = world.has_lost_a_rank       ? ncclRemoteError
           : world.joined < world.size ? ncclInProgress
                                       : ncclSuccess;
  return ncclSuccess;
}

ncclResult_t end(ncclComm_t handle) {
  change([&] { member_of(handle).has_ended = true; });
  return ncclSuccess;
}

void* find_function(const char* name) {
  const auto any = [](auto* function) { return reinterpret_cast<void*>(function); };
  const auto succeed = [] { return ncclSuccess; };
  return std::map<std::string, void*>{
      {"ncclGetLastError", any(+[](ncclComm_t) { return ""; })},
      {"ncclGetUniqueId", any(unique_id)},
      {"ncclCommInitRankConfig", any(join)},
      {"ncclCommGetAsyncError", any(state_of)},
      {"ncclCommFinalize", any(+[](ncclComm_t) { return ncclInProgress; })},
      {"ncclCommDestroy", any(end)},
      {"ncclCommAbort", any(end)},
      {"ncclAllGather", any(all_gather)},
      {"ncclAllReduce", any(reduce<false>)},
      {"ncclReduceScatter", any(reduce<true>)},
      {"ncclBroadcast", any(broadcast)},
      {"ncclSend", any(send)},
      {"ncclRecv", any(receive)},
      {"ncclGroupStart", any(+succeed)},
      {"ncclGroupEnd", any(+succeed)}}[name];
}

}  // namespace

void install() { at::cuda::NCCL::library.substitute(find_function); }

void finish_this_threads_work() {
  for (auto* const kind : {&sends, &other_work}) {
    for (const auto& work : std::exchange(*kind, {})) work();
  }
}

void exit_rank() {
  change([] { latest_member->world->has_lost_a_rank = true; });
}

void before_next_reduction(std::function<void()> action) { before_reduction = std::move(action); }

int live_communicators() {
  const std::scoped_lock lock(network().mutex);
  return static_cast<int>(std::ranges::count(network().members, false, &Member::has_ended));
}

void run_in_stream(CUstream stream, std::function<void()> step) {
  if (!c10::cuda::getCurrentCUDAStream().is_capturing()) return step();
  std::function<void()>* kept = nullptr;
  change([&] { kept = &network().captured.emplace_back(std::move(step)); });
  driver().cuLaunchHostFunc(
      stream, [](void* data) { other_work.push_back(*static_cast<std::function<void()>*>(data)); },
      kept);
}

}  // namespace sconce_test::fake_nccl
