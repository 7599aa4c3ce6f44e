// A session's inputs: their ranges, distributions, constraints and pool.
//
// Points come in three forms, each with one column a parameter and a label as its index:
//   settings   in the user's units;
//   encoded    scaled so that the bounds are 0 and 1, in the logarithm on a log scale. Models see these. Results
//              may lie outside that range;
//   quantiles  each number's cumulative probability. Distances use these.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/errors.h"
#include "numeric/matrix.h"
#include "numeric/random.h"
#include "sonde/v1/session.pb.h"

namespace google::protobuf {
class Struct;
}

namespace sonde {

// Immutable, thread-safe and cheap to copy.
class Space {
 public:
  // Checks the spec's parameters, constraints and pool. An empty region is refused, naming the conflict.
  static absl::StatusOr<Space> Create(const v1::SessionSpec& spec);

  Index dimension() const;
  const v1::Parameter& parameter(Index column) const;
  std::optional<Index> Find(const std::string& name) const;
  // For each parameter, its number of labels, or 0 if it is a number.
  const std::vector<int>& label_counts() const;
  // The pool's runnable rows, bit for bit and in order, repeats included. No rows if there is no pool.
  const Matrix& pool() const;
  // Why the inputs are not independent (constraints, a pool, dependent samples), or empty if they are.
  std::string Dependence() const;
  // What is allowed but probably not meant, such as pool rows that cannot be run.
  const std::vector<std::string>& warnings() const;

  // Reads the parameters that `point` names, and leaves the others kAbsent. Unless `partial`, all are required.
  // Adds to `violations` only what cannot be interpreted: a value outside its bounds is read.
  RowVector Read(const google::protobuf::Struct& point, bool partial, const std::string& field,
                 Violations& violations) const;
  absl::StatusOr<Matrix> Read(const v1::Table& table, const std::string& field) const;
  void Write(const RowVector& setting, google::protobuf::Struct& point) const;
  void Write(const Matrix& settings, v1::Table& table) const;
  // Why a setting could not have been suggested (a bound, a step, a constraint), or empty.
  std::string Objection(const RowVector& setting) const;
  // How far a setting lies outside the bounds or the constraints, as a share of the range. Steps do not count.
  double Overshoot(const RowVector& setting) const;

  Matrix Encode(const Matrix& settings) const;
  Matrix Decode(const Matrix& encoded) const;
  Matrix Quantiles(const Matrix& settings) const;
  // Between rows of quantiles. Two different labels are 1 apart.
  Matrix SquaredDistances(const Matrix& a, const Matrix& b) const;

  // The part of this space in which the parameters that are not kAbsent in `values` have those values, which may lie
  // outside their bounds or steps. Encoding does not change, and the pool keeps the matching rows. Fails if no runnable
  // setting is left.
  absl::StatusOr<Space> Fix(const RowVector& values) const;

  // Runnable settings (in bounds, on steps, within constraints), one for each row of `unit`, which lies in the closed
  // unit cube. Uniform rows give the input distribution, and on a box an even spread stays even and faces map to
  // faces. Ignores the pool. Rows may repeat.
  Matrix Place(const Matrix& unit, Rng& rng) const;
  // Runnable settings near the given ones, with the same provisos.
  Matrix Snap(const Matrix& settings, Rng& rng) const;
  // Every runnable setting, if there are at most `limit`. Ignores the pool.
  std::optional<Matrix> Enumerate(Index limit) const;
  // Draws for averages: as Place, but the tails of unbounded distributions are not cut off, and with a pool they are
  // its rows.
  Matrix Draw(const Matrix& unit, Rng& rng) const;

  // Nodes, in encoded form, and weights that add to 1: a rule for averaging polynomials over one numeric parameter.
  struct Quadrature {
    Vector nodes;
    Vector weights;
  };
  Quadrature Marginal(Index column) const;

 private:
  struct Parts;
  explicit Space(std::shared_ptr<const Parts> parts) : parts_(std::move(parts)) {}
  std::shared_ptr<const Parts> parts_;
};

}  // namespace sonde
