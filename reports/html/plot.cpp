#include <sraudit/reports/html/plot.hpp>

#include <algorithm>
#include <cmath>
#include <functional>
#include <span>
#include <sraudit/reports/html/axis.hpp>

namespace sraudit::detail {
namespace {

using enum Series::Mark;

constexpr std::size_t most_series = 16;
constexpr std::size_t most_points = 700;
constexpr std::size_t most_rows = 32;
constexpr int colours = 6;
constexpr int shades = 5;
constexpr double width = 460;

struct Point {
  double x = 0;
  double y = 0;
  double low = 0;
  double high = 0;
};

/// What a series lacks is NaN.
std::vector<Point> points_of(const Series& series) {
  const auto at = [](const std::vector<double>& values, std::size_t i) {
    return i < values.size() ? values[i] : std::numeric_limits<double>::quiet_NaN();
  };
  std::vector<Point> all;
  for (std::size_t i = 0; i < series.x.size(); i += (series.x.size() - 1) / most_points + 1)
    all.push_back({series.x[i], at(series.y, i), at(series.low, i), at(series.high, i)});
  return all;
}

/// The least distance between values that differ, or `alone`.
double spacing(std::vector<double> values, double alone) {
  std::erase_if(values, [](double value) { return !std::isfinite(value); });
  std::ranges::sort(values);
  double least = std::numeric_limits<double>::infinity();
  for (std::size_t i = 1; i < values.size(); ++i) {
    if (values[i] > values[i - 1]) least = std::min(least, values[i] - values[i - 1]);
  }
  return std::isfinite(least) ? least : alone;
}

std::size_t letters_in(const std::string& text) {
  return std::ranges::count_if(text, [](char letter) { return (letter & 0xc0) != 0x80; });
}

/// Sets the exponent of a number's label, for SVG or for HTML.
Html typeset(const std::string& label, bool is_svg = true) {
  const std::size_t caret = label.find('^');
  if (caret == std::string::npos) return markup("{}", label);
  return is_svg ? markup(R"({}<tspan dy="-5">{}</tspan>)", label.substr(0, caret), label.substr(caret + 1))
                : markup("{}<sup>{}</sup>", label.substr(0, caret), label.substr(caret + 1));
}

/// References lie behind what was measured, and lines behind points.
int layer_of(Series::Mark mark) {
  return mark == band ? 0 : mark == dashed ? 1 : mark == points || mark == stems ? 3 : 2;
}

class Plot {
 public:
  explicit Plot(const Figure& figure)
      : figure_(figure),
        series_(figure.series.data(), std::min(figure.series.size(), most_series)),
        x_(figure.log_x),
        y_(figure.log_y) {
    std::vector<double> columns;
    std::vector<double> rows;
    for (const Series& series : series_) {
      if (series.mark != bars && series.mark != cells) continue;
      for (const Point& point : points_of(series)) columns.push_back(point.x), rows.push_back(point.y);
    }
    column_ = spacing(columns, 1);
    row_ = figure.rows.empty() ? spacing(rows, 1) : 1;
    for (const Series& series : series_) include(series);
    for (std::size_t row = 0; row < std::min(figure.rows.size(), most_rows); ++row) {
      y_ticks_.push_back({static_cast<double>(row), clipped(figure.rows[row], 18)});
      y_.include(y_ticks_.back().value - 0.5), y_.include(y_ticks_.back().value + 0.5);
    }
    const bool fills = !figure.rows.empty() || has(cells);
    x_.close(fills ? 0 : 0.03);
    y_.close(fills ? 0 : 0.06);
    if (figure.rows.empty()) y_ticks_ = y_.ticks(5);
    std::size_t longest = 1;
    for (const Tick& tick : y_ticks_) longest = std::max(longest, letters_in(tick.label));
    left_ = 14 + 7.6 * static_cast<double>(longest);
    top_ = figure.y_label.empty() ? 8 : 28;
    const auto count = static_cast<double>(y_ticks_.size());
    bottom_ = top_ + (figure.rows.empty() ? 224 : std::max(std::min(90 * count, 224.0), 14 * count));
  }

