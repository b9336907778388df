// Works out from the stamps which launches a hard fault can have come from.

#include <c10/cuda/detail/CUDAFailureHooks.h>
#include <c10/cuda/internal/launch/CapturedGraph.h>
#include <c10/cuda/internal/launch/Lane.h>

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace c10::cuda::inline sconce::detail {
namespace {

constexpr size_t kMaxLinesPerStream = 12;

std::string describe(const LaunchInfo& launch) {
  if (launch.op == nullptr) return fmt::format("{}, {}", launch.kernel, launch.where());
  return fmt::format("{} in {}, {}{}", launch.kernel, launch.op, launch.where(),
                     c10::detail::origin_line(launch.origin));
}

// The launch that stamped last, and the silent ones that the next stamp would have ruled out.
std::vector<LaunchRecord> suspects_on(Lane& lane) {
  const std::vector<LaunchRecord> records = lane.records();
  const uint64_t stamp = lane.stamp();
  const auto stamped = std::ranges::find(records, stamp, &LaunchRecord::id);
  const uint64_t after = stamped != records.end() ? stamped->horizon : stamp;
  const auto next_stamp = std::ranges::find_if(records, [&](const LaunchRecord& record) {
    return record.info.stamps && record.id > after && !lane.has_passed(record.horizon);
  });
  const uint64_t limit = next_stamp != records.end() ? next_stamp->horizon : Lane::kUnsubmitted;

  std::vector<LaunchRecord> suspects;
  std::ranges::copy_if(records, std::back_inserter(suspects), [&](const LaunchRecord& record) {
    if (lane.has_passed(record.horizon)) return false;
    return record.info.stamps ? record.id == stamp : record.id <= limit;
  });
  return suspects;
}

struct GraphSuspects {
  std::vector<const CapturedLaunch*> launches;
  bool under_way = false;  // a replay has begun and not ended
};

void add_branch_suspects(const CapturedGraph& graph, size_t branch, GraphSuspects& suspects) {
  std::vector<const CapturedLaunch*> chain;
  for (const CapturedLaunch& launch : graph.launches()) {
    if (launch.branch == branch && !launch.abandoned) chain.push_back(&launch);
  }
  const uint64_t stamp = __atomic_load_n(graph.branches()[branch].stamp, __ATOMIC_ACQUIRE);
  auto next = chain.begin();
  if (stamp != 0) next = std::ranges::find(chain, &graph.launch(stamp));
  const auto take_silent = [&] {
    for (; next != chain.end() && !(*next)->info.stamps; ++next) suspects.launches.push_back(*next);
  };
  if (stamp != 0 && next != chain.end()) {
    suspects.launches.push_back(*next++);
    take_silent();
    if (next != chain.end()) {
      suspects.under_way = true;
      return;
    }
  }
  // The stamp may be the previous replay's, with this one still ahead of its first.
  next = chain.begin();
  take_silent();
}

// Identical lines, as from a loop, are counted instead of repeated.
class Lines {
 public:
  void add(std::string line) {
    const auto found = std::ranges::find(lines_, line, &Line::text);
    if (found != lines_.end()) {
      ++found->count;
    } else {
      lines_.push_back({std::move(line), 1});
    }
    ++total_;
  }

  std::string str(const Lane& lane) const {
    if (lines_.empty()) return {};
    std::string text =
        fmt::format("cuda:{}, stream {} was running", lane.device(), lane.stream().id());
    if (total_ == 1) return fmt::format("{} {}", text, lines_.front().text);
    text += " one of:";
    for (size_t i = 0; i < std::min(lines_.size(), kMaxLinesPerStream); ++i) {
      text += "\n  " + lines_[i].text;
      if (lines_[i].count > 1) text += fmt::format(" ({} launches)", lines_[i].count);
    }
    if (lines_.size() > kMaxLinesPerStream) {
      text += fmt::format("\n  and {} more", lines_.size() - kMaxLinesPerStream);
    }
    return text;
  }

 private:
  struct Line {
    std::string text;
    size_t count;
  };

  std::vector<Line> lines_;
  size_t total_ = 0;
};

std::string describe_lane(Lane& lane) {
  Lines lines;
  std::set<uint32_t> graphs_seen;
  for (const LaunchRecord& record : suspects_on(lane)) {
    const auto graph = CapturedGraph::find(record.info.graph);
    if (graph == nullptr) {
      const std::string trace = lane.stack_trace(record.id);
      lines.add(describe(record.info) + (trace.empty() ? "" : "\n" + trace));
      continue;
    }
    if (!graphs_seen.insert(graph->number()).second) continue;
    GraphSuspects suspects;
    for (size_t branch = 0; branch < graph->branches().size(); ++branch) {
      add_branch_suspects(*graph, branch, suspects);
    }
    if (suspects.under_way) lines = {};
    for (const CapturedLaunch* launch : suspects.launches) {
      const CallSite site = record.info.launch_site;
      lines.add(launch->has_own_line() ? fmt::format("{}, in a graph replayed at {}",
                                                     describe(launch->info), site.str())
                                       : describe(launch->called_at(site)));
    }
    if (graph->launches().empty()) lines.add(describe(record.info));
    if (suspects.under_way) break;
  }
  return lines.str(lane);
}

}  // namespace

std::string describe_running_launches(int device) {
  std::string text;
  for (Lane* lane : Lane::all()) {
    const std::string part = lane->device() == device ? describe_lane(*lane) : std::string();
    if (!part.empty()) text += part + "\n";
  }
  if (text.empty()) return "No launch that Sconce knows of was running.";
  return text +
         "A kernel launched next by a bare <<<...>>> or another library would not be listed.";
}

}  // namespace c10::cuda::inline sconce::detail
