// Part of every program, and of no library; openblas.h says why.
#include <sched.h>

// Null in a program that multiplies no matrices.
extern "C" [[gnu::weak]] void openblas_set_num_threads(int threads);

namespace buna {
namespace {

cpu_set_t allowed_cores;

void keep_to_one_core() {
  if (sched_getaffinity(0, sizeof(allowed_cores), &allowed_cores) != 0) return;
  cpu_set_t one = {};
  CPU_SET(sched_getcpu(), &one);
  sched_setaffinity(0, sizeof(one), &one);
}

// The loader calls this before the libraries' constructors, and the program's own after them.
[[gnu::section(".preinit_array"), gnu::used]] void (*before_libraries)() = keep_to_one_core;

[[gnu::constructor]] void take_back_cores() {
  sched_setaffinity(0, sizeof(allowed_cores), &allowed_cores);
  // A build of OpenBLAS on OpenMP counts its threads later.
  if (openblas_set_num_threads) openblas_set_num_threads(1);
}

}  // namespace
}  // namespace buna
