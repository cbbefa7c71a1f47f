#include <sraudit/cli/child.hpp>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>
#include <csignal>
#include <cstring>
#include <sraudit/properties/pass.hpp>
#include <sraudit/reports/json.hpp>
#include <utility>

namespace sraudit::cli {
namespace {

/// The parent, as the child sees it.
class Parent final : public Coordinator {
 public:
  Parent(int socket, bool compared) : Coordinator(compared), channel_(socket) {}

  void tell(Message::Body body) {
    channel_.send({.bytes = encode(Message{.body = std::move(body)})});
    channel_.flush();
  }

  Message::Body ask(Message::Body body) {
    tell(std::move(body));
    const auto frame = channel_.wait();
    if (!frame) _exit(1);
    return decode_message(frame->bytes).body;
  }

  /// Returns when the audit may begin. With `options`, the parent learns of all the code that the kernel loads.
  void introduce(const Kernel& kernel, const std::string& name, const std::optional<Identity>& options) {
    Loaded loaded{options.value_or(Identity{})};
    if (options) loaded.identity.merge(code_.identify(name, kernel)), followed_ = &kernel;
    ask(loaded);
  }

  Grant answer(const Claim& claim) override {
    if (followed_ != nullptr) {
      if (LoadedFiles files = code_.newly_loaded(*followed_); !files.empty()) ask(LoadedMore{std::move(files)});
    }
    return std::get<Grant>(ask(claim));
  }

 private:
  Channel channel_;
  KernelCode code_;
  const Kernel* followed_ = nullptr;
};

void isolate() {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  // A terminal or a scheduler signals every process. Here, or in a program that the kernel starts, that would look
  // like a crash.
  std::signal(SIGINT, SIG_IGN);
  std::signal(SIGTERM, SIG_IGN);
  // Such a program is no rank of the launcher's.
  setenv("SRAUDIT_MPI", "off", 1);
  // Whatever the kernel prints must not end up in a report on standard output.
  dup2(STDERR_FILENO, STDOUT_FILENO);
  dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
}

[[noreturn]] void run_task(const Child::Task& task, int socket) {
  isolate();
  Parent parent(socket, task.options.has_value());
  Coordinator::of_process = &parent;
  try {
    const std::unique_ptr<Kernel> kernel = task.open(task.request);
    parent.introduce(*kernel, task.request.name, task.options);
    task.job(*kernel, task.workspace, [&](const Result& result) { parent.tell(Published{to_json(result)}); });
    // Whatever happens as the kernel is closed, the job is done.
    parent.tell(Ended{});
  } catch (const OutOfBudget&) {
    // It was halted, and what it has published stands.
    parent.tell(Ended{});
  } catch (const KernelHang& hang) {
    parent.tell(Ended{.failure = hang.what(), .hung = true});
  } catch (const KernelError& error) {
    parent.tell(Ended{.failure = error.what()});
  } catch (const std::exception& error) {
    parent.tell(Ended{.error = error.what()});
  }
  std::fflush(nullptr);
  _exit(0);
}

std::string describe_death(int status) {
  if (WIFSIGNALED(status)) return fmt::format("crashes (signal {}, {})", WTERMSIG(status), strsignal(WTERMSIG(status)));
  return fmt::format("ends the process with exit({})", WEXITSTATUS(status));
}

}  // namespace

Child::Child(const Task& task, std::array<int, 2> ends)
    : task_(task),
      channel_(ends[0]),
      watch_(task.workspace, task.seconds_per_evaluation ? std::min(task.timeout, 1.0) : task.timeout,
             task.seconds_per_evaluation) {
  std::fflush(nullptr);
  std::signal(SIGCHLD, SIG_DFL);
  process_ = fork();
  close(ends[process_ == 0 ? 0 : 1]);
  if (process_ == 0) run_task(task, ends[1]);
  if (process_ < 0) throw std::system_error(errno, std::generic_category(), "cannot start a process for the kernel");
}

void Child::stop() {
  if (process_ == 0) return;
  kill(process_, SIGKILL);
  waitpid(std::exchange(process_, 0), &status_, 0);
}

std::optional<Message::Body> Child::next() {
  if (concluded_) return std::nullopt;
  // The socket alone cannot say when the child is gone: a process that the kernel started may hold it open.
  if (process_ != 0 && waitpid(process_, &status_, WNOHANG) != 0) process_ = 0;
  if (process_ != 0 && watch_.has_hung(awaits_answer_)) hung_ = true, stop();
  while (const auto frame = channel_.receive()) {
    Message::Body body = decode_message(frame->bytes).body;
    if (auto* published = std::get_if<Published>(&body)) {
      json_ = std::move(published->json);
    } else if (auto* ended = std::get_if<Ended>(&body)) {
      last_words_ = std::move(*ended);
    } else {
      loaded_ = awaits_answer_ = true;
      return body;
    }
  }
  if (process_ != 0) return std::nullopt;
  concluded_ = true;
  return conclude();
}

Ended Child::conclude() {
  const std::string death =
      hung_ ? fmt::format("hangs: a call does not return within {:g} seconds (--timeout)", task_.timeout)
            : describe_death(status_);
  Ended ended = last_words_.value_or(Ended{.failure = death, .hung = hung_});
  ended.json = json_;
  if (ended.failure.empty()) return ended;
  if (!loaded_ || (!task_.seconds_per_evaluation && json_.empty())) {
    ended.error = fmt::format("'{}' {} as it is loaded: check the code that runs then", task_.request.name,
                              hung_ ? "hangs" : ended.failure);
  }
  ended.calls = task_.workspace.unfinished_calls();
  return ended;
}

void Child::answer(const Message::Body& body) {
  awaits_answer_ = false;
  channel_.send({.bytes = encode(Message{.body = body})});
}

void Child::await(pollfd other) const {
  std::array waiting{concluded_ ? pollfd{-1} : channel_.events(), other};
  poll(waiting.data(), waiting.size(), concluded_ || (channel_.is_open() && !last_words_) ? 50 : 1);
}

}  // namespace sraudit::cli
