// What the kernel does across one gap: the one where a fault was found, or else the plainest.
#include <fmt/format.h>
#include <cmath>
#include <numbers>
#include <sraudit/properties/cases/landmarks.hpp>
#include <sraudit/properties/checks/explanation.hpp>
#include <sraudit/properties/contract/wording.hpp>
#include <sraudit/properties/counting/counting.hpp>
#include <sraudit/properties/dependence/outcomes.hpp>
#include <sraudit/properties/figures/figures.hpp>
#include <sraudit/properties/findings/findings.hpp>
#include <sraudit/properties/sampling/sampler.hpp>

namespace sraudit {
namespace {

using enum Series::Mark;

constexpr int most_inputs = 64;
constexpr int profile_bits = 4;
/// The results kept of each input, for the mean of one that strays.
constexpr std::size_t kept_results = 64;
constexpr double interval_level = 1e-3;

struct Input {
  Probe probe;
  double v = 0;
  /// The probability of going away from zero. Empty where some results are neither neighbor.
  std::optional<Measurement> up;
};

struct Focus {
  /// An input of the gap that is not representable.
  Probe inside;
  /// What a finding says of one of its inputs.
  std::optional<Measurement> witness;
  bool has_fault = true;
};

Focus choose_gap(const CastSession& session) {
  const std::vector<std::size_t> stretches = session.inexact();
  const auto around = [&](std::size_t stretch, std::uint64_t index) {
    const Stretch& in = session.cast[stretch];
    return session.cast.probe(stretch,
                              in.position(index).remainder != 0 ? index : input_near(in, 0.5, in.gap_of(index)));
  };
  std::optional<Probe> stray;
  for (const std::size_t stretch : stretches) {
    for (const auto& seen : {session.ledger[stretch].stray, session.ledger[stretch].moved}) {
      if (seen && (!stray || is_simpler(session.cast, stretch, seen->probe.index, stray->stretch, stray->index)))
        stray = seen->probe;
    }
  }
  if (stray) return {around(stray->stretch, stray->index)};
  if (const auto worst = choose_witness(session, stretches, &Record::worst, session.reference.tolerance))
    return {around(worst->stretch, worst->index), worst};
  if (const auto mean = choose_witness(session, stretches, &Record::worst_mean, session.reference.mean_tolerance))
    return {around(mean->stretch, mean->index)};
  return {.inside = session.near(*session.home, 0.5), .has_fault = false};
}

class GapFigures {
 public:
  explicit GapFigures(CastSession& session)
      : session_(session), focus_(choose_gap(session)), in_(session.cast.of(focus_.inside)) {
    const Rank floor = in_.floor + in_.gap_of(focus_.inside.index) * in_.rank_step;
    inner_ = session.signature.to.magnitude(floor);
    width_ = session.signature.to.magnitude(floor + in_.rank_step) - inner_;
    // An axis shows values where a few digits tell them apart, and otherwise the way across the gap.
    shows_values_ = width_ >= Rational(1, 256) && inner_ < 65536 && width_ * 256 >= inner_;
    choose_inputs();
  }

  void add(std::uint64_t allowance) {
    if (inputs_.empty() || allowance < inputs_.size() * 4 * kept_results) return;
    measure(allowance / inputs_.size() - 3 * kept_results);
    add_values();
    add_mean();
    if (std::ranges::any_of(inputs_, [](const Input& input) { return input.up.has_value(); })) {
      add_error();
      add_variance();
    }
    add_profiles();
  }

