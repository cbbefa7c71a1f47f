#include <sraudit/properties/optimizer/processes.hpp>

#include <fmt/ranges.h>
#include <algorithm>
#include <set>
#include <sraudit/properties/checks.hpp>

namespace sraudit::training {
namespace {

using Ending = Optimizer::Ending;

constexpr std::size_t rehearsed_steps = 200;

struct Difference {
  /// The share of the weights that differ.
  double weights = 0;
  /// The tensors that do, or that have another dtype.
  std::set<std::string> tensors;
  std::string narrowed;

  Difference(const Ending& one, const Ending& other) {
    double count = 0;
    for (const StoredTensor& tensor : one.tensors) {
      const StoredTensor* like = find(other.tensors, tensor);
      double differing = 0;
      for (std::size_t i = 0; i < tensor.values.size(); ++i) {
        const auto bits = [&](const StoredTensor& of) { return std::bit_cast<std::uint32_t>(of.values[i]); };
        differing += like == nullptr || bits(tensor) != bits(*like) ? 1 : 0;
      }
      if (differing > 0) tensors.insert(label_of(tensor));
      if (like != nullptr && like->dtype != tensor.dtype)
        narrowed = fmt::format("{} comes back as {}, and was {}", label_of(tensor), like->dtype, tensor.dtype);
      if (tensor.name == StoredTensor::weights)
        weights += differing, count += static_cast<double>(tensor.values.size());
    }
    weights /= count;
  }

  explicit operator bool() const { return !tensors.empty(); }
  std::string text() const {
    return fmt::format("{:.0f}% of the weights differ after {} steps", 100 * weights, rehearsed_steps);
  }
  std::string where() const { return fmt::format("{}", fmt::join(tensors, ", ")); }
};

Check exact_check(std::string id, std::optional<Finding> finding) {
  Check check = Bench::check_of(std::move(id), finding ? std::vector{*finding} : std::vector<Finding>{});
  check.evidence = Evidence::probed;
  return check;
}

std::optional<Finding> replica_finding(const Difference& difference) {
  if (!difference) return std::nullopt;
  return Finding{.cause = Cause("replicas-differ"),
                 .message = "two fresh processes with one seed and the same gradients do not stay identical",
                 .observed = difference.text(),
                 .extent = difference.where(),
                 .fix = "take no seed from id(), hash(), the clock or the system's entropy",
                 .matters = "data-parallel ranks exchange only gradients, so each ends with a model of its own"};
}

std::optional<Finding> resume_finding(const Ending& unbroken, const Ending& resumed) {
  Finding finding{.cause = Cause("resume-differs"), .matters = "a run cannot be resumed as it was"};
  if (const std::string& error = unbroken.error.empty() ? resumed.error : unbroken.error; !error.empty()) {
    finding.message =
        fmt::format("a checkpoint cannot be {}: it {}", unbroken.error.empty() ? "resumed" : "saved", error);
    return finding;
  }
  const Difference difference(unbroken, resumed);
  if (!difference) return std::nullopt;
  finding.message = "a run that is resumed with its generators restored does not go on as the unbroken one";
  finding.observed = difference.text() + (difference.narrowed.empty() ? "" : ": " + difference.narrowed);
  finding.extent = difference.where();
  finding.fix = difference.narrowed.empty()
                    ? "keep the optimiser's own generator and counters in its state_dict, and load its state in the "
                      "dtypes that it was saved in"
                    : "override load_state_dict, as PyTorch's casts all state to the parameter's dtype";
  return finding;
}

}  // namespace

std::array<Check, 2> judge_processes(Bench& bench) {
  Optimizer::Start start = bench.start_of(1 << 13, 1 << 14);
  std::ranges::generate(start.weights, [&] { return bench.spread(-6, 1); });
  std::vector<float> gradients(start.weights.size());
  std::ranges::generate(gradients, [&] { return bench.gradient_scale(); });
  const auto run = [&](const std::vector<Optimizer::Leg>& legs, bool is_fresh) {
    bench.result.evaluations += legs.size() * rehearsed_steps * gradients.size();
    return bench.optimizer.rehearse(start, gradients, rehearsed_steps, legs, is_fresh);
  };
  const std::uint32_t seed = start.seed;
  const std::vector<Ending> here = run({{seed}, {seed + 1}}, false);
  Ending unbroken = here.front();

  // One fresh process is enough where all agrees. Otherwise this one's past, or the replica's, may be the cause.
  bool is_fresh = true;
  const std::vector<Optimizer::Leg> both{{seed}, {seed, unbroken.checkpoint}};
  std::vector<Ending> there = run(both, true);
  if (there.empty()) {
    is_fresh = false;
    there = run(both, false);
    bench.result.covered.untested += "; fresh processes, which could not make this optimiser";
  }
  const bool agrees = !Difference(unbroken, there.front()) && !resume_finding(unbroken, there.back());
  if (!agrees && is_fresh) {
    unbroken = run({{seed}}, true).at(0);
    if (unbroken.error.empty()) there.back() = run({{seed, unbroken.checkpoint}}, true).at(0);
  }
  std::array checks{exact_check("replicas", replica_finding(Difference(unbroken, there.front()))),
                    exact_check("resume", resume_finding(unbroken, there.back()))};

  std::vector<Fact>& facts = bench.result.facts;
  const Difference apart(here.front(), here.back());
  if (checks[0].verdict == Verdict::pass) {
    facts.push_back({"seeded-apart",
                     apart
                         ? fmt::format("between ranks with seeds of their own, {}: seed the optimiser's draws alike on "
                                       "every rank that holds the same weights",
                                       apart.text())
                         : "ranks stay identical whatever their seeds",
                     apart.weights});
  }
  if (agrees && apart) {
    const Difference lost(unbroken, run({{seed, unbroken.checkpoint, false}}, false).at(0));
    facts.push_back({"not-restored",
                     lost ? fmt::format("a resume that seeds again starts over from the draws of step 1, and {}: save "
                                        "and restore the generator's state with the checkpoint",
                                        lost.text())
                          : "a resume needs nothing but the optimiser's own state",
                     lost.weights});
  }
  return checks;
}

}  // namespace sraudit::training
