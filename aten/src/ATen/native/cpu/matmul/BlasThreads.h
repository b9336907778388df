#pragma once

// What it takes to call OpenBLAS from many threads.

#include <c10/macros/Macros.h>

namespace at::inline sconce::native::cpu {

/// While one exists, a pthread build of OpenBLAS stays on its caller's thread. Sconce spreads
/// products over OpenMP's threads itself, and a second pool would spin against them.
class SerialBlas {
 public:
  SerialBlas();
  ~SerialBlas();
  SerialBlas(const SerialBlas&) = delete;
  SerialBlas& operator=(const SerialBlas&) = delete;
};

/// Lets this thread call OpenBLAS, and keeps an OpenMP build of it on this thread.
///
/// OpenBLAS gives each call in progress a buffer from a table. It retries for ever if it cannot map
/// one, and corrupts its heap if the table is full. So there are only as many seats as buffers that
/// are mapped already. A caller adds one or waits for one, or else gets an OutOfMemoryError.
class BlasSeat {
 public:
  BlasSeat();
  ~BlasSeat();
  BlasSeat(const BlasSeat&) = delete;
  BlasSeat& operator=(const BlasSeat&) = delete;

 private:
  int openmp_threads_ = 1;
};

}  // namespace at::inline sconce::native::cpu