 private:
  /// Every input, or a spread that keeps step with no count of random bits.
  void choose_inputs() {
    const Format& from = session_.signature.from;
    const Wide first = from.floor_rank(inner_);
    const Wide end = from.floor_rank(inner_ + width_);
    std::set<Wide> ranks{first, first + 1, end - 1, in_.first_rank + focus_.inside.index};
    for (int i = 0; i < most_inputs; ++i) {
      const double place = (i + 0.3 + std::fmod(i * std::numbers::phi, 1) / 3) / most_inputs;
      ranks.insert(end - first <= most_inputs
                       ? first + i
                       : from.floor_rank(inner_ + width_ * Rational::dyadic(std::llround(0x1p52 * place), -52)));
    }
    for (const Wide rank : ranks) {
      if (rank > from.largest_rank(in_.negative) || (rank == 0 && (in_.negative || !from.has_zero))) continue;
      const Rational v = (from.magnitude(static_cast<Rank>(rank)) - inner_) / width_;
      const Probe probe = session_.cast.probe_of(from.encode(in_.negative, static_cast<Rank>(rank)));
      const Stretch& own = session_.cast.of(probe);
      // The one word on which an inclusive rule moves a representable input is not counted here.
      if (v == 0 && session_.reference.probability(in_.negative, {0, in_.dropped}) != 0) continue;
      if (v >= 0 && v < 1 && own.in_range() && !own.flushed && session_.may_run(own))
        inputs_.push_back({probe, v.to_double()});
    }
  }

  void measure(std::uint64_t each) {
    const Randomness& randomness = session_.signature.randomness;
    if (randomness.has_words() && (Wide{1} << randomness.bits) <= std::min<std::uint64_t>(each, 4096)) {
      for (Input& input : inputs_) take(input, count_every_word(session_, input.probe));
      method_ = fmt::format("Counted over all {} words", count_text(Wide{1} << randomness.bits));
    } else if (!randomness.has_words() || !count_in_order(each)) {
      sample(each);
    }
  }

  void take(Input& input, const Count& count) const {
    if (!count.astray) input.up = session_.ledger.measure(input.probe.stretch, input.probe.index, count.up);
  }

  bool count_in_order(std::uint64_t each) {
    const auto& layout = session_.layouts[focus_.inside.stretch];
    if (!layout || cost_by_layout(*layout) > each / 2) return false;
    std::vector<Input*> inexact;
    std::vector<Probe> probes;
    for (Input& input : inputs_) {
      if (input.v > 0) inexact.push_back(&input), probes.push_back(input.probe);
    }
    const std::vector<Count> counts = count_by_layout(session_, probes, *layout);
    if (!std::ranges::all_of(counts, [](const Count& count) { return count.regular || count.astray; })) return false;
    for (std::size_t i = 0; i < counts.size(); ++i) take(*inexact[i], counts[i]);
    if (inputs_.front().v == 0)
      take(inputs_.front(), {.astray = session_.ledger[focus_.inside.stretch].moved.has_value()});
    method_ = "Counted from the word at which each input starts to go up";
    return true;
  }

  void sample(std::uint64_t each) {
    // Over many calls, because one call may have only one draw.
    const std::uint64_t calls = session_.independence().holds_within(Prober::call_length) ? 4 : 32;
    std::vector<Cell> cells;
    cells.reserve(inputs_.size());
    for (const Input& input : inputs_) cells.push_back(Cell::of(session_, input.probe, 0));
    for (std::uint64_t call = 0; call < calls; ++call) {
      for (Cell& cell : cells) cell.wanted = std::max<std::uint64_t>(each / 2 / calls, 1);
      draw(session_, cells);
    }
    for (std::size_t i = 0; i < cells.size(); ++i) {
      if (!cells[i].astray) inputs_[i].up = cells[i].measurement(session_, std::log(interval_level));
    }
    has_intervals_ = !session_.population();
    method_ = fmt::format("From {} draws of each input{}", count_text(cells.front().draws),
                          has_intervals_ ? fmt::format(", with {:g}% intervals", 100 * (1 - interval_level))
                                         : ", with no intervals because the draws are not independent");
  }

  /// A place in gaps from the inner neighbor, as the axes show it.
  double shown(double v) const { return plotted(shows_values_ ? inner_.to_double() + v * width_.to_double() : v); }

  std::string label(std::string_view what) const {
    return fmt::format("{}{}{}", in_.negative ? "magnitude of " : "", what, shows_values_ ? "" : ", in gaps");
  }

