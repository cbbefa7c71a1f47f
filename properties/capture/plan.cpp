#include <sraudit/properties/capture/plan.hpp>

#include <fmt/format.h>
#include <cmath>
#include <sraudit/oracle/input_error.hpp>
#include <sraudit/properties/capture.hpp>
#include <sraudit/properties/capture/plan_writer.hpp>
#include <sraudit/properties/cases/landmarks.hpp>
#include <sraudit/properties/contract/vendors.hpp>
#include <sraudit/properties/contract/wording.hpp>
#include <sraudit/properties/dependence/reuse/schedule.hpp>
#include <unordered_set>
#include <utility>

namespace sraudit {
namespace {

constexpr std::uint64_t most_planned_rows = std::uint64_t{1} << 32;
constexpr std::uint64_t most_planned_inputs = std::uint64_t{1} << 20;
/// For each lane. Without words, no plan can pick the one draw in 2^16 that may move a representable input, so the
/// first rows past the usual ones all go to such inputs.
constexpr std::uint64_t usual_rows = std::uint64_t{1} << 20;
constexpr std::uint64_t further_exact_rows = std::uint64_t{1} << 19;
/// The next ones make room for calls of every size class.
constexpr std::uint64_t further_sized_rows = std::uint64_t{1} << 18;

Options first_slot(Options options, const Contract& reading) {
  options.contract = in_slot(reading, 0);
  if (options.contract.flush == Flush::detect) options.contract.flush = Flush::none;
  return options;
}

bool has_layout(const Signature& signature, const Contract& reading) {
  return signature.randomness.has_words() && !reading.layout.empty();
}

class CapturePlanner {
 public:
  CapturePlanner(const Signature& signature, const Options& options, PlanWriter::Take take)
      : readings_(readings(options.contract, signature)),
        cases(slot_signature(signature), first_slot(options, readings_.front())),
        random(options.seed),
        bits_(signature.randomness.bits),
        lanes_(signature.shape.lanes),
        budget_(options.budget.value_or(default_plan_size(signature, options))),
        out_(signature, random, readings_.front().reserved_bits, budget_, std::move(take)) {
    cases.adopt(cases.options.contract.flush);
  }

  void plan() {
    if (!cases.home) {
      out_.draws(budget_, codes_of(cases.landmarks(std::min(budget_ / 2, most_planned_inputs), random)), true);
    } else if (cases.signature.randomness.has_words()) {
      plan_words();
    } else {
      const std::uint64_t exact =
          std::min(budget_ - std::min(budget_, lanes_ * usual_rows), lanes_ * further_exact_rows);
      out_.hold_back(exact);
      const std::uint64_t cover = share_of_landmarks();
      const std::uint64_t rows = out_.left() - cover;
      plan_schedule(rows);
      plan_calls(std::min(rows / 76, std::uint64_t{1} << 15));
      plan_draws(cover);
      out_.hold_back(0);
      out_.draws(exact, representable());
    }
    out_.flush();
  }

 private:
  const Stretch& home() const { return cases.cast[*cases.home]; }

  Probe near(std::size_t stretch, double v, std::uint64_t gap = 0) const { return cases.near(stretch, v, gap); }

  std::uint64_t any_gap(std::size_t stretch) {
    return random.below(std::max<std::uint64_t>(cases.cast[stretch].whole_gaps(), 1));
  }

  static std::vector<Code> codes_of(const std::vector<Probe>& probes) {
    std::vector<Code> codes(probes.size());
    std::ranges::transform(probes, codes.begin(), &Probe::x);
    return codes;
  }

  /// The plainest stretch of each region and sign whose inputs reach into their gap, the home first.
  std::vector<std::size_t> plainest() const {
    std::vector<std::size_t> found{*cases.home};
    for (const bool negative : {false, true}) {
      for (const Region region : rounded_regions) {
        std::vector<std::size_t> own = cases.inexact(region);
        std::erase_if(own, [&](std::size_t stretch) { return cases.cast[stretch].negative != negative; });
        if (own.empty() || (region == home().region && negative == home().negative)) continue;
        found.push_back(std::ranges::min(own, {}, [&](std::size_t stretch) {
          const Stretch& in = cases.cast[stretch];
          return std::tuple(stretch != home().mirror, region == Region::near_zero ? -in.exponent : -in.dropped);
        }));
      }
    }
    return found;
  }

