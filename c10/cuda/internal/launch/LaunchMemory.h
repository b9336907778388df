#pragma once

// The little memory that kernels and the registry share. It is never given back to the driver, so
// a late store from a kernel always lands somewhere valid.

#include <c10/cuda/detail/LaunchContext.h>

#include <cstddef>
#include <string>

namespace c10::cuda::inline sconce::detail {

inline constexpr size_t kMappedCellBytes = sizeof(AssertionRecord);

// Zeroed host memory that every device can write. It shares a cache line with no other cell.
void* take_mapped_cell();
// Null where that would take a driver call.
void* try_take_mapped_cell() noexcept;
void give_back_mapped_cell(void* cell) noexcept;

// The same for more than a cell, and not zeroed. `bytes` is a power of two.
void* take_mapped_block(size_t bytes);
void give_back_mapped_block(void* block, size_t bytes) noexcept;

// A claim word and a halt word in device memory. They hold zero, or what their last user left.
Word* take_device_words(int device);
void give_back_device_words(int device, Word* words) noexcept;

// Waits for no stream. Empty if the device cannot be read any more.
std::string fetch_device_text(int device, const char* address, size_t size);

// A forked child does not inherit mapped memory, and must not touch any cell.
extern bool mapped_memory_lost;

}  // namespace c10::cuda::inline sconce::detail
