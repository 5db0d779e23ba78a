#include "parallel/mpi/join_ranks.h"

#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <string>
#include <vector>

#include "io/fields.h"

namespace buna {
namespace {

bool is_known_to_have_no_terminal(int process) {
  std::string status;
  std::getline(std::ifstream("/proc/" + std::to_string(process) + "/stat"), status);
  std::vector<std::string_view> fields;  // after the name: state, parent, group, session, terminal
  split_fields(std::string_view(status).substr(status.rfind(')') + 1), &fields);
  return fields.size() > 4 && fields[4] == "0";
}

// The shell of `srun --pty` has the variables of all its step's tasks, but starts a program once.
// The tasks of a further srun inherit SLURM_PTY_PORT from it, and not the terminal.
bool started_from_slurm_terminal() {
  if (!std::getenv("SLURM_PTY_PORT")) return false;
  const char* text = std::getenv("SLURM_TASK_PID");
  const int task = parse_number<int>(text ? text : "").value_or(0);
  return task != getpid() && !is_known_to_have_no_terminal(task);
}

int launched_ranks() {
  // Of Open MPI's mpirun, MPICH's, and srun. An mpirun inside a Slurm step has the last word.
  const bool by_mpirun = std::getenv("OMPI_COMM_WORLD_SIZE") || std::getenv("MPI_LOCALNRANKS");
  if (!by_mpirun && started_from_slurm_terminal()) return 1;
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    if (const char* value = std::getenv(name)) return parse_number<int>(value).value_or(1);
  }
  return 1;
}

}  // namespace

std::unique_ptr<Ranks> join_ranks() {
  const int launched = launched_ranks();
  return launched > 1 ? start_mpi(launched) : std::make_unique<Ranks>();
}

}  // namespace buna
