#include <sraudit/adapters/pipe/child_process.hpp>

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sched.h>
#include <spawn.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>
#include <chrono>
#include <csignal>
#include <cstring>
#include <sraudit/adapters/limits.hpp>
#include <system_error>
#include <utility>

namespace sraudit {
namespace {

constexpr std::size_t kept_errors = 4096;

std::vector<std::string> environment_with(const std::map<std::string, std::string>& variables) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (!variables.contains(std::string(*entry, std::strcspn(*entry, "=")))) entries.emplace_back(*entry);
  }
  for (const auto& [name, value] : variables) entries.push_back(fmt::format("{}={}", name, value));
  return entries;
}

/// Starts a shell with these standard streams, in a process group. Group 0 is a new one.
pid_t start_shell(const std::string& command, std::vector<std::string> environment, std::array<int, 3> streams,
                  pid_t group) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int stream = 0; stream < 3; ++stream) posix_spawn_file_actions_adddup2(&actions, streams.at(stream), stream);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);
  posix_spawnattr_setpgroup(&attributes, group);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);

  std::vector<char*> entries(environment.size() + 1);
  for (std::size_t i = 0; i < environment.size(); ++i) entries[i] = environment[i].data();
  const std::array<const char*, 4> words{"sh", "-c", command.c_str(), nullptr};
  pid_t shell = 0;
  const int error =
      posix_spawn(&shell, "/bin/sh", &actions, &attributes, const_cast<char* const*>(words.data()), entries.data());
  posix_spawn_file_actions_destroy(&actions);
  posix_spawnattr_destroy(&attributes);
  if (error != 0) throw std::system_error(error, std::generic_category(), "cannot start /bin/sh");
  return shell;
}

/// The signal that ended a shell, or its command, which a shell gives as a status above 128. Otherwise 0.
int fatal_signal(int status) {
  if (WIFSIGNALED(status)) return WTERMSIG(status);
  return WEXITSTATUS(status) > 128 && WEXITSTATUS(status) < 160 ? WEXITSTATUS(status) - 128 : 0;
}

}  // namespace

