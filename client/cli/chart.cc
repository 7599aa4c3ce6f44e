#include "cli/chart.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <iterator>

#include "absl/strings/str_replace.h"
#include "cli/output.h"

namespace sonde::cli {
namespace {

// A panel's plotting area, and the room around it.
constexpr int kPlotWidth = 330;
constexpr int kPlotHeight = 250;
constexpr int kLeftRoom = 72;
constexpr int kTopRoom = 34;
constexpr int kPanelWidth = kLeftRoom + kPlotWidth + 58;
constexpr int kPanelHeight = kTopRoom + kPlotHeight + 52;

// Okabe and Ito's colours for colour-blind readers. Dashes tell further curves apart.
constexpr std::array kLineColours = {"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#222222"};
constexpr std::array kDashes = {"none", "6 4", "2 3"};

std::string Text(double x, double y, const std::string& text, const std::string& attributes = "") {
  return fmt::format("<text x='{:.1f}' y='{:.1f}' {}>{}</text>\n", x, y, attributes,
                     absl::StrReplaceAll(Printable(text), {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}}));
}

std::string Rectangle(double x, double y, double width, double height, double share) {
  return fmt::format("<rect x='{:.1f}' y='{:.1f}' width='{:.1f}' height='{:.1f}' fill='#{:02x}'/>", x, y, width, height,
                     fmt::join(ScaleColour(share), ""));
}

std::vector<double> Ticks(const Axis& axis) {
  std::vector<double> ticks;
  if (axis.log && axis.max > 5 * axis.min) {
    const double decades = std::log10(axis.max / axis.min);
    std::vector<double> leads = {1};
    if (decades < 3) leads.insert(leads.end(), {2, 5});
    if (decades < 1.2) leads.insert(leads.end(), {3, 7});
    for (int power = std::floor(std::log10(axis.min)); power <= std::log10(axis.max);
         power += 1 + static_cast<int>(decades / 8)) {
      for (const double lead : leads) ticks.push_back(lead * std::pow(10, power));
    }
  } else {
    const double rough = (axis.max - axis.min) / 7;
    const double decade = std::pow(10, std::floor(std::log10(rough)));
    const double step = decade * (rough > 5 * decade ? 10 : rough > 2 * decade ? 5 : rough > decade ? 2 : 1);
    for (int i = 0; i <= 8; ++i) ticks.push_back((std::floor(axis.min / step) + i) * step);
  }
  std::erase_if(ticks, [&](double tick) { return !(std::abs(axis.Share(tick) - 0.5) < 0.501); });
  return ticks;
}

double Across(const Axis& x, double value) { return kPlotWidth * x.Share(value); }
double Down(const Axis& y, double value) { return kPlotHeight * (1 - y.Share(value)); }

std::string Frame(const std::string& title, const Axis& x, const Axis& y) {
  std::string svg = Text(0, -12, title, "font-size='14' font-weight='600' fill='#111'");
  for (const double tick : Ticks(x)) {
    svg += fmt::format("<path d='M{:.1f} {}v4' stroke='#888'/>", Across(x, tick), kPlotHeight);
    svg += Text(Across(x, tick), kPlotHeight + 17, Rounded(tick), "text-anchor='middle'");
  }
  for (const double tick : Ticks(y)) {
    svg += fmt::format("<path d='M0 {:.1f}h{}' stroke='#e6e6e6'/>", Down(y, tick), kPlotWidth);
    svg += Text(-7, Down(y, tick) + 4, Rounded(tick), "text-anchor='end'");
  }
  svg += fmt::format("<path d='M0 {}h{}' stroke='#888'/>", kPlotHeight, kPlotWidth);
  return svg + Text(kPlotWidth / 2.0, kPlotHeight + 35, x.title, "text-anchor='middle'") +
         Text(-kPlotHeight / 2.0, -52, y.title, "text-anchor='middle' transform='rotate(-90)'");
}

const char* LineColour(std::size_t index) { return kLineColours[index % kLineColours.size()]; }

std::string Stroke(std::size_t index) {
  return fmt::format("fill='none' stroke='{}' stroke-width='2' stroke-linejoin='round' stroke-dasharray='{}'",
                     LineColour(index), kDashes[index / kLineColours.size() % kDashes.size()]);
}

std::pair<Axis, Axis> AxesFor(const CurvePanel& panel) {
  Axis x{"experiments", 0, 1};
  Axis y{"root-mean-square error", INFINITY, 0};
  for (const Curve& curve : panel.curves) {
    for (const Spread& point : curve.points) {
      x.max = std::max<double>(x.max, point.experiments);
      y.min = std::min(y.min, point.lower / 1.05);
      y.max = std::max(y.max, point.upper * 1.05);
    }
  }
  if (y.max == 0) return {x, {y.title}};
  y.log = y.min > 0;
  return {x, y};
}

std::string Draw(const CurvePanel& panel, const std::vector<std::string>& names) {
  const auto [x, y] = AxesFor(panel);
  std::string bands;
  std::string lines;
  for (const Curve& curve : panel.curves) {
    const std::size_t index = std::ranges::find(names, curve.name) - names.begin();
    std::string medians;
    std::string outline;
    for (const Spread& point : curve.points) {
      const double across = Across(x, point.experiments);
      medians += fmt::format("{:.1f},{:.1f} ", across, Down(y, point.median));
      outline = fmt::format("{0:.1f},{1:.1f} {2}{0:.1f},{3:.1f} ", across, Down(y, point.upper), outline,
                            Down(y, point.lower));
      lines += fmt::format("<circle cx='{:.1f}' cy='{:.1f}' r='2.3' fill='{}'/>", across, Down(y, point.median),
                           LineColour(index));
    }
    bands += fmt::format("<polygon points='{}' fill='{}' opacity='{:.2f}'/>\n", outline, LineColour(index),
                         0.22 / std::sqrt(panel.curves.size()));
    lines += fmt::format("<polyline points='{}' {}/>\n", medians, Stroke(index));
  }
  return Frame(panel.title, x, y) + bands + lines;
}

std::string Draw(const MapPanel& panel, const std::vector<std::string>& /*names*/) {
  constexpr int kBarSteps = 50;
  const int rows = static_cast<int>(panel.cells.size()) / panel.columns;
  const double width = 1.0 * kPlotWidth / panel.columns;
  const double height = 1.0 * kPlotHeight / rows;
  std::string svg = Frame(panel.title, panel.x, panel.y) + "<g shape-rendering='crispEdges'>";
  for (int row = 0; row < rows; ++row) {
    for (int column = 0; column < panel.columns; ++column) {
      svg += Rectangle(column * width, row * height, width + 0.3, height + 0.3,
                       panel.colour.Share(panel.cells[row * panel.columns + column]));
    }
  }
  for (int step = 0; step < kBarSteps; ++step) {
    const double thickness = 1.0 * kPlotHeight / kBarSteps;
    svg += Rectangle(kPlotWidth + 10, step * thickness, 10, thickness + 0.3, 1 - (step + 0.5) / kBarSteps);
  }
  svg += "</g>\n";
  for (const double tick : Ticks(panel.colour))
    svg += Text(kPlotWidth + 25, Down(panel.colour, tick) + 4, Rounded(tick));
  for (const auto& [x, y] : panel.marks) {
    svg += fmt::format("<circle cx='{:.1f}' cy='{:.1f}' r='3.5' fill='white' stroke='#222'/>\n", Across(panel.x, x),
                       Down(panel.y, y));
  }
  return svg;
}

std::vector<std::string> CurveNames(const std::vector<Panel>& panels) {
  std::vector<std::string> names;
  for (const Panel& panel : panels) {
    if (!std::holds_alternative<CurvePanel>(panel)) continue;
    for (const Curve& curve : std::get<CurvePanel>(panel).curves) {
      if (std::ranges::count(names, curve.name) == 0) names.push_back(curve.name);
    }
  }
  return names;
}

// Moves `top` below the legend.
std::string Legend(const std::vector<std::string>& names, int width, int& top) {
  if (names.size() < 2) return "";
  std::string svg;
  int left = width;
  for (std::size_t i = 0; i < names.size(); ++i) {
    const int length = 52 + 7 * static_cast<int>(names[i].size());
    if (left + length > width) {
      left = kLeftRoom;
      top += 22;
    }
    svg += fmt::format("<path d='M{} {}h24' {}/>", left, top - 8, Stroke(i));
    svg += Text(left + 30, top - 4, names[i], "font-size='13' fill='#111'");
    left += length;
  }
  return svg;
}

}  // namespace