  std::vector<Probe> telling(std::size_t stretch) const {
    std::vector<Probe> probes;
    for (const std::uint64_t index : telling_inputs(cases.cast[stretch]))
      probes.push_back(cases.cast.probe(stretch, index));
    return probes;
  }

  // With words.

  void plan_words() {
    // The first rows come again at the very end, in a call whose length is one short of whole vectors.
    constexpr std::uint64_t vector = 16;
    const Code middle = near(*cases.home, 0.5).x;
    const std::uint64_t salt = random.next();
    const auto repeated = [&](std::uint64_t i) { return i % 4 < 2 ? 0 - i % 4 : mix(salt + i % vector); };
    const bool has_repeats = budget_ >= 64 * vector * lanes_;
    if (has_repeats) {
      for (std::uint64_t i = 0; i < vector; ++i) out_.group(middle, repeated(i));
      out_.hold_back(2 * vector * lanes_);
    }

    const std::uint64_t countable = shift_down(out_.left() / lanes_, bits_);
    if (has_layout(cases.signature, readings_.front())) {
      plan_thresholds();
    } else if (cases.input_count() <= countable) {
      for (const Probe& probe : cases.landmarks(countable, random)) every_word(probe.x);
    } else if (countable / 4 * 3 >= (bits_ <= 8 ? 1 : cases.inexact().size() + 64)) {
      plan_counts(middle, countable / 4 * 3);
    } else {
      plan_some_counts(std::min<std::uint64_t>(countable * 3 / 8, 256));
      plan_draws(share_of_landmarks());
    }

    out_.hold_back(0);
    for (std::uint64_t i = 1; has_repeats && (i < vector || (out_.written() / lanes_ + 1) % vector != 0); ++i)
      out_.group(middle, repeated(i));
  }

  void every_word(Code x) {
    for (std::uint64_t i = 0; i <= low_mask(bits_); ++i) out_.group(x, permute(i, bits_));
  }

  /// Both sides of each input's threshold under the declared layout, and then the extreme words.
  void plan_thresholds() {
    std::vector<Probe> probes =
        cases.landmarks_in_every_gap(std::clamp<std::uint64_t>(budget_ / lanes_ / 8, 1, most_planned_inputs), random);
    for (const std::size_t stretch : plainest()) std::ranges::copy(telling(stretch), std::back_inserter(probes));
    out_.shuffle(probes);
    // One input to round in each stretch comes first, for a small budget.
    std::vector<bool> is_taken(cases.cast.stretches().size());
    std::ranges::stable_partition(probes, [&](const Probe& probe) {
      const Stretch& in = cases.cast.of(probe);
      if (is_taken[probe.stretch] || (in.inexact() && probe.at.remainder == 0)) return false;
      is_taken[probe.stretch] = true;
      return true;
    });

    std::vector<std::array<Layout, 2>> layouts;
    for (const Contract& reading : readings_) {
      for (std::uint64_t slot = 0; slot < lanes_; ++slot) {
        const Contract own = in_slot(reading, static_cast<int>(slot));
        layouts.push_back({Layout::declared(own, bits_, false), Layout::declared(own, bits_, true)});
      }
    }
    std::vector<Code> x(lanes_);
    for (std::uint64_t round = 0; out_.left() > 0; ++round) {
      for (std::size_t i = 0; i < probes.size() && out_.left() > 0; ++i) {
        const std::size_t which = (i + round / 2) % layouts.size();
        const bool negative = cases.cast.of(probes[i]).negative;
        const Layout& layout = layouts[which].at(negative ? 1 : 0);
        const Wide count = readings_[which / lanes_].expect->on_magnitudes(negative).count(probes[i].at);
        const auto first_up =
            static_cast<std::uint64_t>(layout.largest() - std::clamp<Wide>(count, 1, layout.largest()) + 1);
        const std::array<std::uint64_t, 2> thresholds{first_up, first_up - 1};
        const std::array<std::uint64_t, 2> others{round == 1 ? layout.largest() : random.next() & layout.largest(),
                                                  round == 1 ? 0 : random.next() & layout.largest()};
        for (const std::uint64_t r : round % 2 == 0 ? thresholds : others) {
          for (Code& one : x) one = probes[random.below(probes.size())].x;
          x[which % lanes_] = probes[i].x;
          out_.group(x, layout.word(r, random.next()));
        }
      }
    }
  }

