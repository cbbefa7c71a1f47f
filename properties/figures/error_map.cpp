// The error in probability by source exponent and sign.
#include <fmt/format.h>
#include <cmath>
#include <sraudit/properties/contract/wording.hpp>
#include <sraudit/properties/figures/figures.hpp>
#include <sraudit/properties/sampling/sampler.hpp>

namespace sraudit {
namespace {

constexpr int most_columns = 160;
/// The score that chance gives none of a few thousand inputs.
constexpr double beyond_chance = 18;

void keep_larger(double& kept, double offered) {
  if (std::abs(offered) > std::abs(kept)) kept = offered;
}

/// Draws on two inputs of each stretch that was not counted. Returns how many each had.
std::uint64_t sample_errors(CastSession& session, std::uint64_t allowance, std::map<std::size_t, double>& errors) {
  std::vector<Cell> cells;
  for (const std::size_t stretch : session.inexact()) {
    if (session.ledger[stretch].counted > 0) continue;
    for (const double v : {0.3, 0.8}) cells.push_back(Cell::of(session, session.near(stretch, v), 0));
  }
  if (cells.empty() || !session.is_independent() || allowance < 16 * cells.size()) return 0;
  for (Cell& cell : cells) cell.wanted = allowance / cells.size();
  draw(session, cells);
  for (const Cell& cell : cells) {
    const bool differs = cell.score() >= beyond_chance && !cell.astray;
    keep_larger(errors[cell.probe.stretch],
                differs ? cell.frequency() - (cell.allowed.low + cell.allowed.high) / 2 : 0);
  }
  return cells.front().draws;
}

}  // namespace

void add_error_map(CastSession& session, std::uint64_t allowance) {
  std::map<std::size_t, double> errors;
  for (const std::size_t stretch : session.inexact()) {
    const Record& record = session.ledger[stretch];
    if (record.counted > 0) errors[stretch] = 0;
    if (breaks(record.worst, session.reference.tolerance)) errors[stretch] = to_double(record.worst->error);
  }
  const std::uint64_t draws = sample_errors(session, allowance, errors);

  std::vector<std::size_t> stretches = session.scope;
  std::erase_if(stretches, [&](std::size_t stretch) {
    const Stretch& in = session.cast[stretch];
    return in.region == Region::zero || in.region == Region::nan || in.region == Region::infinite ||
           (!in.in_range() && !session.ledger[stretch].stray);
  });
  if (stretches.empty()) return;
  const auto exponent_of = [&](std::size_t stretch) { return session.cast[stretch].exponent; };
  const auto [lowest, highest] = std::ranges::minmax(stretches, {}, exponent_of);
  const int step = (exponent_of(highest) - exponent_of(lowest)) / most_columns + 1;
  const bool both_signs = std::ranges::any_of(stretches, [&](std::size_t one) { return session.cast[one].negative; });

  // By row, then column.
  using MapCell = std::pair<int, int>;
  std::map<MapCell, double> largest;
  std::set<MapCell> strays;
  std::set<MapCell> suspects;
  for (const std::size_t stretch : stretches) {
    const Stretch& in = session.cast[stretch];
    const Record& record = session.ledger[stretch];
    const MapCell place{both_signs && !in.negative ? 1 : 0, in.exponent - (in.exponent - exponent_of(lowest)) % step};
    if (record.stray || record.moved) strays.insert(place);
    if (errors.contains(stretch) || !in.inexact()) keep_larger(largest[place], errors[stretch]);
    if (record.suspected && errors[stretch] == 0) suspects.insert(place);
  }

  Series map{"error, in gaps", Series::Mark::cells};
  for (const auto& [place, error] : largest)
    map.x.push_back(place.second), map.y.push_back(place.first), map.low.push_back(plotted(error));
  Figure figure{
      .id = "error-map",
      .title = "Error by exponent and sign",
      .caption = "The largest error in probability seen in each binade of the source, drawn as 0 within the tolerance.",
      .x_label = "source exponent",
      .series = {map},
      .rows = both_signs ? std::vector<std::string>{"negative", "positive"} : std::vector<std::string>{"positive"},
      .checks = {"probability", "symmetry", "neighbors", "overflow"}};
  if (step > 1) figure.caption += fmt::format(" A column holds {} binades.", step);
  if (draws > 0) {
    figure.caption += fmt::format(
        " Where words were not counted, two inputs had {} draws each, and an error that chance "
        "explains is drawn as 0.",
        count_text(draws));
  }
  for (const auto& [name, places] :
       {std::pair("a smaller error, seen by the checks", &suspects), {"a wrong result", &strays}}) {
    if (strays.empty() && suspects.empty()) break;
    Series& marks = figure.series.emplace_back(Series{name, Series::Mark::cells});
    for (const auto& [row, column] : *places) marks.x.push_back(column), marks.y.push_back(row);
  }
  if (!errors.empty() && (figure.series.size() > 1 || draws > 0 || session.signature.randomness.has_words()))
    session.card.figures.push_back(std::move(figure));
}

}  // namespace sraudit
