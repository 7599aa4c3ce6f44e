#include "surrogate/wild.h"

#include <algorithm>
#include <cmath>

#include "numeric/random.h"
#include "surrogate/hints.h"
#include "surrogate/race.h"

namespace sonde {
namespace {

// Among few results the ensemble can weigh a milder slip against a peak by itself.
constexpr double kGapAmongFew = 1e3;
constexpr double kGapAmongMany = 15;
constexpr Index kSampled = 256;
constexpr double kWidestGap = 1e15;
// Instruments signal overload with values beyond this.
constexpr double kImpossibleValue = 1e30;

double Median(std::vector<double> values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::nth_element(values.begin(), middle, values.end());
  return *middle;
}

// At random, since every eighth row of a scan or a Sobol sequence covers only part of the space.
Indices SampleOf(const Indices& rows) {
  if (std::ssize(rows) <= kSampled) return rows;
  Indices sample = Rng(0, 0, "wild").Choose(std::ssize(rows), kSampled);
  for (Index& each : sample) each = rows[each];
  return sample;
}

// Whether the result nearest to some suspect is a suspect too.
bool Confirmed(const Matrix& x, const Indices& suspects, const Indices& tame) {
  return suspects.size() > 1 && std::ranges::any_of(suspects, [&](Index suspect) {
           Vector squared = Vector::Zero(x.rows());
           for (Index j = 0; j < x.cols(); ++j) squared.array() += (x.col(j).array() - x(suspect, j)).square();
           squared[suspect] = kInfinity;
           return squared(suspects).minCoeff() <= squared(tame).minCoeff();
         });
}

// Whether neighbours predict the values clearly better than their mean does.
bool Structured(const Matrix& x, const Eigen::Ref<const Vector>& y, const Indices& rows) {
  const Indices sample = SampleOf(rows);
  Vector centred = y(sample);
  centred = (centred.array() - centred.mean()).matrix().stableNormalized();
  return PilotResiduals(Rows(x, sample), centred, Inputs(x.cols(), 0)).residual.squaredNorm() <
         0.8 * centred.squaredNorm();
}

}  // namespace

Indices TameRows(const Matrix& x, const Eigen::Ref<const Vector>& y) {
  Indices rows;
  for (Index i = 0; i < y.size(); ++i) {
    if (!std::isnan(y[i])) rows.push_back(i);
  }
  if (rows.size() < 4) return rows;
  std::vector<double> sample;
  for (const Index row : SampleOf(rows)) sample.push_back(y[row]);
  const double centre = Median(sample);
  for (double& value : sample) value = std::abs(value - centre);
  const double typical = Median(sample);
  const auto distance = [&](Index row) { return std::abs(y[row] - centre); };
  const bool many = std::ssize(rows) > kMostRowsWithSlips;
  const double gap = many ? kGapAmongMany : kGapAmongFew;
  if (std::ranges::none_of(rows, [&](Index row) { return distance(row) > gap * typical; })) return rows;

  Indices order = rows;
  const Index most = std::max<Index>(1, std::ssize(rows) / (many ? 500 : 10));
  std::ranges::partial_sort(order, order.begin() + most + 1, std::greater(), distance);
  for (Index k = most; k > 0; --k) {
    const double nearest = distance(order[k - 1]);
    const double edge = distance(order[k]);
    // The gap must be wider where the others span many decades themselves, as they do around a peak.
    const double needed = std::clamp(edge > 0 ? std::pow(edge / typical, 2) : 0, gap, kWidestGap);
    if (nearest <= needed * edge) continue;
    Indices tame = rows;
    std::erase_if(tame, [&](Index row) { return distance(row) > edge; });
    const Indices suspects(order.begin(), order.begin() + k);
    if (nearest > kImpossibleValue || (!Confirmed(x, suspects, tame) && Structured(x, y, tame))) return tame;
  }
  return rows;
}

}  // namespace sonde