  /// Every word of `count` inputs to round, and a few words of many others.
  void plan_counts(Code middle, std::uint64_t count) {
    std::vector<Probe> wanted{cases.cast.probe_of(middle)};
    const auto want = [&](const std::vector<Probe>& more) { wanted.insert(wanted.end(), more.begin(), more.end()); };
    std::vector<Probe> one_each;
    for (const std::size_t stretch : cases.inexact())
      one_each.push_back(near(stretch, 0.7, std::max<std::uint64_t>(cases.cast[stretch].whole_gaps(), 1) - 1));
    out_.shuffle(one_each);
    if (count >= one_each.size() + 64) want(std::exchange(one_each, {}));
    want(telling(*cases.home));
    for (const std::size_t stretch : plainest())
      wanted.push_back(near(stretch, 0.35)), wanted.push_back(near(stretch, 0.7));
    want(one_each);
    for (std::uint64_t i = 1;
         home().whole_gaps() > 0 && shift_down(count / 2, home().dropped) > 0 && i <= low_mask(home().dropped); ++i)
      wanted.push_back(cases.cast.probe(*cases.home, i));
    for (const std::size_t stretch : plainest()) want(telling(stretch));
    std::vector<Probe> others = cases.landmarks_in_every_gap(std::min(2 * count, most_planned_inputs), random);
    out_.shuffle(others);
    want(others);

    std::unordered_set<Code> counted;
    std::vector<Code> settled;
    for (const Probe& probe : wanted) {
      if (!is_rounded(cases.cast.of(probe), probe)) {
        settled.push_back(probe.x);
      } else if (counted.size() < count && counted.insert(probe.x).second) {
        every_word(probe.x);
      }
    }
    out_.draws(std::min<std::uint64_t>(out_.left(), settled.size() * lanes_ << std::min(bits_ + 1, 8)), settled, true);
  }

  /// Every word of the few inputs on which most faults of probability show.
  void plan_some_counts(std::uint64_t count) {
    // A third has set bits all the way down, so a kernel that loses some low ones errs on it.
    std::vector<Probe> wanted;
    for (const std::size_t stretch : plainest()) wanted.push_back(near(stretch, 1 / 3.0));
    wanted.insert(wanted.begin() + 1, near(*cases.home, 1));
    std::ranges::copy(telling(*cases.home), std::back_inserter(wanted));
    std::unordered_set<Code> counted;
    for (const Probe& probe : wanted) {
      if (counted.size() < count && counted.insert(probe.x).second) every_word(probe.x);
    }
  }

  // With draws.

  std::uint64_t share_of_landmarks() const {
    return std::max(out_.left() * 3 / 64, std::min<std::uint64_t>(out_.left() / 2, 8 * cases.scope.size() * lanes_));
  }

  /// Inputs at one place in their gaps. A narrow word gives one input too few draws, so then there are many.
  std::vector<Code> alike(double v, const std::vector<std::size_t>& stretches) {
    std::vector<Code> x{near(*cases.home, v).x};
    for (int copy = 0; cases.signature.randomness.has_words() && bits_ < 24 && !stretches.empty() && copy < 255;
         ++copy) {
      const std::size_t stretch = stretches[random.below(stretches.size())];
      x.push_back(near(stretch, v, any_gap(stretch)).x);
    }
    return x;
  }

