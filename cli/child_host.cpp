#include <sraudit/cli/child_host.hpp>

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>
#include <csignal>
#include <cstring>
#include <sraudit/cli/watch.hpp>
#include <sraudit/oracle/input_error.hpp>
#include <sraudit/reports/json.hpp>

namespace sraudit::cli {
namespace {

/// A message from the child is a tag, a text and a zero byte.
enum class Tag : char { loaded = 'L', result = 'R', done = 'D', kernel_error = 'K', input_error = 'I' };
using Messages = std::map<Tag, std::string>;

void send(int pipe, Tag tag, const std::string& text = {}) {
  dprintf(pipe, "%c%s%c", static_cast<char>(tag), text.c_str(), 0);
}

/// Reads what has come, keeping the last message of each kind. Returns false at the end of the pipe.
bool receive(int pipe, std::string& pending, Messages& messages) {
  std::array<char, 1 << 16> buffer{};
  ssize_t size = 0;
  while ((size = read(pipe, buffer.data(), buffer.size())) > 0) pending.append(buffer.data(), size);
  for (std::size_t end = 0; (end = pending.find('\0')) != std::string::npos; pending.erase(0, end + 1)) {
    if (end > 0) messages[static_cast<Tag>(pending.front())] = pending.substr(1, end - 1);
  }
  return size != 0;
}

std::string describe_death(int status) {
  if (WIFSIGNALED(status)) return fmt::format("crashes (signal {}, {})", WTERMSIG(status), strsignal(WTERMSIG(status)));
  return fmt::format("ends the process with exit({})", WEXITSTATUS(status));
}

}  // namespace

void ChildHost::run_child(const Job& job, int pipe) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  // Whatever the kernel prints must not end up in a report on standard output.
  dup2(STDERR_FILENO, STDOUT_FILENO);
  dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
  try {
    const std::unique_ptr<Kernel> kernel = open_(request_);
    send(pipe, Tag::loaded);
    job(*kernel, workspace_, [&](const Result& result) { send(pipe, Tag::result, to_json(result)); });
    send(pipe, Tag::done);
  } catch (const KernelError& error) {
    send(pipe, Tag::kernel_error, error.what());
  } catch (const std::exception& error) {
    send(pipe, Tag::input_error, error.what());
  }
  std::fflush(nullptr);
  _exit(0);
}

Host::Ending ChildHost::run(const Job& job, bool is_replay) {
  workspace_.reset();
  std::fflush(nullptr);
  std::signal(SIGCHLD, SIG_DFL);
  std::array<int, 2> ends{};
  const pid_t child = pipe2(ends.data(), O_CLOEXEC) == 0 ? fork() : -1;
  if (child < 0) throw std::system_error(errno, std::generic_category(), "cannot start a process for the kernel");
  close(ends[child == 0 ? 0 : 1]);
  if (child == 0) run_child(job, ends[1]);
  fcntl(ends[0], F_SETFL, O_NONBLOCK);

  Watch watch(workspace_, is_replay ? std::min(timeout_, 1.0) : timeout_,
              is_replay ? std::optional(seconds_per_evaluation_) : std::nullopt);
  std::string pending;
  Messages messages;
  int status = 0;
  bool hung = false;
  // The pipe alone cannot say when the child is gone: a process that the kernel started may hold it open.
  for (bool open = true; !hung && waitpid(child, &status, WNOHANG) == 0;) {
    pollfd waiting{open ? ends[0] : -1, POLLIN, 0};
    poll(&waiting, 1, open ? 50 : 1);
    open = receive(ends[0], pending, messages);
    hung = watch.has_hung();
  }
  if (hung) kill(child, SIGKILL), waitpid(child, &status, 0);
  receive(ends[0], pending, messages);
  close(ends[0]);
  if (!is_replay) seconds_per_evaluation_ = watch.seconds_per_evaluation();

  if (messages.contains(Tag::input_error)) throw InputError(messages[Tag::input_error]);
  Ending ending;
  if (messages.contains(Tag::result)) ending.result = result_from_json(messages[Tag::result]);
  if (messages.contains(Tag::done)) return ending;
  ending.failure = messages.contains(Tag::kernel_error) ? messages[Tag::kernel_error]
                   : hung ? fmt::format("hangs: a call does not return within {:g} seconds (--timeout)", timeout_)
                          : describe_death(status);
  if (!messages.contains(Tag::loaded) || (!is_replay && !ending.result)) {
    throw InputError(fmt::format("'{}' {} as it is loaded: check the code that runs then", request_.name,
                                 hung ? "hangs" : ending.failure));
  }
  ending.calls = workspace_.unfinished_calls();
  return ending;
}

}  // namespace sraudit::cli
