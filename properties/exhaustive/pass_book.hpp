#pragma once

#include <sraudit/properties/ledger/observations.hpp>

/// The accounts of a pass: which of its units are done, what they showed, and who is running the others.
namespace sraudit {

/// The units from `first` up to, but not including, `end`.
struct UnitRange {
  std::uint64_t first = 0;
  std::uint64_t end = 0;

  std::uint64_t size() const { return end - first; }
};

struct UnitSet {
  /// The end of each range, under its first unit. No two touch.
  std::map<std::uint64_t, std::uint64_t> ranges;

  /// Throws std::logic_error if one of the units is there already.
  void add(UnitRange range);
  std::uint64_t size() const;
  /// The first range of units below `end` that are missing. It is empty if none is.
  UnitRange first_missing(std::uint64_t end) const;
};

/// Some units of a pass, done.
struct Share {
  UnitSet units;
  /// Evaluations also count those that only pad a call.
  std::uint64_t cases = 0;
  std::uint64_t evaluations = 0;
  /// Some were run beside other threads.
  bool threaded = false;
  Observations observed;

  /// Throws std::logic_error if the two have a unit in common.
  void merge(const Share& other);
};

/// What all who work on one pass must agree on.
struct PassPlan {
  /// "enumeration", "sweep" and so on.
  std::string name;
  std::uint64_t units = 0;
  std::uint64_t cases = 0;
  /// A digest of which cases each unit holds, and of how they are judged.
  std::uint64_t meaning = 0;
  /// A digest of some of the kernel's results.
  std::uint64_t results = 0;

  bool operator==(const PassPlan&) const = default;
};

/// A process hands in the work that it has done since its last claim, and asks for more.
struct Claim {
  /// Tells the pass from the others of its job.
  std::string key;
  PassPlan plan;
  /// Work that a checkpoint of format 2 holds under this plan counts too.
  std::optional<PassPlan> plan_in_format_2;
  Share done;
  std::uint64_t wanted = 0;
  /// It will do no more, and waits for the total.
  bool is_last = false;
};

struct Grant {
  /// Fewer units than were wanted, perhaps, and none only when none is left.
  UnitRange units;
  /// Those of all the work that has been handed in.
  std::uint64_t evaluations = 0;
  /// The audit is interrupted, so units that were granted earlier are to be dropped.
  bool stop = false;
  /// The answer to a last claim: every unit, unless the audit is interrupted.
  Share total;
};

struct PassBook {
  PassPlan plan;
  Share done;
  /// The units that are done or being run.
  UnitSet taken;

  /// Enters a claim's work, and grants it a fair part of what is left for that many processes.
  Grant answer(const Claim& claim, int processes);
  bool is_complete() const { return done.units.first_missing(plan.units).size() == 0; }
};

}  // namespace sraudit