  std::vector<Code> representable() {
    std::vector<Code> x;
    std::ranges::transform(cases.exact_cases(8, random), std::back_inserter(x), &Probe::x);
    return x;
  }

  /// Spends what is left of the budget, `cover` of it on landmarks.
  void plan_draws(std::uint64_t cover) {
    const bool has_words = cases.signature.randomness.has_words();
    out_.draws(cover, codes_of(cases.landmarks(std::min(cover / 4, most_planned_inputs), random)), bits_ >= 12);

    // Past the usual budget, most goes to small errors at mid-gap, and to elements that share rare outcomes.
    const std::uint64_t usual = std::min(out_.left(), lanes_ * usual_rows);
    const std::uint64_t further = out_.left() - usual;
    const auto share = [&](std::uint64_t with_words, std::uint64_t without, std::uint64_t of_further) {
      return usual * (has_words ? with_words : without) / 64 + further * of_further / 64;
    };
    std::vector<std::size_t> whole = cases.inexact(home().region);
    std::erase_if(whole, [&](std::size_t stretch) { return cases.cast[stretch].whole_gaps() == 0; });
    // The gap's mean is taken in a binade that gets few other rows.
    std::optional<std::size_t> swept;
    if (whole.size() > 2) {
      swept = std::ranges::min(whole, {}, [&](std::size_t stretch) {
        const Stretch& in = cases.cast[stretch];
        return std::tuple(stretch == cases.home || in.negative, -in.dropped, std::abs(in.exponent));
      });
      std::erase(whole, *swept);
    }

    std::array<std::vector<Code>, 2> middling;
    for (const std::size_t stretch : cases.scope) {
      const Stretch& in = cases.cast[stretch];
      if (!in.inexact() || stretch == swept || position_of(in, input_near(in, 1)) < 0x1p-9) continue;
      std::vector<Code>& own = middling.at(in.region == Region::normal ? 0 : 1);
      // The last gap carries into the next binade.
      own.insert(own.end(), {near(stretch, 0.45, any_gap(stretch)).x,
                             near(stretch, 0.62, std::max<std::uint64_t>(in.whole_gaps(), 1) - 1).x});
      if (in.region != Region::normal) own.insert(own.end(), {near(stretch, 0.2).x, near(stretch, 0.85).x});
    }
    out_.draws(share(14, 23, 4), representable(), true);
    out_.draws(share(8, 8, 2), middling[0]);
    out_.draws(share(4, 4, 2), middling[1]);
    out_.draws(share(2, 3, 1), codes_of(telling(*cases.home)));
    plan_ladder(share(14, 17, 6), whole);
    if (!has_words && home().dropped >= 12)
      out_.draws(std::min<std::uint64_t>(further / 4 * 3, 3 << 20),
                 {near(*cases.home, std::ldexp(1, -std::min(home().dropped, 15))).x});

    std::vector<Code> middle;
    for (const double v : {0.4, 0.6}) std::ranges::copy(alike(v, whole), std::back_inserter(middle));
    // These inputs all differ, so they come last: only the first ones of a capture are tested one by one.
    const std::uint64_t sweep = swept ? std::min(share(8, 8, 2), out_.left()) : 0;
    out_.draws(out_.left() - sweep, middle);
    if (swept) {
      std::uint64_t turn = 0;
      const Stretch& in = cases.cast[*swept];
      out_.draws(out_.left(), [&] {
        // Steps of the golden ratio spread evenly.
        turn += 0x9e3779b97f4a7c15;
        const auto place = static_cast<std::uint64_t>(Wide{turn} * low_mask(in.dropped) >> 64);
        return in.code((any_gap(*swept) << in.dropped) + place + 1);
      });
    }
  }

  /// A kernel of k bits never goes up just under v = 2^-k, or always does just over 1 - 2^-k. That shows in about 32 *
  /// 2^k draws, so each rung gets twice the rows of the last.
  void plan_ladder(std::uint64_t rows, const std::vector<std::size_t>& stretches) {
    const int top = std::clamp(static_cast<int>(std::bit_width(rows / lanes_ / 128)) - 1, 3, 16);
    const double step = std::ldexp(1, -std::min(home().dropped, 24));
    for (int k = 2; k <= top; ++k) {
      const double v = std::ldexp(1, -std::min(k, std::max(home().dropped - 1, 1))) - step;
      std::vector<Code> x = alike(v, stretches);
      std::ranges::copy(alike(1 - v, stretches), std::back_inserter(x));
      out_.draws(rows >> (top - k + 1), x);
    }
  }