ChildProcess::Pipe::Pipe() {
  if (pipe2(ends_.data(), O_CLOEXEC) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot make a pipe to the kernel");
}

void ChildProcess::Pipe::close(End end) {
  if (ends_.at(end) >= 0) ::close(std::exchange(ends_.at(end), -1));
}

ChildProcess::ChildProcess(const std::string& command, const std::map<std::string, std::string>& variables)
    : guard_(start_shell("trap '' HUP INT TERM TTIN TTOU; read -r line; kill -s KILL 0", {},
                         {lifeline_[Pipe::reading], error_[Pipe::writing], error_[Pipe::writing]}, 0)) {
  try {
    command_ = start_shell(command, environment_with(variables),
                           {input_[Pipe::reading], output_[Pipe::writing], error_[Pipe::writing]}, guard_);
  } catch (const std::system_error&) {
    kill_group();
    throw;
  }
  // The reading end of its input stays open here, so that a write can never raise SIGPIPE.
  output_.close(Pipe::writing);
  error_.close(Pipe::writing);
  for (const int end : {input_[Pipe::writing], output_[Pipe::reading], error_[Pipe::reading]})
    fcntl(end, F_SETFL, O_NONBLOCK);
  // A usual call then crosses in one write. A smaller pipe is only slower.
  for (const int end : {input_[Pipe::writing], output_[Pipe::reading]}) fcntl(end, F_SETPIPE_SZ, 1 << 20);
}

ChildProcess::~ChildProcess() {
  // A simulator may have a trace to finish, or a licence to hand back.
  close_input();
  has_exited(1);
  if (!status_) kill(command_, SIGKILL), waitpid(command_, nullptr, 0);
  kill_group();
}

void ChildProcess::kill_group() const {
  kill(-guard_, SIGKILL);
  waitpid(guard_, nullptr, 0);
}

void ChildProcess::close_input() { input_.close(Pipe::writing); }

bool ChildProcess::send(std::vector<std::string_view>& unsent) {
  std::erase(unsent, std::string_view());
  if (unsent.empty() || input_[Pipe::writing] < 0) return false;
  std::vector<iovec> pieces;
  pieces.reserve(unsent.size());
  for (const std::string_view piece : unsent) pieces.push_back({const_cast<char*>(piece.data()), piece.size()});
  const ssize_t sent = writev(input_[Pipe::writing], pieces.data(), static_cast<int>(pieces.size()));
  if (sent <= 0) return false;
  auto left = static_cast<std::size_t>(sent);
  for (std::string_view& piece : unsent) {
    const std::size_t part = std::min(left, piece.size());
    piece.remove_prefix(part);
    left -= part;
  }
  std::erase(unsent, std::string_view());
  return true;
}

bool ChildProcess::receive(Pipe& pipe, std::string& text) {
  const ssize_t size = read(pipe[Pipe::reading], buffer_.data(), buffer_.size());
  if (size == 0) pipe.close(Pipe::reading);
  if (size > 0) text.append(buffer_.data(), size);
  if (errors_.size() > kept_errors) errors_.erase(0, errors_.size() - kept_errors);
  return size > 0;
}

bool ChildProcess::exchange(std::vector<std::string_view>& unsent, std::string& received) {
  const bool sent = send(unsent);
  std::array<pollfd, 3> ends{{{output_[Pipe::reading], POLLIN, 0},
                              {error_[Pipe::reading], POLLIN, 0},
                              {unsent.empty() ? -1 : input_[Pipe::writing], POLLOUT, 0}}};
  // Waking a core that has gone idle takes longer than a fast program needs for a whole call.
  const auto patience = std::chrono::steady_clock::now() + std::chrono::microseconds(100);
  while (poll(ends.data(), ends.size(), 0) == 0 && !has_ended_) {
    if (std::chrono::steady_clock::now() < patience) {
      sched_yield();
      continue;
    }
    poll(ends.data(), ends.size(), 50);
    break;
  }
  if (ends[1].revents != 0) receive(error_, errors_);
  if (ends[0].revents != 0 && receive(output_, received)) {
    terminal_.end();
    return sent;
  }
  // The pipe alone cannot say that it is gone: a process that it started may hold that open.
  has_ended_ = output_[Pipe::reading] < 0 || (has_exited() && !receive(output_, received));
  return sent;
}

bool ChildProcess::has_exited(double seconds) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::duration<double>(seconds);
  while (!status_) {
    if (awaits_terminal_ && terminal_.begin(guard_)) awaits_terminal_ = false, kill(-guard_, SIGCONT);
    if (int status = 0; waitpid(command_, &status, WNOHANG | WUNTRACED) != 0) {
      heed(status);
    } else if (std::chrono::steady_clock::now() >= deadline) {
      return false;
    } else if (!receive(error_, errors_)) {
      poll(nullptr, 0, 1);
    }
  }
  return true;
}

void ChildProcess::heed(int status) {
  const int signal = WIFSTOPPED(status) ? WSTOPSIG(status) : fatal_signal(status);
  if (!WIFSTOPPED(status)) status_ = status;
  // Ctrl-C and Ctrl-Z were meant for the whole job.
  const bool is_typed = (signal == SIGINT || signal == SIGTSTP) && terminal_.end();
  if (is_typed) kill(0, signal);
  awaits_terminal_ = is_typed || signal == SIGTTIN || signal == SIGTTOU;
}

std::string ChildProcess::ending() {
  has_exited(1);
  receive(error_, errors_);
  if (!status_) return "closes its output";
  const int signal = fatal_signal(*status_);
  if (const auto limit = limit_behind(signal)) throw LimitReached(*limit);
  if (signal != 0) return fmt::format("crashes (signal {}, {})", signal, strsignal(signal));
  return fmt::format("exits with status {}", WEXITSTATUS(*status_));
}

}  // namespace sraudit
