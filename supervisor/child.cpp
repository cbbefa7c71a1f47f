#include <sraudit/supervisor/child.hpp>

#include <fmt/format.h>
#include <sys/wait.h>
#include <unistd.h>
#include <cstring>
#include <sraudit/adapters/limits.hpp>
#include <sraudit/properties/exhaustive/pass.hpp>
#include <sraudit/supervisor/isolation.hpp>
#include <utility>

namespace sraudit {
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

[[noreturn]] void run_task(const Child::Task& task, int socket) {
  Parent parent(socket, task.options.has_value());
  Coordinator::of_process = &parent;
  try {
    const std::unique_ptr<Kernel> kernel = task.open(task.request);
    parent.introduce(*kernel, task.request.name, task.options);
    task.job(*kernel, task.workspace, [&](const Part& part) { parent.tell(Published{part}); });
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
    std::optional<std::string> limit = limit_behind(error);
    if (limit && task.workspace.progress().threads > 1) *limit += ", or lower --threads";
    parent.tell(Ended{.error = limit.value_or(error.what())});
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
             task.seconds_per_evaluation),
      keeper_([&, audit = getpid()] {
        close(ends[0]);
        isolate(task.request.name, output_.writing_end(), audit);
        run_task(task, ends[1]);
      }) {
  close(ends[1]);
}

std::optional<Message::Body> Child::next() {
  if (concluded_) return std::nullopt;
  if (!keeper_.has_ended() && watch_.has_hung(awaits_answer_)) hung_ = true, keeper_.stop();
  // Only what was sent before this look is sure to be read below.
  const bool has_ended = keeper_.has_ended();
  output_.pass_on();
  while (const auto frame = channel_.receive()) {
    Message::Body body = decode_message(frame->bytes).body;
    if (auto* published = std::get_if<Published>(&body)) {
      part_ = std::move(published->part);
    } else if (auto* ended = std::get_if<Ended>(&body)) {
      last_words_ = std::move(*ended);
    } else {
      loaded_ = awaits_answer_ = true;
      return body;
    }
  }
  if (!has_ended) return std::nullopt;
  concluded_ = true;
  return conclude();
}

Ended Child::conclude() {
  const auto [status, processor_seconds] = keeper_.death();
  if (const auto limit = limit_behind(WIFSIGNALED(status) ? WTERMSIG(status) : 0, processor_seconds); limit && !hung_)
    return {.error = *limit};
  const std::string death =
      hung_ ? fmt::format("hangs: a call does not return within {:g} seconds (--timeout)", task_.timeout)
            : describe_death(status);
  Ended ended = last_words_.value_or(Ended{.failure = death, .hung = hung_});
  ended.part = part_;
  if (ended.failure.empty()) return ended;
  if (!loaded_ || (!task_.seconds_per_evaluation && !part_)) {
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
  std::array waiting{concluded_ ? pollfd{-1} : channel_.events(), output_.events(), other};
  poll(waiting.data(), waiting.size(), concluded_ || (channel_.is_open() && !last_words_) ? 50 : 1);
}

}  // namespace sraudit
