#include <sraudit/properties/optimizer/figures.hpp>

#include <fmt/format.h>
#include <algorithm>
#include <sraudit/properties/optimizer/departures.hpp>

namespace sraudit::training {
namespace {

Series series_over(const Track& track, std::string name, Series::Mark mark, auto value_at) {
  Series series{std::move(name), mark};
  for (std::size_t stop = 0; stop <= Track::stops; ++stop) {
    series.x.push_back(static_cast<double>(track.step_at(stop)));
    series.y.push_back(value_at(stop));
  }
  return series;
}

Series travel_of(const Track& track, const Course& course, const Cell& cell, std::string name, Series::Mark mark) {
  const std::vector<double> start = held_weights(course.front(), cell, nullptr);
  return series_over(track, std::move(name), mark, [&](std::size_t stop) {
    const std::vector<double> now = held_weights(course[stop], cell, nullptr);
    double sum = 0;
    for (std::size_t i = 0; i < cell.size; ++i) sum += track.heading(cell, cell.first + i) * (now[i] - start[i]);
    return sum / static_cast<double>(cell.size);
  });
}

}  // namespace

void draw_courses(const Track& track, const std::vector<Storage>& storages, const Course& own, const Course& reference,
                  const Course& wide, std::vector<Figure>& figures) {
  using enum Series::Mark;
  const Cell* shrinking = nullptr;
  for (const Cell& cell : track.cells) {
    if (cell.parameter != 0 || !cell.is_large) continue;
    if (cell.gradients == Gradients::shrinking) shrinking = &cell;
    const bool is_decay = cell.gradients == Gradients::zero;
    figures.push_back({.id = "trajectory",
                       .title = fmt::format("Weights under {} gradients", name_of(cell.gradients)),
                       .caption = fmt::format("The mean of {} weights that start near 1.5.", cell.size),
                       .x_label = "step",
                       .y_label = is_decay ? "decayed by" : "moved by",
                       .series = {travel_of(track, own, cell, "this optimiser", line),
                                  travel_of(track, reference, cell, "reference", dashed)},
                       .checks = {is_decay ? "decay" : "trajectory"}});
  }
  for (const Storage& storage : storages) {
    const StoredTensor& tensor = storage.tensor;
    if (shrinking == nullptr || tensor.parameter != 0 || tensor.name == StoredTensor::weights ||
        storage.is(Storage::Kind::full) || storage.is(Storage::Kind::remainder))
      continue;
    const auto size_in = [&](const Course& course) {
      return [&](std::size_t stop) { return mean_magnitude(course[stop], *shrinking, tensor.name); };
    };
    Figure& figure = figures.emplace_back(
        Figure{.id = "state",
               .title = label_of(tensor) + " under shrinking gradients",
               .caption = fmt::format("It is stored {}. The gradients fall to an eighth at step {}.", storage.text,
                                      track.step_at(Track::stops / 4)),
               .x_label = "step",
               .y_label = "mean magnitude",
               .series = {series_over(track, "this optimiser", line, size_in(own))},
               .checks = {"trajectory"}});
    if (find(wide.back(), tensor) != nullptr)
      figure.series.push_back(series_over(track, "binary32", dashed, size_in(wide)));
  }
}

}  // namespace sraudit::training