  /// The place of a result in gaps. Empty where it is too far off to draw.
  std::optional<double> place_of(const Probe& probe, Code y) const {
    if (const Outcome outcome = session_.cast.judge(probe, y); outcome != Outcome::stray)
      return outcome == Outcome::up ? 1 : 0;
    const auto value = session_.signature.result_format().value(y);
    if (!value) return std::nullopt;
    const Rational place = ((in_.negative ? -*value : *value) - inner_) / width_;
    return place.abs() <= 32 ? std::optional(place.to_double()) : std::nullopt;
  }

  Figure& start(std::string id, std::string title, std::string caption, std::string y_label,
                std::vector<std::string> checks) {
    return session_.card.figures.emplace_back(Figure{.id = std::move(id),
                                                     .title = std::move(title),
                                                     .caption = std::move(caption),
                                                     .x_label = label("input x"),
                                                     .y_label = std::move(y_label),
                                                     .checks = std::move(checks)});
  }

  Series diagonal() const { return {"y = x", dashed, {shown(0), shown(1)}, {shown(0), shown(1)}}; }

  /// A point for each measured input, at f(its probability, the input).
  template <class F>
  Series measured(std::string name, F f) const {
    Series series{std::move(name), points};
    for (const Input& input : inputs_) {
      if (!input.up) continue;
      series.x.push_back(shown(input.v));
      series.y.push_back(plotted(f(to_double(input.up->up), *input.up)));
      if (!has_intervals_) continue;
      const auto [low, high] = input.up->sample->interval;
      // The variance peaks at one half, and so can be largest inside the interval.
      const auto ends = std::minmax({f(low, *input.up), f(high, *input.up), f(std::clamp(0.5, low, high), *input.up)});
      series.low.push_back(input.v == 0 ? series.y.back() : plotted(ends.first));
      series.high.push_back(input.v == 0 ? series.y.back() : plotted(ends.second));
    }
    return series;
  }

  std::vector<Code> codes() const {
    std::vector<Code> x(inputs_.size());
    std::ranges::transform(inputs_, x.begin(), [](const Input& input) { return input.probe.x; });
    return x;
  }

  void add_values() {
    const std::vector<Code> y = session_.evaluate(codes());
    Series right{"one draw", stems};
    Series wrong{"neither neighbor", stems};
    std::vector<std::string> unshown;
    const auto add_result = [&](const Probe& probe, double v, Code result) {
      const auto place = place_of(probe, result);
      if (!place) return unshown.push_back(name_result(session_, result));
      Series& series = session_.cast.judge(probe, result) == Outcome::stray ? wrong : right;
      series.x.push_back(shown(v)), series.low.push_back(shown(v)), series.y.push_back(shown(*place));
    };
    for (std::size_t i = 0; i < y.size(); ++i) {
      if (y.size() <= 40 || i % 2 == 0) add_result(inputs_[i].probe, inputs_[i].v, y[i]);
    }
    const Record& record = session_.ledger[focus_.inside.stretch];
    for (const auto& stray : {record.stray, record.moved}) {
      if (stray && in_.gap_of(stray->probe.index) == in_.gap_of(focus_.inside.index))
        add_result(stray->probe, to_double(to_fixed(stray->probe.at)), stray->y);
    }
    const Rational sign = in_.negative ? -1 : 1;
    std::string caption = fmt::format(
        "Each stem runs from an input to its result. This and the next figures show the gap from {} to {} "
        "({}){}.",
        (sign * inner_).text(), (sign * (inner_ + width_)).text(), name_of(in_.region),
        focus_.has_fault ? ", where a fault was found" : "");
    if (!unshown.empty())
      caption += fmt::format(" {} result(s) lie too far off to draw, such as {}.", unshown.size(), unshown.front());
    Figure& figure = start("values", "Rounded values", caption, label("result"), {"neighbors", "exact-values"});
    figure.series = {right,
                     {"round to nearest", steps, {shown(0), shown(0.5), shown(1)}, {shown(0), shown(1), shown(1)}},
                     diagonal()};
    if (!wrong.x.empty()) figure.series.push_back(wrong);
  }