  /// The calls of an audit's search for reuse, in about a third of that many rows.
  void plan_schedule(std::uint64_t rows) {
    const std::uint64_t longest =
        std::min(std::bit_floor(rows / 8), cases.options.longest.value_or(usual_longest_call));
    if (longest == 0) return;
    const Schedule::Scale scale{
        .middling = rows >> 20 == 0 ? 0 : std::min<std::uint64_t>(std::bit_floor(rows >> 10), 1 << 14),
        .brief = rows >> 25 == 0 ? 0U : 1024U,
        .most_offsets = std::min<std::uint64_t>(rows >> 14, 4096)};
    const std::vector<SizedCall> sized = size_classes(longest, longest / 4 * 5, 1, random);
    for (const Schedule::Entry& call : Schedule::of(cases.signature.randomness, sized, scale, random).calls)
      out_.call(near(*cases.home, 0.5).x, call.length, cases.signature.randomness.has_seed() ? call.seed : 0,
                call.offset);
  }

  /// Calls on one input each, in which a dependence that is no copy shows best. They take about 12 units of rows.
  void plan_calls(std::uint64_t unit) {
    const Randomness& randomness = cases.signature.randomness;
    const Code half = near(*cases.home, 0.5).x;
    const Code quarter = near(*cases.home, 0.27).x;
    const std::uint64_t length = std::clamp<std::uint64_t>(unit / 16, 8, 1024);

    // Seeds that follow each other, and seeds one bit apart.
    const std::uint64_t base = out_.fresh_seed();
    const std::uint64_t seed_mask = low_mask(randomness.bits);
    for (const std::uint64_t seed : {0, 1, 2, 3, 42, 43}) out_.call(quarter, length, seed & seed_mask);
    out_.call(quarter, length, base);
    const int flips = randomness.has_seed() ? randomness.bits : 64;
    for (int bit = 0; bit < flips && unit >= 128; ++bit)
      out_.call(quarter, length * 64 / flips, (base ^ std::uint64_t{1} << bit) & seed_mask);

    for (const std::size_t stretch : plainest()) {
      const Code x = near(stretch, 0.7).x;
      const std::uint64_t seed = out_.fresh_seed();
      out_.call(x, unit / 4 + 3, seed);
      out_.call(x, unit / 4 + 3, (seed + 1) & seed_mask);
    }
    for (const std::uint64_t size : {1, 3, 7, 31, 100, 255}) {
      const Code x = near(*cases.home, size % 4 == 3 ? 0.73 : 0.4).x;
      for (std::uint64_t call = 0; call < std::min(unit / 2 / size, unit / 32); ++call)
        out_.call(x, size, out_.fresh_seed());
    }
    const std::uint64_t first_seed = out_.fresh_seed();
    for (std::uint64_t call = 0; call < std::min<std::uint64_t>(unit / 16, 512); ++call)
      out_.call(half, 16, (first_seed + call) & seed_mask);
    if (!randomness.has_seed()) return;

    const std::uint64_t seed = out_.fresh_seed();
    for (int again = 0; again < 2; ++again) out_.call(half, length, seed);
    if (!randomness.has_offset) return;
    for (const std::uint64_t cut : {std::uint64_t{1}, length / 3 | 1, length / 2})
      out_.call(half, length - cut, seed, cut);
    for (const int bit : {10, 16, 24, 31, 32, 33, 48}) out_.call(half, length, seed, std::uint64_t{1} << bit);
    // This one passes a multiple of 2^32, and the next starts there.
    const std::uint64_t carry = std::uint64_t{3} << 32;
    out_.call(half, length, seed, carry - length / 2);
    out_.call(half, length / 2, seed, carry);
  }

