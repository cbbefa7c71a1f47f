#include <sraudit/properties/sampling/bounds.hpp>

#include <fmt/format.h>
#include <cmath>
#include <numbers>
#include <sraudit/properties/cases/landmarks.hpp>
#include <sraudit/properties/contract/wording.hpp>

namespace sraudit {
namespace {

/// The level at which all of that many intervals hold together, but for alpha.
double joint_level(const CastSession& session, std::size_t intervals) {
  return std::log(session.options.alpha / static_cast<double>(intervals));
}

RuledOut ruled_out_by(const CastSession& session, std::string where, std::span<const Cell> cells) {
  RuledOut result{std::move(where), 0, cells.front().draws};
  const double level = joint_level(session, cells.size());
  // An exact interval is slow, and lies within Hoeffding's. So most of many cells need none.
  std::vector<std::pair<double, const Cell*>> widest;
  for (const Cell& cell : cells) {
    const double error =
        to_double(magnitude(session.measure(cell.probe, cell.whole_gap, to_fixed(cell.frequency()), {}).error));
    widest.emplace_back(error + std::sqrt((std::numbers::ln2 - level) / 2 / static_cast<double>(cell.draws)), &cell);
    result.draws = std::min(result.draws, cell.draws);
  }
  std::ranges::sort(widest, std::greater());
  for (const auto& [most, cell] : widest) {
    if (most > result.bias) result.bias = std::max(result.bias, reach(error_bounds(cell->measurement(session, level))));
  }
  result.bias += session.reference.tolerance.luck(0.5);
  return result;
}

Spread spread_of(const CastSession& session, std::span<const Cell> calls) {
  const double ideal = to_double(mean_position(session.cast.of(calls.front().probe).dropped));
  Spread spread{calls.size(), calls.front().draws, pooled(calls).frequency() - ideal, 0, {1, -1}};
  for (const Cell& call : calls) {
    const double bias = call.frequency() - ideal;
    spread.standard_deviation += (bias - spread.mean) * (bias - spread.mean) / static_cast<double>(calls.size() - 1);
    spread.range = {std::min(spread.range[0], bias), std::max(spread.range[1], bias)};
  }
  spread.standard_deviation = std::sqrt(spread.standard_deviation);
  return spread;
}

void estimate_bias(CastSession& session, const SurveyPlan& drawn) {
  Bias& bias = session.sampled_bias;
  bias.estimated = true;
  std::vector<Measurement> inputs;
  std::optional<Measurement> mean;
  for (const Cell& cell : drawn.deep) {
    if (session.cast.of(cell.probe).region == Region::normal)
      inputs.push_back(cell.measurement(session, joint_level(session, drawn.deep.size())));
  }
  if (!drawn.calls.empty() && session.cast[*session.home].region == Region::normal) {
    mean = pooled(drawn.calls).measurement(session, joint_level(session, 1));
    bias.spread = spread_of(session, drawn.calls);
  }
  for (const std::size_t stretch : session.inexact(Region::normal)) {
    const Record& record = session.ledger[stretch];
    if (record.most_biased) inputs.push_back(*record.most_biased);
    if (record.most_biased_mean &&
        (!mean || least_size(bias_bounds(*record.most_biased_mean)) > least_size(bias_bounds(*mean)))) {
      mean = record.most_biased_mean;
    }
  }
  if (mean) bias.mean = to_double(mean->bias), bias.mean_interval = bias_bounds(*mean);
  for (const Measurement& input : inputs) {
    const Bounds before = bias.worst_interval.value_or(Bounds{});
    bias.worst = std::max(bias.worst ? std::get<double>(*bias.worst) : 0, to_double(magnitude(input.bias)));
    bias.worst_interval = {std::max(before[0], least_size(bias_bounds(input))),
                           std::max(before[1], reach(bias_bounds(input)))};
  }
}

/// Five places across the home stretch's first gap, and the whole of it.
std::vector<Cell> certified_cells(const CastSession& session) {
  const std::size_t stretch = session.options.at ? session.inexact().front() : *session.home;
  const Stretch& in = session.cast[stretch];
  std::set<std::uint64_t> indices;
  for (const double v : {0.125, 0.27, 0.5, 0.73, 0.875}) indices.insert(input_near(in, v));
  std::vector<Cell> cells;
  cells.reserve(indices.size() + 1);
  for (const std::uint64_t index : indices) cells.push_back(Cell::of(session, session.cast.probe(stretch, index), 0));
  if (in.whole_gaps() > 0) cells.push_back(gap_cell(session, stretch, 0, 0));
  return cells;
}

/// With counts there is nothing to draw: the bound either holds or does not.
void certify_counts(CastSession& session, const Rational& bound) {
  for (const std::size_t stretch : session.inexact()) {
    const auto& worst = session.ledger[stretch].worst;
    if (worst && magnitude(worst->error) > to_fixed(bound)) {
      session.card[CheckId::probability].unresolved =
          fmt::format("the error cannot be bounded by {}: it reaches {}", share_text(bound),
                      share_text(to_rational(magnitude(worst->error))));
    }
  }
}

}  // namespace

void state_bounds(CastSession& session, const SurveyPlan& drawn) {
  std::map<Region, std::vector<Cell>> deep;
  for (const Cell& cell : drawn.deep) deep[session.cast.of(cell.probe).region].push_back(cell);
  for (const auto& [region, cells] : deep) {
    session.card.ruled_out.push_back(
        ruled_out_by(session, fmt::format("{} inputs across the gap ({})", cells.size(), name_of(region)), cells));
  }
  if (!drawn.calls.empty())
    session.card.ruled_out.push_back(ruled_out_by(session, "the mean over one gap", {{pooled(drawn.calls)}}));

  std::vector<Cell> each;
  std::ranges::copy_if(drawn.each, std::back_inserter(each),
                       [&](const Cell& cell) { return cell.draws == drawn.each.front().draws && !cell.whole_gap; });
  if (!each.empty())
    session.card.ruled_out.push_back(
        ruled_out_by(session, fmt::format("{} inputs, from every binade and sign", each.size()), each));
  estimate_bias(session, drawn);
}

void certify(CastSession& session) {
  const Rational& bound = *session.options.certify;
  certify_counts(session, bound);
  if (session.card.ruled_out.empty()) return;

  Status& status = session.card[CheckId::probability];
  if (session.population()) {
    status.unresolved = "calls share draws, so more of them bound the error no better";
    return;
  }
  std::vector<Cell> cells = certified_cells(session);
  const double epsilon = bound.to_double();
  // Each cell is looked at after its planned draws, and after each doubling of them.
  constexpr int looks = 8;
  const double level = session.card.alarms.spend() - std::log(looks * static_cast<double>(cells.size()));
  RuledOut certified{fmt::format("{} places across one gap, certified", cells.size()), 0, ~std::uint64_t{0}};
  for (int look = 0; look < looks && !cells.empty(); ++look) {
    double needed = 0;
    for (Cell& cell : cells) {
      const double planned = stats::draws_to_bound((cell.allowed.low + cell.allowed.high) / 2, epsilon, level);
      cell.wanted =
          look == 0 ? Runner::padded(static_cast<std::uint64_t>(std::clamp(planned, 1.0, 0x1p60))) : cell.draws;
      cell.wanted *= cell.wanted >> 50 == 0 ? cost_of_draw(session) : 1;
      needed += static_cast<double>(cell.wanted);
    }
    if (needed > static_cast<double>(session.remaining())) {
      const double budget = std::ceil(std::log2(needed * 1.5 + static_cast<double>(session.evaluations())));
      status.unresolved = fmt::format("bounding the error by {} takes {} more draws: run with --budget 2^{}",
                                      share_text(bound), count_text(static_cast<Wide>(needed)),
                                      std::max(budget, std::floor(std::log2(session.budget)) + 1));
      return;
    }
    session.workspace.progress().planned = session.evaluations() + static_cast<std::uint64_t>(needed);
    draw(session, cells);
    std::erase_if(cells, [&](const Cell& cell) {
      const Measurement seen = cell.measurement(session, level);
      const Bounds error = error_bounds(seen);
      if (breaks(seen, cell.whole_gap ? session.reference.mean_tolerance : session.reference.tolerance)) {
        cell.whole_gap ? session.ledger.record_gap(seen) : session.ledger.record(seen);
        session.ledger.narrow(seen.stretch, [](const Behaviour&) { return false; });
      }
      if (least_size(error) > epsilon) {
        status.unresolved = fmt::format("the error cannot be bounded by {}: it is at least {}", share_text(bound),
                                        estimate_text(least_size(error)));
      }
      if (reach(error) > epsilon) return false;
      certified = {certified.where, std::max(certified.bias, reach(error)), std::min(certified.draws, cell.draws)};
      return true;
    });
    if (!status.unresolved.empty()) return;
  }
  if (cells.empty()) {
    session.card.ruled_out.insert(session.card.ruled_out.begin(), certified);
  } else {
    status.unresolved = fmt::format("the error is too near {} to be bounded by it", share_text(bound));
  }
}

}  // namespace sraudit
