#include <sraudit/supervisor/isolation.hpp>

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <sraudit/adapters/pipe/process.hpp>

namespace sraudit {
namespace {

pid_t own_process = 0;
pid_t audit_process = 0;
/// What an `exec:` kernel starts is in another process group, and its death cannot go unnoticed.
bool may_have_helpers = false;

void act_by_default(int signal) {
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

/// Stands in for SIG_IGN, which a kernel's helpers would inherit. It spares this process alone, and only what comes
/// from outside: a terminal or a scheduler signals every process, and here that would look like a crash.
void withstand(int signal, siginfo_t* sent, void* /*context*/) {
  if (getpid() != own_process || sent->si_pid == own_process) return act_by_default(signal);
  if (signal != SIGINT && signal != SIGTERM) return;
  const int error = errno;
  sigqueue(audit_process, signal, {});
  // A helper has had the signal too, and without it the kernel's results are no evidence.
  if (siginfo_t child{}; may_have_helpers && waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) == 0)
    act_by_default(signal);
  errno = error;
}

void reset_signals(bool is_python) {
  struct sigaction withstood{};
  withstood.sa_sigaction = withstand;
  withstood.sa_flags = SA_SIGINFO | SA_RESTART;
  for (int signal = 1; signal < NSIG; ++signal) {
    // How the whole job takes to its terminal is the user's choice, as by nohup.
    if (signal == SIGHUP || signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU) continue;
    struct sigaction inherited{};
    sigaction(signal, nullptr, &inherited);
    if (inherited.sa_handler != SIG_IGN) continue;
    std::signal(signal, SIG_DFL);
    if (signal == SIGQUIT || signal == SIGUSR1 || signal == SIGUSR2) sigaction(signal, &withstood, nullptr);
  }
  for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &withstood, nullptr);
  std::signal(SIGXFSZ, SIG_DFL);
  // Python ignores it, and its library counts on BrokenPipeError.
  std::signal(SIGPIPE, is_python ? SIG_IGN : SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  pthread_sigmask(SIG_SETMASK, &none, nullptr);
}

void replace_streams(int output) {
  // Who watches a terminal sees each line at once, and the last one before a crash.
  if (isatty(STDERR_FILENO) != 0) std::setvbuf(stdout, nullptr, _IOLBF, BUFSIZ);
  dup2(output, STDOUT_FILENO);
  dup2(output, STDERR_FILENO);
  close(output);
  close(STDIN_FILENO);
  open("/dev/null", O_RDONLY);
}

}  // namespace

void isolate(std::string_view kernel, int output, pid_t audit) {
  own_process = getpid();
  audit_process = audit;
  may_have_helpers = !kernel.starts_with(process_prefix);
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  // A program that the kernel starts is no rank of the launcher's.
  setenv("SRAUDIT_MPI", "off", 1);
  replace_streams(output);
  reset_signals(names_python_kernel(kernel));
}

}  // namespace sraudit