  std::vector<Contract> readings_;

 public:
  CastCases cases;
  Random random;

 private:
  int bits_;
  std::uint64_t lanes_;
  std::uint64_t budget_;
  PlanWriter out_;
};

}  // namespace

std::uint64_t default_plan_size(const Signature& signature, const Options& options) {
  const std::uint64_t rows = has_layout(signature, readings(options.contract, signature).front()) ? 1 << 16
                             : signature.randomness.has_words()                                   ? usual_rows
                                                                : usual_rows + further_exact_rows + further_sized_rows;
  // Of rows that may depend on each other, only one counts.
  return signature.shape.lanes * rows * std::min<std::uint64_t>(options.contract.dependent_within + 1, 32);
}

RowColumns plan_columns(const Signature& signature) {
  const bool has_words = signature.randomness.has_words();
  return {!has_words, !has_words || signature.shape.lanes > 1};
}

void make_plan(const Signature& signature, const Options& options,
               const std::function<void(std::span<const Row>)>& take) {
  validate_capture(options, signature);
  if (options.budget &&
      (*options.budget < static_cast<std::uint64_t>(signature.shape.lanes) || *options.budget > most_planned_rows))
    throw InputError(fmt::format("--budget is the plan's number of rows, from {} to 2^32", signature.shape.lanes));
  CapturePlanner(signature, options, take).plan();
}

std::string shortfall_of_plan(const Signature& whole, const Options& asked) {
  // Slots that have no bits of their own declared are planned alike, so two stand for all, in far less memory.
  Signature signature = whole;
  Options options = asked;
  if (whole.shape.lanes > 2 && asked.contract.vendor.empty() && asked.contract.layout.empty()) {
    signature.shape.lanes = 2;
    if (asked.budget) options.budget = *asked.budget / (whole.shape.lanes / 2);
  }
  std::vector<Row> held;
  CapturePlanner planner(signature, options,
                         [&](std::span<const Row> rows) { held.insert(held.end(), rows.begin(), rows.end()); });
  CastCases& cases = planner.cases;
  if (!cases.home) return "no input needs rounding, so any results are inconclusive";
  const std::uint64_t enough = default_plan_size(signature, options);
  const bool has_cycle = options.contract.period && !signature.randomness.has_seed();
  if (has_cycle && options.contract.period < enough)
    return "only the rows of one period count, so this can show a fault, but a right kernel may not pass: give the "
           "kernel its bits";
  if (options.budget.value_or(enough) >= enough) return {};

  // Runs a right kernel on the plan. Where only a wrong one is possible, it fails, which is a verdict too.
  held.reserve(std::min(options.budget.value_or(enough), enough));
  planner.plan();
  const Randomness& randomness = signature.randomness;
  std::set<std::size_t> reached;
  for (Row& row : held) {
    const Probe probe = cases.cast.probe_of(row.x);
    reached.insert(probe.stretch);
    const std::uint64_t draw = randomness.has_words()  ? row.word << (64 - randomness.bits)
                               : randomness.has_seed() ? mix(mix(row.seed) + row.offset + row.index)
                                                       : planner.random.next();
    const Fixed chance = cases.reference.probability(cases.cast.of(probe).negative, probe.at);
    row.y = fixed_share(draw, 64) + chance >= certain ? probe.up : probe.down;
  }
  const std::string advice = fmt::format("the default is {} rows", count_text(default_plan_size(whole, asked)));
  if (cases.declared_layout(false) == nullptr &&
      verify(signature, held, plan_columns(signature), options).check("probability").verdict == Verdict::inconclusive) {
    return fmt::format("this budget can show a fault, but is too small for a right kernel to pass: {}{}", advice,
                       randomness.has_words() ? ", and few are needed with --expect RULE:N and --layout" : "");
  }
  if (reached.size() == cases.scope.size()) return {};
  return fmt::format("this budget reaches only {} of the {} binades and special inputs of both signs: {}",
                     reached.size(), cases.scope.size(), advice);
}

}  // namespace sraudit
