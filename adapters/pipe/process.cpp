#include <sraudit/adapters/pipe/process.hpp>

#include <fmt/ranges.h>
#include <algorithm>
#include <chrono>
#include <mutex>
#include <numeric>
#include <sraudit/adapters/arrays.hpp>
#include <sraudit/adapters/pipe/child_process.hpp>
#include <sraudit/adapters/pipe/forms.hpp>
#include <sraudit/oracle/input_error.hpp>
#include <utility>

namespace sraudit {
namespace {

/// Counts the seconds that pass while this process runs: a long pause between looks means that it was suspended.
class Stopwatch {
 public:
  double seconds() {
    const auto now = std::chrono::steady_clock::now();
    return seconds_ += std::min(std::chrono::duration<double>(now - std::exchange(last_look_, now)).count(), 1.0);
  }

 private:
  std::chrono::steady_clock::time_point last_look_ = std::chrono::steady_clock::now();
  double seconds_ = 0;
};

/// One process, from its greeting on. Every method throws KernelError, after which it is of no more use.
class Conversation {
 public:
  Conversation(const std::string& command, const Signature& signature, double timeout)
      : child_(command, {{"SRAUDIT_FROM", signature.from.name},
                         {"SRAUDIT_TO", signature.to.name},
                         {"SRAUDIT_RANDOM", signature.randomness.name()},
                         {"SRAUDIT_OP", std::string(name_of(signature.shape.op))}}),
        timeout_(timeout) {}

  void await_greeting(const Signature& signature) {
    const auto greeted = [&] { return take_greeting(signature); };
    if (wait(timeout_, greeted)) return;
    const std::string_view last = received_.empty() ? last_line_ : received_;
    const std::string seen = last.empty() ? "" : " It wrote " + quoted_output(last) + ".";
    const std::string advice = "\nIt must first write and flush the line 'sraudit text' or 'sraudit binary'." + seen;
    if (child_.has_ended()) {
      const std::string ending = child_.ending();
      throw KernelError(ending + " before its greeting" + (child_.has_succeeded() ? advice : ""));
    }
    if (comes_at_end_of_input(greeted))
      throw KernelError("buffers its output\nIts greeting came only once its input was closed: flush after it.");
    throw KernelError(fmt::format("gives no greeting within {:g} seconds (--timeout){}", timeout_, advice));
  }

  void run(const Call& call) {
    unsent_ = form_->start(call);
    const auto answered = [&] { return form_->take(received_); };
    Stopwatch whole;
    // A program may read all of a long call, and work on it, before it answers.
    const double patience = timeout_ + 4 * busy_seconds_ / std::max(elements_, 1.0) * static_cast<double>(call.size);
    if (!wait(patience, answered, &whole)) {
      const std::string extent = form_->extent();
      if (child_.has_ended()) throw KernelError(fmt::format("{}\nIt had answered {}.", child_.ending(), extent));
      if (comes_at_end_of_input(answered)) {
        throw KernelHang(
            "hangs, because it buffers its output or its input\nIts answer came only once its input was closed: flush "
            "after each 'end', and read no further than the call.");
      }
      throw KernelHang(fmt::format(
          "hangs: it neither reads nor answers for {:g} seconds (--timeout)\nIt had answered {}.", timeout_, extent));
    }
    if (!unsent_.empty()) throw KernelError("answers a call that it has not read");
    // The first call says more about compiling the kernel than about its speed.
    if (calls_++ == 0) return;
    busy_seconds_ += whole.seconds();
    elements_ += static_cast<double>(call.size);
  }

  bool is_text() const { return is_text_; }
  const std::string& errors() const { return child_.errors(); }

 private:
  /// Exchanges bytes until `is_done`. Gives up when the child ends, or makes no progress for that many seconds.
  bool wait(double patience, const auto& is_done, Stopwatch* whole = nullptr) {
    for (Stopwatch idle; idle.seconds() < patience && !child_.has_ended();) {
      const std::size_t before = progress();
      const bool sent = child_.exchange(unsent_, received_);
      if (whole != nullptr) whole->seconds();
      if (is_done()) return true;
      if (sent || progress() != before) idle = {};
    }
    return false;
  }

  /// Tells a program that is stuck from one that has its answer in a buffer, which it empties as it exits.
  bool comes_at_end_of_input(const auto& is_done) {
    const bool sent_all = unsent_.empty();
    child_.close_input();
    try {
      return sent_all && wait(1, is_done);
    } catch (const KernelError&) {
      return false;
    }
  }

  std::size_t progress() const { return form_ ? form_->progress() : 0; }

  /// Skips what comes before it, as simulators print a banner.
  bool take_greeting(const Signature& signature) {
    constexpr std::size_t longest_banner = std::size_t{1} << 20;
    std::size_t first = 0;
    for (std::size_t end = 0; !form_ && (end = received_.find('\n', first)) != std::string::npos; first = end + 1) {
      std::string_view line = trimmed(std::string_view(received_).substr(first, end - first));
      // Some runtimes start UTF-8 output with a byte order mark.
      if (line.starts_with("\xef\xbb\xbf")) line.remove_prefix(3);
      is_text_ = line == "sraudit text";
      if (is_text_ || line == "sraudit binary") form_ = (is_text_ ? text_form : binary_form)(signature);
      if (!line.empty()) last_line_ = line;
    }
    received_.erase(0, first);
    banner_ += first;
    if (!form_ && banner_ + received_.size() > longest_banner) {
      throw KernelError(
          fmt::format("writes a megabyte, but not the line 'sraudit text' or 'sraudit binary'\nIt wrote {}.",
                      quoted_output(last_line_.empty() ? received_ : last_line_)));
    }
    return form_ != nullptr;
  }

