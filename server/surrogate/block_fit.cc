#include "surrogate/block_fit.h"

#include <bit>

#include "surrogate/blocks.h"
#include "surrogate/polynomial_chaos.h"

namespace sonde {
namespace {

constexpr Index kScheduledRows = 1000;

std::uint64_t DigestOf(const google::protobuf::MessageLite& message) {
  std::uint64_t digest = 0;
  for (const char byte : message.SerializeAsString()) digest = Mix(digest, byte);
  return digest;
}

// Covers all that a fit to the first `rows` results depends on.
std::uint64_t DigestOf(const BlockProblem& problem, Index rows) {
  std::uint64_t digest = Mix(DigestOf(problem.options), rows);
  for (Index j = 0; j < problem.space.dimension(); ++j) {
    digest = Mix(digest, problem.space.label_counts()[j]);
    if (problem.options.has_polynomial_chaos()) digest = Mix(digest, DigestOf(problem.space.parameter(j)));
  }
  const Data& data = problem.data;
  for (const Matrix* matrix : {&data.x, &data.y, &data.stddev}) {
    digest = Mix(digest, matrix == &data.stddev ? 0 : matrix->cols());
    for (Index j = 0; j < matrix->cols(); ++j) {
      // A sum, so that its terms are independent and absent error bars count for nothing.
      for (Index i = 0; i < rows; ++i) {
        const double value = (*matrix)(i, j);
        if (!std::isnan(value))
          digest += Mix(std::bit_cast<std::uint64_t>(value), (j << 32 | i) * 0x9e3779b97f4a7c15ULL);
      }
    }
  }
  return digest;
}

// The last of the fixed counts at which a tune starts that is at most `rows`, or 0.
Index ScheduledRows(Index rows) {
  Index last = 0;
  for (Index next = kScheduledRows * 11 / 10; next <= rows; next += next / 10) last = next;
  return last;
}

// How many results later a tune is adopted: long enough for it to finish at ten results a second.
Index Lag(Index rows) { return 20 + rows / 1000; }

Models ModelsOf(const BlockProblem& problem) {
  return ModelsFor(problem.options, problem.space.label_counts(), problem.data.y.cols());
}

// A fit to the first `rows` results, tuned now or as the stored checkpoint was.
BlockFit Start(const BlockProblem& problem, const v1::Checkpoint::Block& from, Index rows, bool tune,
               const Work& work) {
  BlockFit fit{.checkpoint = from, .rows = rows, .digest = DigestOf(problem, rows)};
  const Data head = Slice(problem.data, 0, rows);
  Standardise(head, fit.block);
  const Data data = Standardised(head, fit.block);
  if (tune) {
    fit.checkpoint.set_rows(rows);
    fit.checkpoint.set_digest(fit.digest);
    fit.checkpoint.set_round(from.round() + 1);
    fit.ensemble =
        Ensemble::Tune(ModelsOf(problem), problem.space.label_counts(), data, problem.seed, fit.checkpoint, work);
  } else {
    fit.ensemble = Ensemble::Restore(ModelsOf(problem), data, from, work);
  }
  return fit;
}

BlockFit CatchUp(const BlockProblem& problem, BlockFit fit, const Work& work) {
  const Index n = problem.data.x.rows();
  if (fit.rows == n) return fit;
  fit.ensemble = fit.ensemble.Extend(Standardised(Slice(problem.data, fit.rows, n - fit.rows), fit.block), work);
  fit.rows = n;
  return fit;
}

// Polynomials are fitted afresh at each result, from the terms that the last stored fit chose.
BlockFit FitPolynomials(const BlockProblem& problem, const v1::Checkpoint::Block& from, const Work& work) {
  const Index n = problem.data.x.rows();
  const bool retune = 10 * n >= 11 * static_cast<Index>(from.rows());
  BlockFit fit{.checkpoint = from, .rows = n};
  Standardise(problem.data, fit.block);
  const Data data = Standardised(problem.data, fit.block);
  const auto& options = problem.options.polynomial_chaos();
  if (retune) {
    if (from.members_size() == 0) fit.checkpoint.add_members();
    FitPolynomialChaos(options, problem.space, data, true, *fit.checkpoint.mutable_members(0), work);
    fit.checkpoint.set_rows(n);
    fit.checkpoint.set_digest(DigestOf(problem, n));
  }
  // From the checkpoint, as a process that only has that would do it.
  v1::Checkpoint::Member state = fit.checkpoint.members(0);
  fit.block.parts = {{"polynomial_chaos", 1, FitPolynomialChaos(options, problem.space, data, false, state, work)}};
  return fit;
}

BlockFit FitProcesses(const BlockProblem& problem, const v1::Checkpoint::Block& from, BlockCache& cache,
                      const Work& work) {
  const Index n = problem.data.x.rows();
  const Index tuned = from.rows();
  const std::uint64_t origin = DigestOf(from);
  const BlockFit* last = cache.fit.get();
  const bool reusable = last != nullptr && last->rows <= n && last->digest == DigestOf(problem, last->rows);
  const auto resume = [&] {
    const bool same = reusable && DigestOf(last->checkpoint) == origin;
    return CatchUp(problem, same ? *last : Start(problem, from, tuned, false, work), work);
  };

  const Index due = ScheduledRows(n - Lag(n));
  if (due == 0) {
    const bool grown = 10 * n >= 11 * tuned && (tuned == 0 || n <= kScheduledRows || tuned < kScheduledRows * 9 / 10);
    if (grown) return Start(problem, from, n, true, work);
    BlockFit fit = resume();
    const bool was_flat = (problem.data.y.topRows(tuned).rowwise() - problem.data.y.row(0)).isZero(0);
    const bool stale = n > tuned && n <= kScheduledRows && (was_flat || fit.ensemble.surprised());
    return stale ? Start(problem, from, n, true, work) : fit;
  }
  if (due <= tuned) return resume();
  if (reusable && last->origin == origin && static_cast<Index>(last->checkpoint.rows()) == due) {
    return CatchUp(problem, *last, work);
  }
  const bool started = cache.next && cache.next_key == Mix(origin, DigestOf(problem, due));
  std::optional<BlockFit> fit = started ? cache.next->Await(work) : std::nullopt;
  if (!fit) fit = Start(problem, from, due, true, work);
  cache.next = {};
  return CatchUp(problem, *std::move(fit), work);
}

void TuneAhead(const BlockProblem& problem, const v1::Checkpoint::Block& from, BlockCache& cache) {
  const Index rows = ScheduledRows(problem.data.x.rows());
  if (rows <= static_cast<Index>(from.rows())) return;
  const std::uint64_t key = Mix(DigestOf(from), DigestOf(problem, rows));
  if (cache.next && cache.next_key == key) return;
  cache.next_key = key;
  cache.next = Background<BlockFit>::TryStart(
      [&] { return [problem, from, rows](const Work& work) { return Start(problem, from, rows, true, work); }; });
}

}  // namespace

std::size_t BlockCache::bytes() const {
  const std::size_t each = fit->ensemble.empty() ? fit->block.parts[0].member->bytes() : fit->ensemble.bytes();
  constexpr std::size_t kOverhead = 55 << 10;  // kernels, priors and checkpoints, which outweigh a small fit
  return kOverhead + (next ? 2 * each : each);
}

std::shared_ptr<const BlockFit> FitBlock(const BlockProblem& problem, BlockCache& cache, const Work& work) {
  const Index n = problem.data.x.rows();
  const std::uint64_t digest = DigestOf(problem, n);
  v1::Checkpoint::Block from = problem.stored;
  const bool valid = from.rows() > 0 && from.rows() <= static_cast<std::uint64_t>(n) && from.members_size() > 0 &&
                     from.digest() == DigestOf(problem, from.rows());
  if (!valid) from.Clear();
  const std::uint64_t origin = DigestOf(from);
  const BlockFit* last = cache.fit.get();
  if (last != nullptr && last->digest == digest && (last->origin == origin || DigestOf(last->checkpoint) == origin)) {
    return cache.fit;
  }

  const bool polynomials = problem.options.has_polynomial_chaos();
  BlockFit fit = polynomials ? FitPolynomials(problem, from, work) : FitProcesses(problem, from, cache, work);
  if (!polynomials) {
    // A checkpoint from another release may name no member of this one.
    if (fit.ensemble.empty()) fit = Start(problem, {}, n, true, work);
    fit.block.parts = fit.ensemble.Parts();
    TuneAhead(problem, fit.checkpoint, cache);
  }
  fit.digest = digest;
  fit.origin = origin;
  return cache.fit = std::make_shared<const BlockFit>(std::move(fit));
}

}  // namespace sonde
