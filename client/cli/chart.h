// Pictures as SVG: a grid of panels, each with learning curves or a heat map.
#pragma once

#include <array>
#include <string>
#include <variant>
#include <vector>

namespace sonde::cli {

struct Axis {
  std::string title;
  double min = 0;
  double max = 1;
  bool log = false;

  // Where a value lies, from 0 at `min` to 1 at `max`.
  double Share(double value) const;
};

// An error's median and quartiles over seeds.
struct Spread {
  int experiments = 0;
  double lower = 0;
  double median = 0;
  double upper = 0;
};

struct Curve {
  std::string name;  // curves of one name look alike in all panels
  std::vector<Spread> points;
};

struct CurvePanel {
  std::string title;
  std::vector<Curve> curves;
};

struct MapPanel {
  std::string title;
  Axis x;
  Axis y;
  Axis colour;
  int columns = 0;
  std::vector<double> cells;  // row by row, from the top
  std::vector<std::array<double, 2>> marks;
};

using Panel = std::variant<CurvePanel, MapPanel>;

std::string ChartSvg(const std::string& title, const std::string& subtitle, const std::vector<Panel>& panels);

// Red, green and blue of the viridis scale, which suits colour-blind readers, at a share from 0 to 1.
std::array<int, 3> ScaleColour(double share);

}  // namespace sonde::cli
