#pragma once

#include <cstdlib>
#include <string>

namespace sconce_test {

/// NCCL refuses two ranks on one GPU unless it takes them for two machines. This has it do so, and
/// keeps it off the network. Call it before NCCL's first use.
inline void share_the_gpu_over_loopback(int rank) {
  const std::string host = "sconce-rank-" + std::to_string(rank);
  // NOLINTBEGIN(concurrency-mt-unsafe)
  unsetenv("NCCL_COMM_ID");
  for (const auto& [name, value] : {std::pair{"NCCL_HOSTID", host.c_str()},
                                    {"NCCL_SOCKET_IFNAME", "=lo"},
                                    {"NCCL_SOCKET_FAMILY", "AF_INET"},
                                    {"NCCL_NET", "Socket"},
                                    {"NCCL_NET_PLUGIN", "none"},
                                    {"NCCL_IB_DISABLE", "1"},
                                    {"NCCL_RAS_ENABLE", "0"},
                                    {"NCCL_DEBUG", "WARN"}}) {
    setenv(name, value, 1);
  }
  // NOLINTEND(concurrency-mt-unsafe)
}

}  // namespace sconce_test