  Html svg() const {
    Html drawn;
    for (const Tick& tick : y_ticks_) {
      if (figure_.rows.empty())
        drawn += markup(R"(<path class="{}" d="M{:.1f} {:.1f}H{}"/>)", tick.value == 0 ? "axis" : "grid", left_,
                        down(tick.value), right);
      drawn += markup(R"(<text x="{:.1f}" y="{:.1f}" class="end">{}</text>)", left_ - 7, down(tick.value) + 4,
                      typeset(tick.label));
    }
    for (const Tick& tick : x_.ticks(5)) {
      drawn +=
          markup(R"(<path class="axis" d="M{0:.1f} {1:.1f}v5"/><text x="{0:.1f}" y="{2:.1f}" class="mid">{3}</text>)",
                 across(tick.value), bottom_, bottom_ + 20, typeset(tick.label));
    }
    drawn += markup(R"(<path class="axis" d="M{:.1f} {:.1f}H{}"/>)", left_, bottom_, right);
    for (const int layer : {0, 1, 2, 3}) {
      for (const Series& series : series_) {
        if (layer_of(series.mark) == layer)
          drawn += markup(R"(<g class="{}">{}</g>)", colour_of(series), marks(series));
      }
    }
    return markup(R"(<svg viewBox="0 0 {} {:.0f}" role="img" aria-label="{}">{}<text y="14" class="name">{}</text>)"
                  R"(<text x="{:.1f}" y="{:.1f}" class="name mid">{}</text></svg>)",
                  width, bottom_ + 46, figure_.title, drawn, clipped(figure_.y_label, 70), (left_ + right) / 2,
                  bottom_ + 40, clipped(figure_.x_label, 64));
  }

  Html legend() const {
    Html items;
    for (const Series& series : series_) {
      if (series.mark == cells && !series.low.empty()) {
        items += scale_of(series);
      } else if (!series.name.empty() && !series.x.empty()) {
        items += markup(R"(<li class="{}"><i class="key {}"></i>{}</li>)", colour_of(series), name_of(series.mark),
                        clipped(series.name, 200));
      }
    }
    return markup(R"(<ul class="legend">{}</ul>)", items);
  }

 private:
  static constexpr double right = width - 16;

  bool has(Series::Mark mark) const { return std::ranges::count(series_, mark, &Series::mark) > 0; }
  double across(double x) const { return left_ + x_.share(x) * (right - left_); }
  double down(double y) const { return bottom_ - y_.share(y) * (bottom_ - top_); }
  bool shows(const Point& point) const { return x_.can_show(point.x) && y_.can_show(point.y); }

  void include(const Series& series) {
    for (const Point& point : points_of(series)) {
      if (!x_.can_show(point.x)) continue;
      x_.include(point.x), y_.include(point.y);
      if (series.mark == bars || series.mark == cells)
        x_.include(point.x - column_ / 2), x_.include(point.x + column_ / 2);
      if (series.mark == bars || (series.mark == stems && !starts_at_low(series))) y_.include(0);
      if (series.mark == cells) {
        y_.include(point.y - row_ / 2), y_.include(point.y + row_ / 2);
      } else if (series.mark == spans) {
        x_.include(point.high);
      } else {
        y_.include(point.low), y_.include(point.high);
      }
    }
  }

  static bool starts_at_low(const Series& series) { return !series.low.empty() && series.high.empty(); }

  /// One reference is grey. Several need colours to be told apart.
  std::string colour_of(const Series& series) const {
    const auto is_grey = [&](const Series& one) {
      return one.mark == band || &one == std::to_address(std::ranges::find(series_, dashed, &Series::mark));
    };
    if (is_grey(series)) return "grey";
    if (series.mark == cells) return &series == &series_.back() ? "ink" : "grey";
    return fmt::format("c{}", std::count_if(series_.data(), &series, std::not_fn(is_grey)) % colours);
  }

  static double largest_in(const Series& series) {
    double largest = 0;
    for (const double value : series.low) largest = std::isfinite(value) ? std::max(largest, std::abs(value)) : largest;
    return largest;
  }

  static Html scale_of(const Series& series) {
    const double largest = largest_in(series);
    if (largest == 0) return markup(R"(<li><i class="key cells nil"></i>{}: 0 throughout</li>)", series.name);
    return markup(R"(<li>{}: {}<i class="ramp"></i>+{}</li>)", series.name, typeset(number_label(-largest), false),
                  typeset(number_label(largest), false));
  }

  std::string trace(const std::vector<Point>& all, bool is_stepped) const {
    std::string path;
    bool joined = false;
    for (const Point& point : all) {
      if (shows(point) && joined && is_stepped) {
        path += fmt::format("H{:.1f}V{:.1f}", across(point.x), down(point.y));
      } else if (shows(point)) {
        path +=
            fmt::format("{}{:.1f} {:.1f}{}", joined ? 'L' : 'M', across(point.x), down(point.y), joined ? "" : "h0");
      }
      joined = shows(point);
    }
    return path;
  }