  ChildProcess child_;
  double timeout_;
  std::unique_ptr<PipeForm> form_;
  bool is_text_ = false;
  std::vector<std::string_view> unsent_;
  std::string received_;
  std::string last_line_;
  std::size_t banner_ = 0;
  std::uint64_t calls_ = 0;
  double busy_seconds_ = 0;
  double elements_ = 0;
};

/// Two calls in which every operand is 1, which no kernel has a reason to refuse.
void try_out(Conversation& conversation, const Signature& signature) {
  Call call{std::lcm<std::size_t>(granule(signature), 32)};
  std::vector<std::vector<Code>> memory;
  for (const std::vector<Array>& arrays : {inputs_of(signature), outputs_of(signature)}) {
    for (const Array& array : arrays) {
      const Column column{reinterpret_cast<std::byte*>(memory.emplace_back(call.size).data()), array.width()};
      array.in(call) = column;
      if (array.role == Array::Role::operand)
        column.write(std::vector<Code>(call.size, array.port.format.code_of(1).value_or(0)));
    }
  }
  for (call.seed = 1; call.seed <= 2; ++call.seed) conversation.run(call);

  // Decimal digits are hexadecimal ones too, so every later result would be misread, and the kernel blamed.
  const Code one = signature.result_format().code_of(1).value_or(0);
  const std::string digits = fmt::format("{:x}", call.y().get(0));
  if (conversation.is_text() && signature.shape.op == Op::cast && one > 9 && digits == std::to_string(one))
    throw KernelError(
        fmt::format("answers in decimal\nThe code of 1 is {:x} in hexadecimal, and it wrote {}.", one, digits));
}

/// A KernelError's lines as one, with the last thing that the program said.
std::string in_one_line(std::string message, std::string_view errors) {
  if (const std::size_t end = message.find('\n'); end != std::string::npos) message.replace(end, 1, ". ");
  errors = trimmed(errors);
  if (errors.empty()) return message;
  const std::size_t last = errors.rfind('\n');
  // A traceback is worth seeing whole.
  if (last != std::string_view::npos) fmt::print(stderr, "{}\n", errors);
  return fmt::format("{}{} Its standard error ends with {}.", message, message.ends_with('.') ? "" : ".",
                     quoted_output(errors.substr(last + 1)));
}

std::string with_errors(const std::string& message, std::string_view errors) {
  std::string shown(trimmed(errors));
  std::ranges::replace_if(shown, [](char letter) { return letter != '\n' && (letter < ' ' || letter > '~'); }, '?');
  return shown.empty() ? message : message + "\nIts standard error ends:\n" + shown;
}

class ProcessKernel final : public Kernel {
 public:
  ProcessKernel(const KernelRequest& request, double timeout)
      : Kernel(request.name, request.signature()),
        command_(request.name.substr(process_prefix.size())),
        timeout_(timeout) {
    auto first = std::make_unique<Conversation>(command_, signature(), timeout_);
    std::string when;
    try {
      first->await_greeting(signature());
      when = fmt::format(", on a trial call of ({}) with x = 1,", fmt::join(argument_names(signature()), ", "));
      try_out(*first, signature());
    } catch (const KernelError& error) {
      throw InputError(fmt::format("'{}'{} {}", name(), when, in_one_line(error.what(), first->errors())));
    }
    is_text_ = first->is_text();
    idle_.push_back(std::move(first));
  }

  void run(const Call& call) override {
    std::unique_ptr<Conversation> conversation = take_idle();
    const bool is_new = !conversation;
    if (is_new) conversation = std::make_unique<Conversation>(command_, signature(), timeout_);
    try {
      if (is_new) conversation->await_greeting(signature());
      conversation->run(call);
    } catch (const KernelHang& error) {
      throw KernelHang(with_errors(error.what(), conversation->errors()));
    } catch (const KernelError& error) {
      throw KernelError(with_errors(error.what(), conversation->errors()));
    }
    const std::scoped_lock lock(mutex_);
    idle_.push_back(std::move(conversation));
  }

  std::map<std::string, std::string> provenance() const override {
    return {{"backend", is_text_ ? "text pipe" : "binary pipe"}};
  }
  bool speaks_text() const override { return is_text_; }

 private:
  std::unique_ptr<Conversation> take_idle() {
    const std::scoped_lock lock(mutex_);
    if (idle_.empty()) return nullptr;
    std::unique_ptr<Conversation> conversation = std::move(idle_.back());
    idle_.pop_back();
    return conversation;
  }

  std::string command_;
  double timeout_;
  bool is_text_ = false;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Conversation>> idle_;
};

}  // namespace

std::unique_ptr<Kernel> open_process(const KernelRequest& request, double timeout) {
  if (trimmed(request.name) == process_prefix)
    throw InputError("exec: names no command: quote the whole of it, as in 'exec:python3 kernel.py'");
  if (request.scalar) throw InputError("--scalar is for a function in a library: leave it out");
  return std::make_unique<ProcessKernel>(request, timeout);
}

}  // namespace sraudit
