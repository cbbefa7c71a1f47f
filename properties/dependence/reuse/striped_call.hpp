#pragma once

#include <sraudit/properties/dependence/dependence.hpp>
#include <sraudit/properties/dependence/reuse/schedule.hpp>

namespace sraudit {

/// A call of a schedule, after it was made. Most of it is one input, for the index. A long one also has stripes of all
/// kinds of input, so that it is judged for every check. Places count as the prober's do.
struct StripedCall {
  struct Stripe {
    enum class Kind {
      plain,
      binade,  ///< an input like the plain one, from another binade
      other,   ///< its outcomes are of no use to the index
    };

    Kind kind = Kind::plain;
    std::size_t first = 0;
    std::size_t size = 0;
    Cell cell;
  };

  Schedule::Entry entry;
  /// In order, and with no holes.
  std::vector<Stripe> stripes;
  Outcomes outcomes{0};

  const Stripe& stripe_at(std::size_t place) const {
    return *std::prev(std::ranges::upper_bound(stripes, place, {}, &Stripe::first));
  }
};

/// Lays calls out, the same for the same length, and makes them. Wrong results go to the cases.
class Striper {
 public:
  Striper(Prober& prober, const Levels& levels);

  StripedCall make(const Schedule::Entry& entry);
  /// The same, with a fresh seed where the kernel takes one.
  StripedCall make_afresh(Schedule::Entry entry);

  const Probe& plain() const { return plain_; }

 private:
  std::vector<StripedCall::Stripe> lay_out(const Schedule::Entry& entry, std::size_t size) const;

  Prober& prober_;
  Probe plain_;
  std::vector<Probe> binades_;
  /// Those on which a wrong probability shows soonest, and those with one right result.
  std::vector<Probe> telling_;
  std::vector<Probe> settled_;
};

}  // namespace sraudit
