#include <sraudit/supervisor/watch.hpp>

#include <fmt/format.h>
#include <unistd.h>
#include <algorithm>
#include <sraudit/adapters/files/streams.hpp>
#include <sraudit/properties/contract/wording.hpp>
#include <utility>

namespace sraudit {

Watch::Watch(const Workspace& workspace, double timeout, std::optional<double> seconds_per_evaluation)
    : workspace_(workspace),
      timeout_(timeout),
      measures_(!seconds_per_evaluation),
      seconds_per_evaluation_(seconds_per_evaluation.value_or(0)) {}

Watch::~Watch() {
  if (width_shown_ > 0) remark(fmt::format("\r{:{}}\r", "", width_shown_));
}

bool Watch::has_hung(bool waits) {
  // A long pause between looks means that this process was suspended too, which is not the kernel's doing.
  const auto now = std::chrono::steady_clock::now();
  elapsed_ += std::min(std::chrono::duration<double>(now - std::exchange(last_look_, now)).count(), 0.2);

  constexpr double time_to_compile = 300;
  const double patience = timeout_ + (workspace_.progress().compiles ? time_to_compile : 0);
  bool hung = false;
  std::uint64_t under_way = 0;
  std::uint64_t made_here = 0;
  bool in_a_call = false;
  for (int thread = 0; thread < std::clamp<int>(workspace_.progress().threads, 1, Workspace::most_threads); ++thread) {
    const Workspace::ThreadState& thread_state = workspace_.thread_state(thread);
    made_here += thread_state.evaluations;
    Seen& seen = seen_.at(thread);
    if (const std::uint64_t ticks = thread_state.ticks; ticks != seen.ticks) seen = {ticks, last_change_ = elapsed_};
    if (seen.ticks % 2 == 0) continue;
    const std::size_t size = std::min(thread_state.call.size, std::size_t{1} << 34);
    in_a_call = true;
    under_way += size;
    hung = hung || elapsed_ - seen.since > patience + 4 * seconds_per_evaluation_ * static_cast<double>(size);
  }
  // The first few evaluations say more about loading the kernel than about its speed.
  const std::uint64_t done = made_here - std::min(under_way, made_here);
  if (measures_ && last_change_ == elapsed_) seconds_per_evaluation_ = elapsed_ / static_cast<double>(done + 16384);
  if (measures_) show_progress();
  if (waits) last_change_ = elapsed_;
  constexpr double longest_pause = 60;
  return hung || (!in_a_call && elapsed_ - last_change_ > timeout_ + longest_pause);
}

void Watch::show_progress() {
  const std::uint64_t planned = workspace_.progress().planned;
  const std::uint64_t done = workspace_.evaluations();
  // Work that a checkpoint held took none of this run's time.
  if (std::exchange(planned_, planned) != planned || done < done_before_) done_before_ = done, planned_at_ = elapsed_;
  if (elapsed_ < std::max({last_shown_ + 0.25, planned_at_ + 0.25, 1.0}) || isatty(STDERR_FILENO) == 0) return;
  last_shown_ = elapsed_;
  const double share = std::min(static_cast<double>(done) / static_cast<double>(planned + 1), 0.99);
  const double each = (elapsed_ - planned_at_) / static_cast<double>(done - done_before_ + 1);
  const std::string line = fmt::format("{:3.0f}%  {} evaluations, about {} left", 100 * share, count_text(done),
                                       duration_text(each * static_cast<double>(planned - std::min(done, planned))));
  // Spaces wipe the last line on any terminal, where an escape code would not.
  width_shown_ = std::max(width_shown_, line.size());
  remark(fmt::format("\r{:{}}", line, width_shown_));
}

}  // namespace sraudit
