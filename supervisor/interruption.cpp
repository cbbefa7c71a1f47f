#include <sraudit/supervisor/interruption.hpp>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <csignal>

namespace sraudit {
namespace {

std::atomic<int> noted = 0;
std::atomic<std::chrono::steady_clock::time_point> noted_at;

void note(int signal, siginfo_t* sent, void* /*context*/) {
  const auto now = std::chrono::steady_clock::now();
  // timeout(1) and some launchers send a signal twice: to the process, and to its group. The kernel's process queues
  // its own copy, however late.
  if (noted.exchange(signal) == 0) {
    noted_at = now;
  } else if (sent->si_code != SI_QUEUE && now - noted_at.load() >= std::chrono::seconds(1)) {
    std::signal(signal, SIG_DFL);
    std::raise(signal);
  }
}

}  // namespace

void catch_interruptions() {
  struct sigaction action{};
  action.sa_sigaction = note;
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  sigfillset(&action.sa_mask);
  for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
}

int interruption() { return noted; }

void withhold_unfinished(Result& result, const std::string& covered) {
  const auto withhold = [](auto& judged) {
    judged.evidence = std::min(judged.evidence, Evidence::probed);
    if (judged.verdict == Verdict::pass) judged.verdict = Verdict::inconclusive;
  };
  for (Check& check : result.checks) {
    withhold(check);
    std::ranges::for_each(check.regions, withhold);
    if (check.verdict == Verdict::inconclusive) check.summary = "the audit was interrupted";
  }
  result.coverage = "interrupted: " + covered;
  result.identified.reset();
  result.bias = {};
  result.regions.clear();
  result.ruled_out.clear();
  result.matches.clear();
  result.figures.clear();
  result.facts.clear();
  result.settle();
}

}  // namespace sraudit
