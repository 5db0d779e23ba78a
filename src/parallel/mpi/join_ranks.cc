#include "parallel/mpi/join_ranks.h"

#include <cstdlib>

#include "io/fields.h"

namespace buna {

std::unique_ptr<Ranks> join_ranks() {
  // Of Open MPI's mpirun, MPICH's, and srun. An mpirun inside a Slurm step has the last word.
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    const char* value = std::getenv(name);
    if (!value) continue;
    const int launched = parse_number<int>(value).value_or(1);
    if (launched > 1) return start_mpi(launched);
    break;
  }
  return std::make_unique<Ranks>();
}

}  // namespace buna
