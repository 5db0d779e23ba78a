// Stands in for MPI in a build without it.
#include "base/error.h"
#include "parallel/mpi/join_ranks.h"

namespace buna {

std::unique_ptr<Ranks> start_mpi(int launched_ranks) {
  fail(
      "this program was started as {} ranks, but built without MPI; start it once, or install Open "
      "MPI and build it again",
      launched_ranks);
}

}  // namespace buna
