#pragma once

#include <functional>
#include <set>
#include <sraudit/properties/checks.hpp>
#include <sraudit/properties/contract/cast.hpp>
#include <sraudit/stats/budget.hpp>

namespace sraudit {

/// Why a check fails that does so only because stray results do, and why one has no verdict beside shared draws.
inline constexpr const char* follows_from_strays = "follows from the wrong results";
inline constexpr const char* needs_independence = "no bound can be set on the bias until draws are independent";

/// How far a check has got.
struct Status {
  /// Set once its planned probes have run.
  std::optional<Evidence> covered;
  bool applicable = true;
  /// Why it has no verdict although its probes ran.
  std::string unresolved;
  /// It fails for the cause that another check's finding names.
  bool fails_with_another = false;
  std::string summary;
  std::vector<Finding> findings;
  /// What it saw on the inputs of each region. A pass means only that it saw nothing wrong on one of them.
  std::set<std::pair<Region, Verdict>> regions;

  bool failed() const { return fails_with_another || !findings.empty(); }
  void follow(std::string why) { fails_with_another = true, summary = std::move(why); }
  void follow(CheckId cause) { follow("follows from " + std::string(name_of(cause))); }
};

/// How each check has fared so far, and all else that goes into the report.
class Scorecard {
 public:
  explicit Scorecard(double alpha) : alarms(alpha) {}

  Status& operator[](CheckId id) { return statuses_.at(static_cast<std::size_t>(id)); }
  const Status& operator[](CheckId id) const { return statuses_.at(static_cast<std::size_t>(id)); }

  void cover(std::initializer_list<CheckId> ids, Evidence evidence) {
    for (const CheckId id : ids) (*this)[id].covered = cut_short ? std::min(evidence, Evidence::probed) : evidence;
  }

  /// The first reason that a check is given stays.
  void exclude(std::initializer_list<CheckId> ids, const std::string& why) {
    for (const CheckId id : ids) {
      if ((*this)[id].applicable) (*this)[id] = {.applicable = false, .summary = why};
    }
  }

  /// Returns whether there was a finding.
  bool add(CheckId id, std::optional<Finding> finding) {
    if (finding) (*this)[id].findings.push_back(std::move(*finding));
    return finding.has_value();
  }

  /// Every test that can fail a check takes its level from here.
  stats::FalseAlarmBudget alarms;
  /// An interruption left some of a pass undone.
  bool cut_short = false;
  /// Why the checks that are not covered yet have no verdict.
  std::string stopped = "the kernel failed before its probes had run";

  /// As in a Result.
  std::string coverage;
  std::vector<RuledOut> ruled_out;
  std::vector<std::string> notes;
  std::vector<std::string> matches;
  std::vector<Fact> facts;
  std::vector<Figure> figures;
  Covered covered;

 private:
  std::array<Status, all_checks.size()> statuses_;
};

/// What one job has found of a kernel, or of one of its slots or outputs, and how it ran.
struct Part {
  Result result;
  /// Of the kernel as it is called.
  Signature signature;
  int slots = 1;
  int threads = 1;
  /// Which reading of a vendor's contract it was judged by.
  std::string reading;
  std::uint64_t budget = 0;
  double alpha_spent = 0;
};

/// Takes a job's result so far.
using Publish = std::function<void(const Part&)>;

}  // namespace sraudit
