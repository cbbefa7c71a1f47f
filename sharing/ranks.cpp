#include <sraudit/sharing/ranks.hpp>

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>
#include <charconv>
#include <cstring>
#include <filesystem>
#include <sraudit/oracle/input_error.hpp>

namespace sraudit {
namespace {

constexpr std::string_view apart = "set SRAUDIT_MPI=off if each is meant to run a command of its own";

/// The one beside the command, or else its bare name, to be looked for on the PATH.
std::string relay_program() {
  std::error_code error;
  const auto beside = std::filesystem::read_symlink("/proc/self/exe", error).replace_filename("sraudit-mpi");
  return std::filesystem::exists(beside, error) ? beside : beside.filename();
}

bool is_set(const char* variable) { return std::getenv(variable) != nullptr; }

/// 0 if it holds none.
int number_in(const char* variable) {
  const char* value = std::getenv(variable);
  int number = 0;
  if (value != nullptr) std::from_chars(value, value + std::strlen(value), number);
  return number;
}

bool has_terminal() {
  const int terminal = open("/dev/tty", O_RDONLY | O_CLOEXEC);
  return terminal >= 0 && close(terminal) == 0;
}

/// Whether this command was typed in the shell of `srun --pty` or salloc, whose other tasks are idle. A step that is
/// started from there inherits the variable, but its tasks have no terminal, and are given a way to join.
bool is_in_slurm_shell() {
  if (!is_set("SLURM_PTY_PORT") || number_in("SLURM_TASK_PID") == getpid()) return false;
  return has_terminal() || !(is_set("PMIX_RANK") || is_set("PMI_SIZE"));
}

}  // namespace

int launched_ranks() {
  if (const char* choice = std::getenv("SRAUDIT_MPI"); choice != nullptr && std::string_view(choice) == "off") return 1;
  const bool in_shell = is_in_slurm_shell();
  // Open MPI; MPICH and Intel MPI, which alone set MPI_LOCALNRANKS, and Slurm's PMI; MVAPICH; a task of srun.
  // SLURM_NTASKS will not do: a batch script has it too.
  for (const auto& [variable, applies] : {std::pair("OMPI_COMM_WORLD_SIZE", true),
                                          {"PMI_SIZE", !in_shell || is_set("MPI_LOCALNRANKS")},
                                          {"MV2_COMM_WORLD_SIZE", true},
                                          {"SLURM_STEP_NUM_TASKS", !in_shell && is_set("SLURM_PROCID")}}) {
    if (applies && number_in(variable) > 0) return number_in(variable);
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

}  // namespace sraudit