  Html shade(std::vector<Point> all) const {
    std::erase_if(all, [&](const Point& point) {
      return !x_.can_show(point.x) || std::isnan(point.low) || !y_.can_show(point.high);
    });
    std::string corners;
    for (const Point& point : all) corners += fmt::format("{:.1f},{:.1f} ", across(point.x), down(point.high));
    std::ranges::reverse(all);
    for (const Point& point : all) corners += fmt::format("{:.1f},{:.1f} ", across(point.x), down(point.low));
    return all.empty() ? Html{} : markup(R"(<polygon class="shade" points="{}"/>)", Html{corners});
  }

  /// Zero is neutral, and the shades of either sign go by the square root, so that small values show.
  Html map(const Series& series) const {
    std::map<int, std::string> by_shade;
    const double largest = largest_in(series);
    for (const Point& point : points_of(series)) {
      if (!shows(point) || (!series.low.empty() && !std::isfinite(point.low))) continue;
      const double depth = series.low.empty() ? shades
                           : point.low == 0
                               ? 0
                               : std::copysign(std::ceil(shades * std::sqrt(std::abs(point.low) / largest)), point.low);
      const double start = across(point.x - column_ / 2);
      const double size = std::max(across(point.x + column_ / 2) - start, 2.0);
      const double high = down(point.y + row_ / 2);
      // A series with no values marks cells of another, and leaves them in sight.
      const double inset = (down(point.y - row_ / 2) - high) * (series.low.empty() ? 0.35 : 0.03);
      by_shade[static_cast<int>(depth)] += fmt::format("M{0:.1f} {1:.1f}h{2:.1f}V{3:.1f}H{0:.1f}z", start, high + inset,
                                                       size + 0.3, down(point.y - row_ / 2) - inset);
    }
    Html drawn;
    for (const auto& [depth, path] : by_shade) {
      drawn += markup(R"(<path class="fill {}" opacity="{:.2f}" d="{}"/>)",
                      series.low.empty() ? ""
                      : depth == 0       ? "nil"
                      : depth < 0        ? "below"
                                         : "above",
                      depth == 0 ? 1 : 0.15 + 0.85 * std::abs(depth) / shades, Html{path});
    }
    return drawn;
  }

  Html marks(const Series& series) const {
    if (series.mark == cells) return map(series);
    const std::vector<Point> all = points_of(series);
    if (series.mark == band) return shade(all);
    if (series.mark == line || series.mark == dashed || series.mark == steps) {
      return markup(R"({}<path class="{}" d="{}"/>)", shade(all), name_of(series.mark),
                    Html{trace(all, series.mark == steps)});
    }
    std::string thin;
    std::string dots;
    std::string boxes;
    for (const Point& point : all) {
      if (!shows(point)) continue;
      const double x = across(point.x);
      const double y = down(point.y);
      if (series.mark == spans) {
        const double half = std::min(0.36 * (down(point.y - 0.5) - down(point.y + 0.5)), 10.0);
        boxes += fmt::format("M{0:.1f} {1:.1f}H{2:.1f}v{3:.1f}H{0:.1f}z", x, y - half,
                             std::max(across(point.high), x + 1), 2 * half);
        continue;
      }
      if (series.mark == bars) {
        boxes += fmt::format("M{0:.1f} {1:.1f}H{2:.1f}V{3:.1f}H{0:.1f}z", across(point.x - 0.4 * column_), y,
                             across(point.x + 0.4 * column_), down(0));
      } else {
        dots += fmt::format("M{:.1f} {:.1f}h0", x, y);
      }
      if (series.mark == stems)
        thin += fmt::format("M{:.1f} {:.1f}V{:.1f}", x, y, down(starts_at_low(series) ? point.low : 0));
      if (!std::isnan(point.low) && y_.can_show(point.high))
        thin += fmt::format("M{:.1f} {:.1f}V{:.1f}", x, down(point.low), down(point.high));
    }
    return markup(R"(<path class="fill" d="{}"/><path class="thin" d="{}"/><path class="dots{}" d="{}"/>)", Html{boxes},
                  Html{thin},
                  all.size() > 48  ? " many"
                  : all.size() < 3 ? " few"
                                   : "",
                  Html{dots});
  }

  const Figure& figure_;
  std::span<const Series> series_;
  Axis x_;
  Axis y_;
  std::vector<Tick> y_ticks_;
  /// The size of a cell or a bar, in the axes' units.
  double column_ = 1;
  double row_ = 1;
  double left_ = 0;
  double top_ = 0;
  double bottom_ = 0;
};

}  // namespace

Html plot(const Figure& figure, std::string_view anchor) {
  const Plot drawing(figure);
  return markup(R"(<figure{}><h3>{}</h3>{}{}<figcaption>{}</figcaption></figure>)",
                anchor.empty() ? Html{} : markup(R"( id="{}")", anchor), figure.title, drawing.svg(), drawing.legend(),
                figure.caption);
}

}  // namespace sraudit::detail
