#pragma once

#include <memory>

#include "parallel/ranks.h"

namespace buna {

// For a program's main(), before it selects a device; the libraries take the Ranks as an argument.
// MPI is started only if mpirun or srun began several processes. Then each rank on a machine is
// given a GPU of its own, and all but the leader log only their errors.
//
// Destroying the result waits for the other ranks; but during an exception, it ends them all once
// this process has reported the error.
std::unique_ptr<Ranks> join_ranks();

// The part of that which a build without MPI lacks.
std::unique_ptr<Ranks> start_mpi(int launched_ranks);

}  // namespace buna
