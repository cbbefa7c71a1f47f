#pragma once

#include <functional>
#include <memory>
#include <set>
#include <sraudit/adapters/formula.hpp>
#include <sraudit/properties/cases/random.hpp>
#include <sraudit/properties/checks.hpp>
#include <sraudit/properties/contract/layout.hpp>
#include <sraudit/properties/ledger/ledger.hpp>

namespace sraudit {

/// Cases of one sign and region that a kernel is likely to treat alike: for a cast, a stretch.
struct Group {
  Region region = Region::normal;
  bool negative = false;
  /// The binade of its exact values, or 0 if they have many.
  int exponent = 0;
  std::uint64_t size = 0;
  bool has_inexact = false;
  bool has_exact = false;
  /// A declared flush to zero decides the result.
  bool flushed = false;
  /// Any value of the destination is a right result, and need not be the same each time.
  bool allows_any = false;
  /// The gaps that it fills evenly.
  std::uint64_t gaps = 0;
  /// The positions in a gap that it reaches.
  Bounds reach{0, 1};
  /// Next to zero: by how many binades it lies below the smallest value.
  std::optional<int> depth;
  std::optional<std::size_t> mirror;

  bool in_range() const { return region <= Region::zero; }
  /// Whether it has cases of the kind that a check judges. False for those that do not go by case, as `lanes`.
  bool is_judged_by(CheckId id) const;
};

/// Cases across a gap, in the order of their positions. Position 0 is its lower end, and position `size` its upper.
struct Gap {
  std::uint64_t size = 0;
  std::function<Probe(std::uint64_t position)> at;
};

/// What a kernel can be asked, and what may come of it: numbered cases in groups. Every kind of kernel with exact
/// results has one, so that all share their probes. A Probe is one case: `stretch` is its group, and `x` its number,
/// which for a cast is the input's code.
class CaseSet {
 public:
  /// Cases in the areas that are left out are never run.
  CaseSet(Signature of, Options chosen, std::set<Area> left_out);
  CaseSet(const CaseSet&) = delete;
  CaseSet& operator=(const CaseSet&) = delete;
  virtual ~CaseSet() = default;

  virtual Probe numbered(Code number) const = 0;
  virtual Probe probe(std::size_t group, std::uint64_t index) const = 0;
  /// The inexact case of a group that lies nearest to the position v.
  virtual Probe near(std::size_t group, double v, std::uint64_t gap) const = 0;
  Probe near(std::size_t group, double v) const { return near(group, v, 0); }
  /// The case whose exact value is the negative of this one's.
  virtual std::optional<Probe> mirror(const Probe& probe) const = 0;
  /// About `count` cases from all over the scope.
  virtual std::vector<Probe> landmarks(std::uint64_t count, Random& random) const = 0;
  /// At most `each` representable ones from every group in the scope.
  virtual std::vector<Probe> exact_cases(std::uint64_t each, Random& random) const = 0;
  /// For each sign and binade of the results that has one, an inexact case near the position v.
  virtual std::vector<Probe> in_every_binade(double v) const;
  /// The cases that show the order of a group's words best. Empty if there are too few.
  virtual std::optional<Gap> gap_for(std::size_t group) const = 0;
  /// Cases at random from the evenly filled gap whose first inexact case is `first`.
  virtual void pick_from_gap(const Probe& first, Random random, std::span<Code> numbers) const = 0;

  virtual Operands operands(Code number) const = 0;
  /// Writes the operands of some cases to the start of a call.
  virtual void load(const Call& call, std::span<const Code> numbers) const = 0;

  /// A result on the destination's grid.
  virtual Decoded read(Code y) const = 0;
  virtual Outcome judge(const Probe& probe, Code y) const = 0;
  /// Judges a result, and keeps it if it is stray.
  Outcome note(const Probe& probe, const Source& source, Code y) {
    if ((y != probe.down && y != probe.up) || !of(probe).in_range()) return note_unusual(probe, source, y);
    return y == probe.down ? Outcome::down : Outcome::up;
  }
  /// The same, and compares it with the declared layout.
  Outcome see(const Probe& probe, const Source& source, Code y);
  /// How many of the expected rule's integers send a case up. Empty where the rule does not decide the result.
  virtual std::optional<Wide> declared_count(const Probe& probe) const = 0;
  /// A probability against the contract and ideal SR: of a case, or of the gap whose first inexact case it is.
  virtual Measurement measure(const Probe& probe, bool whole_gap, Fixed up, std::optional<Sample> sample) const = 0;

  const Group& of(const Probe& probe) const { return groups[probe.stretch]; }
  /// The groups of the scope that have cases to round, in one region or in all.
  std::vector<std::size_t> inexact(std::optional<Region> region = {}) const;
  /// The layout that the contract declares for cases of that sign, if it does.
  const Layout* declared_layout(bool negative) const;

  const Signature signature;
  const Options options;
  const std::set<Area> avoided;
  Reference reference;
  /// The kind of flush that results are judged by.
  Flush judged_flush = Flush::none;

  std::vector<Group> groups;
  /// The groups under audit, and the plainest one with cases to round, which need not be among them.
  std::vector<std::size_t> scope;
  std::optional<std::size_t> home;
  /// For each group, the layout under which its words can be counted without running them all.
  std::vector<std::shared_ptr<const Layout>> layouts;

 private:
  virtual Outcome note_unusual(const Probe& probe, const Source& source, Code y) = 0;
  virtual void note_misplaced(const Stray& seen) = 0;

  std::vector<Layout> declared_layouts_;
};

/// The check that a stray result fails, of a case at that position.
CheckId check_of_stray(const Group& in, Position at);

inline double position_of(const Probe& probe) { return to_double(to_fixed(probe.at)); }

}  // namespace sraudit