  /// "bias −3/64 of a gap", where that is known exactly.
  std::string bias_label() const {
    if (!std::ranges::all_of(inputs_, [](const Input& input) { return input.up.has_value(); })) return {};
    std::optional<Fixed> bias;
    const auto is_exact = [](const Input& input) { return !input.up->sample; };
    const auto& mean = session_.ledger[focus_.inside.stretch].most_biased_mean;
    if (in_.whole_gaps() > 0 && in_.dropped < 8 && inputs_.size() == 1U << in_.dropped &&
        std::ranges::all_of(inputs_, is_exact)) {
      bias = 0;
      for (const Input& input : inputs_) *bias += input.up->bias >> in_.dropped;
    } else if (mean && !mean->sample && in_.gap_of(mean->index) == in_.gap_of(focus_.inside.index)) {
      bias = mean->bias;
    }
    if (!bias) return {};
    const std::string size = share_text(to_rational(magnitude(*bias)));
    return *bias == 0 ? ": bias 0" : fmt::format(": bias {}{} of a gap", *bias < 0 ? "−" : "+", size);
  }

  void add_mean() {
    Series astray{"with wrong results", points};
    for (const Input& input : inputs_) {
      if (input.up) continue;
      double sum = 0;
      for (const Code y : session_.evaluate(std::vector<Code>(kept_results, input.probe.x)))
        sum += place_of(input.probe, y).value_or(std::numeric_limits<double>::quiet_NaN());
      if (!std::isnan(sum)) astray.x.push_back(shown(input.v)), astray.y.push_back(shown(sum / kept_results));
    }
    Series mean = measured("mean result", [&](double up, const Measurement&) { return shown(up); });
    if (mean.x.empty() && astray.x.empty()) return;
    Figure& figure =
        start("mean", "Mean result" + bias_label(),
              fmt::format("An unbiased kernel lies on the line, and one below it drifts toward zero. {}.", method_),
              label("mean result"), {"mean-bias", "probability"});
    figure.series = {std::move(mean), diagonal()};
    if (astray.x.empty()) return;
    figure.series.push_back(astray);
    figure.caption += fmt::format(" An input with wrong results shows the mean of {} draws.", kept_results);
  }

  void add_error() {
    const double slack = plotted(to_double(session_.reference.tolerance.slack()));
    Figure& figure = start(
        "probability-error", "Error in probability",
        fmt::format("The chance of going away from zero, less what {} gives. {}.", session_.reference.name(), method_),
        "error, in gaps", {"probability", "symmetry"});
    const auto error = [](double up, const Measurement& at) {
      return at.sample ? up - to_double(at.up - at.error) : to_double(at.error);
    };
    figure.series = {measured("measured", error),
                     {"tolerance: " + session_.reference.tolerance.text(),
                      band,
                      {shown(0), shown(1)},
                      {0, 0},
                      {-slack, -slack},
                      {slack, slack}}};
    if (!has_intervals_) figure.series.front().mark = stems;
    if (const auto& witness = focus_.witness) {
      const auto [low, high] = error_bounds(*witness);
      figure.series.push_back({"the finding's input",
                               points,
                               {shown(position_of(in_, witness->index))},
                               {plotted(to_double(witness->error))},
                               {plotted(low)},
                               {plotted(high)}});
    }
  }

  void add_variance() {
    Series ideal{"(a − x)(x − b)", dashed};
    for (int i = 0; i <= 32; ++i) ideal.x.push_back(shown(i / 32.0)), ideal.y.push_back(i * (32 - i) / 1024.0);
    start("variance", "Variance",
          "Ideal rounding follows the parabola. A kernel that always rounds one way has no variance.",
          "variance, in gaps²", {"variance"})
        .series = {measured("measured", [](double up, const Measurement&) { return up * (1 - up); }), ideal};
  }

