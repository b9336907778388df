#pragma once

// NCCL for ranks that are threads. A call's work is done when its thread next launches a kernel,
// which waits for the peers as it would behind a full queue. As in the real one, work that does not
// match never ends, and an abort ends it with garbage that the peers may receive.

#include <cuda.h>

#include <functional>

namespace sconce_test::fake_nccl {

/// Before NCCL's first use.
void install();

/// Call it before each launch, and after each replay.
void finish_this_threads_work();

/// The others see that this thread's latest rank has exited.
void exit_rank();

/// Runs as this thread begins the work of its next reduction.
void before_next_reduction(std::function<void()> action);

/// How many have been made, and neither destroyed nor aborted.
int live_communicators();

/// Now or, if the stream is being captured, as work of each replay.
void run_in_stream(CUstream stream, std::function<void()> step);

}  // namespace sconce_test::fake_nccl
