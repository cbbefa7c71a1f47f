// The index of an audit's calls, and what it shows within a stream.
#include <sraudit/properties/dependence/reuse/search.hpp>

#include <fmt/format.h>
#include <cmath>
#include <numeric>
#include <ranges>
#include <sraudit/properties/contract/wording.hpp>
#include <sraudit/properties/dependence/weight.hpp>
#include <sraudit/properties/findings/findings.hpp>
#include <sraudit/properties/run/budgets.hpp>

namespace sraudit {
namespace {

constexpr const char* longer_period = "use a generator with a far longer period, and a counter of 64 bits";

/// Draws that come again sooner are the pair tests' to name.
constexpr std::int64_t least_distance = 64;

std::uint64_t elements_of(const Schedule& schedule) {
  return std::transform_reduce(schedule.calls.begin(), schedule.calls.end(), std::uint64_t{0}, std::plus(),
                               std::mem_fn(&Schedule::Entry::length));
}

}  // namespace

ReuseSearch::ReuseSearch(Prober& prober, Striper& striper, const Schedule& schedule)
    : prober_(prober), striper_(striper), randomness_(prober.signature.randomness), index_(elements_of(schedule)) {
  const Widening widening = prober.kernel.widening();
  starts_.push_back(0);
  for (const Entry& entry : schedule.calls) {
    calls_.push_back(striper.make(entry));
    runs_ += file(index_, static_cast<std::uint32_t>(calls_.size() - 1), calls_.back());
    starts_.push_back(starts_.back() + calls_.back().outcomes.size() / widening.own * widening.whole + widening.spare);
  }
}

std::uint64_t ReuseSearch::file(RunIndex& index, std::uint32_t number, const StripedCall& call) const {
  // A pin has no outcome, and is filed as going down. So a copy at any distance still has some runs in common.
  const auto spread =
      prober_.hidden_after == 0 ? std::nullopt : std::optional(call.outcomes.spread(prober_.hidden_after));
  const Outcomes& all = spread ? *spread : call.outcomes;
  // Near elements that depend on each other would make runs come again by chance.
  const std::size_t step = prober_.independence().stride;
  if (step == 1) return index.add(number, all);
  std::uint64_t runs = 0;
  for (std::size_t phase = 0; phase < step && all.size() / step > 64; ++phase)
    runs += index.add(number, all.slice(phase, (all.size() - phase + step - 1) / step, step), phase, step);
  return runs;
}

std::optional<std::uint64_t> ReuseSearch::distance_of(const Lead& lead) const {
  const Entry& earlier = calls_[lead.earlier].entry;
  const Entry& later = calls_[lead.later].entry;
  if (!randomness_.has_seed()) return starts_[lead.later] - starts_[lead.earlier] + lead.shift;
  return earlier.seed == later.seed ? std::optional(later.offset - earlier.offset + lead.shift) : std::nullopt;
}

bool ReuseSearch::is_explained(const Lead& lead, std::uint64_t period) const {
  const std::uint64_t near = prober_.true_distance(prober_.independence().stride - 1);
  if (lead.is_within_call() && lead.shift < std::max(least_distance, static_cast<std::int64_t>(near) + 1)) return true;
  // A kernel may take no draw for some inputs, which moves all that comes after them round the period.
  const StripedCall& later = calls_[lead.later];
  const auto others = std::ranges::find(later.stripes, StripedCall::Stripe::Kind::other, &StripedCall::Stripe::kind);
  if (period != 0 && lead.is_within_call() && lead.first >= period && others != later.stripes.end() &&
      lead.first >= prober_.true_distance(others->first))
    return true;
  const auto distance = distance_of(lead);
  return distance && period != 0 && (*distance + near) % period <= 2 * near;
}

bool ReuseSearch::is_affordable(const Lead& lead, CheckId id) {
  const std::uint64_t length = std::max(calls_[lead.earlier].entry.length, calls_[lead.later].entry.length);
  if (2 * length < prober_.remaining()) return true;
  prober_.card[id].unresolved =
      unsettled_text(fmt::format("a run of outcomes that comes again in a call of {} elements", count_text(length)));
  return false;
}

std::pair<const StripedCall::Stripe*, bool> ReuseSearch::element(const StripedCall& call, std::uint64_t index) const {
  const std::size_t block = prober_.hidden_after + 1;
  const std::size_t place = block == 1 ? index : index - index / block;
  if ((block > 1 && index % block == block - 1) || place >= call.outcomes.size()) return {};
  const StripedCall::Stripe& stripe = call.stripe_at(place);
  return {stripe.kind == StripedCall::Stripe::Kind::other ? nullptr : &stripe, call.outcomes[place]};
}

bool ReuseSearch::agree(const StripedCall& earlier, std::uint64_t one, const StripedCall& later,
                        std::uint64_t other) const {
  const auto [stripe, is_up] = element(earlier, one);
  const auto [other_stripe, is_other_up] = element(later, other);
  return one < earlier.entry.length && other < later.entry.length &&
         (stripe == nullptr || other_stripe == nullptr || is_up == is_other_up);
}

std::optional<ReuseSearch::Copy> ReuseSearch::compare(Lead lead, const StripedCall& earlier, const StripedCall& later,
                                                      double level) const {
  const std::size_t stride = prober_.independence().stride;
  // No element is in two pairs, and each side has one input, so that Fisher's test is exact.
  const auto table_at = [&](std::int64_t shift) {
    std::map<std::pair<Code, Code>, Copy> tables;
    const auto size =
        std::min<std::uint64_t>({lead.size(), 4096 * stride, lead.is_within_call() ? shift : ~std::uint64_t{0}});
    for (std::uint64_t i = lead.first; i < lead.first + size; i += stride) {
      const auto [one, is_one_up] = element(earlier, i - shift);
      const auto [other, is_other_up] = element(later, i);
      if (one == nullptr || other == nullptr) continue;
      Copy& copy = tables[{one->cell.probe.x, other->cell.probe.x}];
      copy.inputs = {one->cell.probe, other->cell.probe};
      copy.counts.add(is_one_up, is_other_up);
    }
    Copy largest;
    for (const auto& [inputs, copy] : tables) largest = copy.counts.pairs > largest.counts.pairs ? copy : largest;
    largest.earlier = earlier.entry, largest.later = later.entry, largest.lead = lead, largest.lead.shift = shift;
    return largest;
  };
  // Elements that share a draw blur the distance.
  const auto blur = static_cast<std::int64_t>(std::min<std::size_t>(stride - 1, 64));
  Copy copy = table_at(lead.shift);
  for (std::int64_t shift = lead.shift - blur; blur > 0 && shift <= lead.shift + blur; ++shift) {
    if (const Copy other = table_at(shift); correlation(other.counts) > correlation(copy.counts)) copy = other;
  }
  if (correlation(copy.counts) < 0.75 || stats::log_p_dependent(copy.counts) > level - std::log(2 * blur + 1))
    return std::nullopt;

  const auto goes_on = [&](std::uint64_t i) { return agree(earlier, i - copy.lead.shift, later, i); };
  while (goes_on(copy.lead.first - 1)) --copy.lead.first;
  while (goes_on(copy.lead.end)) ++copy.lead.end;
  return copy;
}

Finding ReuseSearch::finding_of(const Copy& copy, Cause cause, std::string message) const {
  const CaseSet& cases = prober_.cases;
  const Lead& lead = copy.lead;
  const std::uint64_t first = lead.first - lead.shift;
  const std::uint64_t end = lead.end - lead.shift;
  // Past an end that is not a call's, a few outcomes agree by chance.
  const bool is_sharp =
      (lead.first == 0 || first == 0) && (lead.end == copy.later.length || end == copy.earlier.length);
  const auto name_call = [&](const Entry& call) {
    return fmt::format("a call of {}{}{}", count_text(call.length),
                       randomness_.has_seed() ? fmt::format(" with the seed {:#x}", call.seed) : "",
                       call.offset == 0 ? "" : " at the offset " + count_text(call.offset));
  };
  const bool is_within = lead.is_within_call();
  Finding finding{
      .cause = cause,
      .message = std::move(message),
      .witness = witness_of(cases, copy.inputs[1], Source{0, copy.later.seed, lead.first, copy.later.length}),
      .expected = is_within ? "each element has a draw of its own" : "each call has draws of its own",
      .observed =
          fmt::format("elements {}{} to {} of {} go as {} to {} of {} do: on {}, {}", is_sharp ? "" : "from about ",
                      count_text(lead.first), count_text(lead.end - 1), name_call(copy.later), count_text(first),
                      count_text(end - 1), is_within ? "the same call" : name_call(copy.earlier),
                      name_input(cases, copy.inputs[1]), describe_table(copy.counts)),
      .fix = is_within ? "key each draw by the element's whole index in the call, in 64 bits, in every loop and thread"
             : randomness_.has_seed()
                 ? "hash the seed, the thread and the index together, as a counter-based generator does, and add "
                   "nothing to the seed"
                 : "keep the generator's state between calls, and advance it by the draws that each call takes"};
  if (copy.later.offset != 0) finding.witness->offset = fmt::format("{:#x}", copy.later.offset);
  return finding;
}

std::optional<ReuseSearch::Copy> ReuseSearch::confirm_within(const Lead& lead) {
  if (!is_affordable(lead, CheckId::lanes)) return std::nullopt;
  const StripedCall fresh = striper_.make_afresh(calls_[lead.later].entry);
  return compare(lead, fresh, fresh, prober_.card.alarms.spend());
}

std::optional<ReuseSearch::Period> ReuseSearch::period_within_call() {
  if (index_.leads().empty()) return std::nullopt;
  // Alone, as other calls may have had its runs first. Its start comes again, and then once more if there is room.
  const auto longest = static_cast<std::uint32_t>(
      std::ranges::max_element(calls_, {}, [](const StripedCall& call) { return call.entry.length; }) - calls_.begin());
  const std::uint64_t length = calls_[longest].entry.length;
  RunIndex own(length);
  file(own, longest, calls_[longest]);
  std::map<std::uint64_t, std::uint64_t> copied;
  for (const Lead& lead : own.leads()) copied[lead.shift] = lead.size();
  std::optional<Lead> shortest;
  for (const auto& [distance, size] : copied) {
    const Lead lead{longest, longest, static_cast<std::int64_t>(distance), distance,
                    std::min(length, distance + 8192 * prober_.independence().stride)};
    if (is_explained(lead, 0) || 4 * size < std::min(distance, length - distance) || 16 * (length - distance) < length)
      continue;
    if (2 * distance + 4096 < length && !copied.contains(2 * distance) && !copied.contains(3 * distance)) continue;
    shortest = lead;
    break;
  }
  if (!shortest || !is_affordable(*shortest, CheckId::lanes)) return std::nullopt;

  // A call of another length tells a period from threads that split each call alike.
  const std::uint64_t granule = prober_.kernel.widening().whole;
  const auto period = static_cast<std::uint64_t>(shortest->shift);
  const std::uint64_t wanted = (shortest->end + 1000 + granule) / granule * granule;
  const StripedCall fresh = striper_.make_afresh(
      {.length = wanted <= length ? wanted : (period + (length - period) / 2) / granule * granule});
  shortest->end = std::min(shortest->end, fresh.entry.length);
  auto copy = compare(*shortest, fresh, fresh, prober_.card.alarms.spend());
  if (!copy || copy->lead.size() < std::min(period, (fresh.entry.length - period) / 2)) return std::nullopt;
  // Pins and strides can hide all but some multiples of it.
  const auto count = std::views::iota(std::uint64_t{0}, std::min(period, 4096 * prober_.independence().stride));
  for (std::int64_t factor = 64; factor > 1; --factor) {
    const std::int64_t part = copy->lead.shift / factor;
    if (copy->lead.shift % factor == 0 &&
        std::ranges::all_of(count, [&](std::uint64_t i) { return agree(fresh, i, fresh, i + part); }))
      copy->lead.first = copy->lead.shift = part;
  }

  Period found{static_cast<std::uint64_t>(copy->lead.shift)};
  const std::uint64_t beyond = fresh.entry.length + prober_.kernel.widening().spare;
  if (!randomness_.has_seed() || randomness_.has_offset) {
    const StripedCall next = striper_.make({std::min<std::uint64_t>(length, 4096 * prober_.independence().stride),
                                            fresh.entry.seed, randomness_.has_offset ? beyond : 0});
    const Lead onward{0, 1, -static_cast<std::int64_t>(beyond % found.elements), 0, next.entry.length};
    found.spans_calls = onward.shift != 0 && compare(onward, fresh, next, prober_.card.alarms.spend());
  }
  found.finding = finding_of(*copy, "short-period",
                             fmt::format("{} every {} elements",
                                         found.spans_calls ? "the generator comes round" : "the draws of a call repeat",
                                         count_text(found.elements)));
  if (found.spans_calls) found.finding.fix = longer_period;
  weigh_copies(found.finding, static_cast<double>(length) / static_cast<double>(found.elements), length);
  return found;
}

std::optional<ReuseSearch::Period> ReuseSearch::period_between_calls() {
  // Offsets have one lead for it. A hidden generator has one for every call.
  std::map<std::uint64_t, std::vector<Lead>> by_distance;
  for (const Lead& lead : index_.leads()) {
    if (const auto distance = distance_of(lead); distance && !lead.is_within_call())
      by_distance[*distance].push_back(lead);
  }
  const auto found = std::ranges::find_if(
      by_distance, [&](const auto& one) { return randomness_.has_seed() || one.second.size() >= 64; });
  if (found == by_distance.end() || found->first < prober_.card.covered.longest_call / 2) return std::nullopt;
  std::uint64_t period = found->first;
  const std::uint64_t length =
      std::min<std::uint64_t>(prober_.card.covered.longest_call, 4096 * prober_.independence().stride);
  std::optional<Copy> copy;
  if (randomness_.has_seed()) {
    const StripedCall start = striper_.make_afresh({length});
    const std::uint64_t lead_in = period % prober_.kernel.widening().whole;
    const auto copy_at = [&](std::uint64_t offset) {
      return compare({0, 1, static_cast<std::int64_t>(lead_in), lead_in, length}, start,
                     striper_.make({length, start.entry.seed, offset - lead_in}), prober_.card.alarms.spend());
    };
    // A kernel that ignores its offset has the same draws at any other.
    if (!copy_at(period + 3 * length)) copy = copy_at(period);
    // The step that landed first may have gone round more than once.
    for (std::uint64_t factor = 8; copy && lead_in == 0 && factor > 1; --factor) {
      if (period % (factor * prober_.kernel.widening().whole) != 0) continue;
      if (const auto sooner = copy_at(period / factor)) copy = sooner, period /= factor;
    }
  } else {
    // The next call has the draws of an earlier one, wherever they came first.
    const auto number = static_cast<std::uint32_t>(calls_.size());
    const std::size_t known = index_.leads().size();
    const StripedCall next = striper_.make({length});
    file(index_, number, next);
    if (index_.leads().size() > known) {
      const Lead lead = index_.leads()[known];
      if (lead.earlier != number)
        copy =
            compare(lead, calls_[lead.earlier], next, prober_.card.alarms.spend() - std::log(starts_.back() * length));
    }
    calls_.push_back(next);
    starts_.push_back(starts_.back() + length);
  }
  if (!copy) return std::nullopt;
  Period cycle{period, true,
               finding_of(*copy, "short-period",
                          fmt::format("the generator comes round every {} elements", count_text(period)))};
  cycle.finding.fix = longer_period;
  weigh_pair(cycle.finding, 1, "only draws that far apart have it");
  return cycle;
}

std::optional<ReuseSearch::Period> ReuseSearch::find_period() {
  auto found = period_within_call();
  if (!found) found = period_between_calls();
  if (found) found->finding.accept = "--period " + std::to_string(found->elements);
  return found;
}

std::optional<ReuseSearch::Reuse> ReuseSearch::find_within_calls(std::uint64_t period) {
  std::vector<Lead> leads;
  std::ranges::copy_if(index_.leads(), std::back_inserter(leads),
                       [&](const Lead& lead) { return lead.is_within_call() && !is_explained(lead, period); });
  // The shortest calls, and in those the nearest copy. Threads with 32 bits of state meet by chance in long ones.
  std::ranges::stable_sort(leads, {}, [&](const Lead& lead) {
    return std::tuple(lead.runs == 1, calls_[lead.later].entry.length, lead.size() < 256, lead.shift);
  });
  const bool is_crowded = leads.size() >= 16 && std::ranges::count_if(leads, [](const Lead& lead) {
                                                  return lead.shift % 32 == 0;
                                                }) < std::ssize(leads) / 8;
  int tries = 0;
  for (const Lead& lead : leads) {
    const std::uint64_t length = calls_[lead.later].entry.length;
    if (is_crowded && length > prober_.scaled(1 << 20) && lead.size() < length / 256) continue;
    if (++tries > 4) break;
    const auto copy = confirm_within(lead);
    if (!copy) continue;
    const Lead& run = copy->lead;
    const bool is_elsewhere = copy->inputs[1].x != striper_.plain().x;
    Reuse reuse{finding_of(*copy, "shared-draws",
                           fmt::format("{}{} of a call of {} reuse the draws of those {} before",
                                       is_elsewhere ? "on some inputs, " : "",
                                       run.end == length && run.size() < length / 2
                                           ? fmt::format("the last {} elements", count_text(run.size()))
                                           : "elements",
                                       count_text(length), count_text(run.shift))),
                length <= 2 * Prober::call_length};
    reuse.input = copy->inputs[1];
    std::uint64_t copied = 0;
    for (const Lead& other : leads) copied += other.later == lead.later ? other.size() : 0;
    const double share =
        std::min(static_cast<double>(std::max(copied, run.size())) / static_cast<double>(length), 0.999);
    weigh_copies(reuse.finding, share <= 0.5 ? 1 + 2 * share : 1 / (1 - share), length);
    if (share >= 0.5) reuse.distance = static_cast<std::uint64_t>(run.shift);
    if (is_elsewhere)
      reuse.finding.extent = "seen on " + name_input(prober_.cases, copy->inputs[1]) + ", and not on " +
                             name_input(prober_.cases, striper_.plain());
    if (length > 4 * Prober::call_length && !is_elsewhere)
      reuse.finding.accept = "--longest " + std::to_string(std::bit_floor(length - 1) / 2);
    return reuse;
  }
  return std::nullopt;
}

}  // namespace sraudit