  struct Row {
    std::string name;
    std::vector<bool> up;
  };

  std::vector<Row> rows_of_words() const {
    const int bits = session_.signature.randomness.bits;
    const Layout* layout = bits > profile_bits ? session_.layouts[focus_.inside.stretch].get() : nullptr;
    const int span = layout != nullptr ? layout->bits() : bits;
    std::vector<Row> rows;
    for (std::uint64_t i = 0; i <= low_mask(std::min(span, profile_bits)); ++i) {
      const auto r =
          span <= profile_bits ? i : static_cast<std::uint64_t>(Wide{i} * low_mask(span) / low_mask(profile_bits));
      const std::uint64_t word = layout != nullptr ? layout->word(r) : r;
      const std::vector<Code> y = session_.evaluate(codes(), std::vector(inputs_.size(), word));
      Row& row = rows.emplace_back(Row{fmt::format("{:#x}", word)});
      for (std::size_t k = 0; k < y.size(); ++k)
        row.up.push_back(session_.cast.judge(inputs_[k].probe, y[k]) == Outcome::up);
    }
    return rows;
  }

  std::vector<Row> rows_of_seed(std::uint64_t seed) const {
    std::vector<Row> rows(1 << profile_bits);
    for (std::size_t lane = 0; lane < rows.size(); ++lane) rows[lane].name = std::to_string(lane);
    for (const Input& input : inputs_) {
      const Outcomes call = Outcomes::draw(session_, Pattern::of(input.probe), Runner::vector_length, seed);
      for (std::size_t lane = 0; lane < rows.size(); ++lane) rows[lane].up.push_back(input.v > 0 && call[lane]);
    }
    std::ranges::stable_sort(rows, {}, [](const Row& row) { return std::ranges::count(row.up, true); });
    return rows;
  }

  void add_profiles() {
    const Randomness& randomness = session_.signature.randomness;
    if (!randomness.has_words() && !randomness.has_seed()) return;
    const std::uint64_t seed = randomness.has_seed() ? session_.fresh_seed() : 0;
    const std::vector<Row> rows = randomness.has_words() ? rows_of_words() : rows_of_seed(seed);
    const std::string which =
        !randomness.has_words() ? fmt::format("The first {} elements behind the seed {:#x}", rows.size(), seed)
        : randomness.bits <= profile_bits ? "Every word"
                                          : fmt::format("{} of the 2^{} words", rows.size(), randomness.bits);
    Figure& figure = start("profiles", randomness.has_words() ? "Profile of each random word" : "Profile of each draw",
                           fmt::format("{}, and the inputs that each sends away from zero.", which),
                           randomness.has_words() ? "word" : "index in the call", {});
    Series up{"away from zero", spans};
    for (const Row& row : rows) {
      for (std::size_t i = 0; i < inputs_.size(); ++i) {
        if (!row.up[i]) continue;
        if (i == 0 || !row.up[i - 1])
          up.x.push_back(shown(inputs_[i].v)), up.y.push_back(static_cast<double>(figure.rows.size())),
              up.high.push_back(0);
        up.high.back() = shown(i + 1 < inputs_.size() ? inputs_[i + 1].v : 1);
      }
      figure.rows.push_back(row.name);
    }
    const double top = static_cast<double>(rows.size()) - 0.5;
    figure.series = {up, {"", band, {shown(0), shown(1)}, {0, 0}, {-0.5, -0.5}, {top, top}}};
  }

  CastSession& session_;
  const Focus focus_;
  const Stretch& in_;
  /// The gap's end nearer to zero, as a magnitude.
  Rational inner_;
  Rational width_;
  bool shows_values_ = false;
  bool has_intervals_ = false;
  std::vector<Input> inputs_;
  std::string method_;
};

}  // namespace

void add_gap_figures(CastSession& session, std::uint64_t allowance) {
  if (!session.inexact().empty() && session.options.half != Options::Half::draws) GapFigures(session).add(allowance);
}

}  // namespace sraudit
