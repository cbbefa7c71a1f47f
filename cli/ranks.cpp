#include <sraudit/cli/ranks.hpp>

#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>
#include <charconv>
#include <cstring>
#include <filesystem>
#include <sraudit/oracle/input_error.hpp>

namespace sraudit::cli {
namespace {

constexpr std::string_view apart = "set SRAUDIT_MPI=off if each is meant to run a command of its own";

/// The one beside the command, or else its bare name, to be looked for on the PATH.
std::string relay_program() {
  std::error_code error;
  const auto beside = std::filesystem::read_symlink("/proc/self/exe", error).replace_filename("sraudit-mpi");
  return std::filesystem::exists(beside, error) ? beside : beside.filename();
}

}  // namespace

int launched_ranks() {
  if (const char* choice = std::getenv("SRAUDIT_MPI"); choice != nullptr && std::string_view(choice) == "off") return 1;
  // Open MPI; MPICH, Intel MPI and Slurm's PMI; MVAPICH; srun. SLURM_NTASKS will not do: a batch script has it too.
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "MV2_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    const char* value = std::getenv(name);
    int count = 0;
    if (value != nullptr) std::from_chars(value, value + std::strlen(value), count);
    if (count > 0) return count;
  }
  return 1;
}

void require_one_rank(std::string_view command) {
  if (launched_ranks() == 1) return;
  throw InputError(fmt::format("'{}' was started on {} ranks, but only 'audit' shares its work: run it on one, or {}",
                               command, launched_ranks(), apart));
}

Ranks::Ranks() : Ranks(Channel::socket_pair()) {}

Ranks::Ranks(std::array<int, 2> ends) : channel_(ends[0]) {
  std::string program = relay_program();
  const std::array<char*, 2> words{program.data(), nullptr};
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
  const int error = posix_spawnp(&relay_, program.c_str(), &actions, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  if (error != 0) {
    throw InputError(
        fmt::format("{} ranks were started, but this sraudit has no MPI ({}: {}): build it with MPI installed, or {}",
                    count_, program, std::strerror(error), apart));
  }
  const auto hello = channel_.wait();
  if (!hello || hello->bytes != std::to_string(count_)) {
    leave();
    throw InputError(fmt::format(
        "MPI does not join the {} ranks that were started: use the mpirun of the MPI that {} was built with, or srun "
        "--mpi=pmix, or {}",
        count_, program, apart));
  }
  own_ = hello->peer;
}

Ranks::~Ranks() { leave(); }

void Ranks::leave() {
  channel_.send({farewell});
  while (channel_.wait()) {
  }
  waitpid(relay_, nullptr, 0);
}

}  // namespace sraudit::cli