double Axis::Share(double value) const {
  return log ? std::log(value / min) / std::log(max / min) : (value - min) / (max - min);
}

std::array<int, 3> ScaleColour(double share) {
  constexpr double kStops[][3] = {{68, 1, 84},    {71, 45, 123}, {59, 82, 139},  {44, 114, 142}, {33, 145, 140},
                                  {40, 174, 128}, {94, 201, 98}, {173, 220, 48}, {253, 231, 37}};
  const double position = std::clamp(share, 0.0, 0.9999) * (std::size(kStops) - 1);
  const int stop = static_cast<int>(position);
  std::array<int, 3> colour{};
  for (int i = 0; i < 3; ++i)
    colour[i] = static_cast<int>(std::lerp(kStops[stop][i], kStops[stop + 1][i], position - stop));
  return colour;
}

std::string ChartSvg(const std::string& title, const std::string& subtitle, const std::vector<Panel>& panels) {
  const int count = static_cast<int>(panels.size());
  const int columns = count == 4 ? 2 : std::clamp(count, 1, 3);
  const int width = columns * kPanelWidth;
  const std::vector<std::string> names = CurveNames(panels);
  int top = 60;
  std::string body =
      Text(kLeftRoom, 30, title, "font-size='18' font-weight='600' fill='#111'") + Text(kLeftRoom, 50, subtitle);
  body += Legend(names, width, top);
  for (int i = 0; i < count; ++i) {
    const int row = i / columns;
    body += fmt::format("<g transform='translate({} {})'>\n{}</g>\n", i % columns * kPanelWidth + kLeftRoom,
                        top + row * kPanelHeight + kTopRoom,
                        std::visit([&](const auto& panel) { return Draw(panel, names); }, panels[i]));
  }
  return fmt::format(
      "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 {0} {1}' width='{0}' height='{1}' font-size='12' "
      "font-family='Helvetica, Arial, sans-serif' fill='#444'>\n<rect width='100%' height='100%' "
      "fill='white'/>\n{2}</svg>\n",
      width, top + (count + columns - 1) / columns * kPanelHeight, body);
}

}  // namespace sonde::cli
