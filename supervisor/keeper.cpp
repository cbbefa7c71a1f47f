#include <sraudit/supervisor/keeper.hpp>

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>
#include <csignal>
#include <optional>
#include <sraudit/sharing/processes.hpp>
#include <system_error>
#include <utility>

namespace sraudit {
namespace {

/// Tells the keeper to end all. Unlike SIGUSR1, no scheduler sends it to every process of a job.
int last_call() { return SIGRTMIN; }

[[noreturn]] void refuse(int error) {
  throw std::system_error(error, std::generic_category(), "cannot start a process for the kernel");
}

double seconds_of(timeval time) { return static_cast<double>(time.tv_sec) + 1e-6 * static_cast<double>(time.tv_usec); }

/// Returns whether there was one that could be killed.
bool kill_children() {
  bool killed = false;
  for (const auto& [parent, child] : children_by_parent()) {
    if (parent == getpid() && kill(child, SIGKILL) == 0) killed = true;
  }
  return killed;
}

/// The children of each one that is killed become this process's own, and are next.
void kill_descendants() {
  for (pid_t reaped = 0; (reaped = waitpid(-1, nullptr, WNOHANG)) >= 0;) {
    if (reaped > 0) continue;
    if (!kill_children()) return;
    waitpid(-1, nullptr, 0);
  }
}

}  // namespace

/// What the keeper leaves for its parent, in memory that they share.
struct Keeper::Report {
  int fork_error = 0;
  std::optional<Death> death;
};

void Keeper::release(Report* report) { munmap(report, sizeof(Report)); }

Keeper::Keeper(const std::function<void()>& run) {
  void* memory = mmap(nullptr, sizeof(Report), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) refuse(errno);
  report_.reset(new (memory) Report);

  std::fflush(nullptr);
  std::signal(SIGCHLD, SIG_DFL);
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  const pid_t parent = getpid();
  process_ = fork();
  if (process_ == 0) keep(parent, run, *report_);
  const int error = errno;
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (process_ < 0) refuse(error);
}

void Keeper::keep(pid_t parent, const std::function<void()>& run, Report& report) {
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  prctl(PR_SET_PDEATHSIG, last_call());
  if (getppid() != parent) _exit(0);
  const pid_t child = fork();
  if (child == 0) {
    release(&report);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    run();
  }
  if (child < 0) report.fork_error = errno, _exit(0);
  setpgid(0, 0);
  // So `killall -9 sraudit` leaves it to do its work too.
  prctl(PR_SET_NAME, "kernel-keeper");
  // It must be able to read /proc under any limit on open files.
  close(STDIN_FILENO), close(STDOUT_FILENO);

  sigset_t awaited;
  sigemptyset(&awaited);
  sigaddset(&awaited, SIGCHLD);
  sigaddset(&awaited, last_call());
  int status = 0;
  rusage usage{};
  for (pid_t reaped = 0; (reaped = wait4(-1, &status, WNOHANG, &usage)) != child;) {
    if (reaped <= 0 && sigwaitinfo(&awaited, nullptr) == last_call()) kill(child, SIGKILL);
  }
  report.death = {status, seconds_of(usage.ru_utime) + seconds_of(usage.ru_stime)};
  kill_descendants();
  _exit(0);
}

bool Keeper::has_ended() {
  if (process_ != 0 && waitpid(process_, nullptr, WNOHANG) != 0) process_ = 0;
  return process_ == 0;
}

void Keeper::stop() {
  if (process_ == 0) return;
  kill(process_, last_call());
  waitpid(std::exchange(process_, 0), nullptr, 0);
}

Keeper::Death Keeper::death() const {
  if (report_->fork_error != 0) refuse(report_->fork_error);
  if (!report_->death) throw std::runtime_error("one of the audit's own processes was killed, so there is no verdict");
  return *report_->death;
}

}  // namespace sraudit
