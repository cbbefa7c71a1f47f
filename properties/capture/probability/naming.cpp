#include <sraudit/properties/capture/probability/naming.hpp>

#include <sraudit/properties/cases/landmarks.hpp>

namespace sraudit {
namespace {

/// With fewer counted inputs than this, some unusual behaviour fits by chance.
constexpr std::uint64_t telling_count = 4;

bool is_usual(const Behaviour& behaviour) { return behaviour.kind <= Behaviour::Kind::rule; }

/// Whether behaviours agree on every input of the stretches. One stretch speaks for all of its sign that drop as many
/// bits.
bool agree(const CastCases& cases, std::span<const Behaviour* const> rivals, std::span<const std::size_t> stretches) {
  std::set<std::pair<int, bool>> tried;
  for (const std::size_t stretch : stretches) {
    const Stretch& in = cases.cast[stretch];
    if (!tried.emplace(in.dropped, in.negative).second) continue;
    for (const std::uint64_t index : telling_inputs(in)) {
      const Fixed first = rivals.front()->probability(in, index);
      if (std::ranges::any_of(rivals, [&](const Behaviour* one) { return one->probability(in, index) != first; }))
        return false;
    }
  }
  return true;
}

/// The behaviour of a region, if it is a usual one.
const Behaviour* settle(CastCases& cases, Region region, const std::vector<bool>& seen, const Behaviour* of_normal) {
  const std::vector<std::size_t> all = cases.inexact(region);
  std::vector<std::size_t> measured;
  std::uint64_t counted = 0;
  for (const std::size_t stretch : all) {
    if (seen[stretch] && cases.ledger[stretch].fitting) measured.push_back(stretch);
    counted += cases.ledger[stretch].counted;
  }
  if (measured.empty()) return nullptr;

  std::vector<const Behaviour*> fitting;
  for (const std::size_t behaviour : *cases.ledger[measured.front()].fitting) {
    if (std::ranges::all_of(measured, [&](std::size_t stretch) { return cases.ledger[stretch].fits(behaviour); }))
      fitting.push_back(&cases.behaviours[behaviour]);
  }
  std::vector<const Behaviour*> usual;
  std::ranges::copy_if(fitting, std::back_inserter(usual), [](const Behaviour* one) { return is_usual(*one); });

  const Behaviour* settled = nullptr;
  if (std::ranges::count(usual, of_normal) > 0) {
    settled = of_normal;
  } else if (!usual.empty() && agree(cases, usual, measured)) {
    settled = usual.front();
  }
  const bool is_unusual = usual.empty() && !fitting.empty() && (counted == 0 || counted >= telling_count);
  for (const std::size_t stretch : all) {
    if (!cases.ledger[stretch].fitting) continue;
    // Where no behaviour fits the whole region, a stretch that was counted well keeps its own.
    const bool stands_alone = fitting.empty() && cases.ledger[stretch].counted >= 4 * telling_count;
    cases.ledger.narrow(stretch, [&](const Behaviour& one) {
      return stands_alone || &one == settled || (is_unusual && std::ranges::binary_search(fitting, &one));
    });
  }
  return settled;
}

}  // namespace

const Behaviour* keep_settled_names(CastCases& cases, const std::vector<bool>& seen) {
  const Behaviour* of_normal = settle(cases, Region::normal, seen, nullptr);
  for (const Region region : {Region::subnormal, Region::near_zero}) settle(cases, region, seen, of_normal);
  return of_normal;
}

}  // namespace sraudit
