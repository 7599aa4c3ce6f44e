#include "surrogate/fitter.h"

#include <mutex>

#include "absl/strings/str_cat.h"
#include "surrogate/block_fit.h"
#include "surrogate/blocks.h"
#include "surrogate/polynomial_chaos.h"

namespace sonde {
namespace {

// More outputs than this share their kernels, which makes a thousand cost little more than one.
constexpr Index kSeparateProcesses = 8;
constexpr Index kSeparatePolynomials = 4;
// Models see nothing larger, so that no variance overflows.
constexpr double kLargestValue = 1e100;

void ResolveProcess(v1::Surrogate::GaussianProcess& options, const std::string& field, Violations& violations) {
  using Options = v1::Surrogate::GaussianProcess;
  if (options.kernels().empty()) options.add_kernels(Options::MATERN_5_2);
  if (options.kernels_size() > 3) {
    violations.Add(field + ".kernels", absl::StrCat("has ", options.kernels_size(), " factors; the most is 3"));
  }
  for (const int kernel : options.kernels()) {
    if (kernel != Options::KERNEL_UNSPECIFIED && Options::Kernel_IsValid(kernel)) continue;
    violations.Add(field + ".kernels", absl::StrCat(kernel, " is not a kernel"));
  }
  const auto check = [&](const char* name, double value, double least) {
    if (value >= least && value <= 1e6) return;
    violations.Add(absl::StrCat(field, ".", name), absl::StrCat("is ", value, "; it must be from ", least, " to 1e6"));
  };
  if (options.has_signal_variance()) check("signal_variance", options.signal_variance(), 1e-6);
  if (options.has_noise_variance()) check("noise_variance", options.noise_variance(), 0);
}

}  // namespace

void ResolveSurrogate(v1::Surrogate& options, const Space& space, const std::string& field, Violations& violations) {
  if (options.has_polynomial_chaos()) {
    ResolvePolynomialChaos(*options.mutable_polynomial_chaos(), space, field + ".polynomial_chaos", violations);
  } else if (options.has_gaussian_process()) {
    ResolveProcess(*options.mutable_gaussian_process(), field + ".gaussian_process", violations);
  } else {
    options.mutable_ensemble();
  }
}

struct ModelCache::State {
  std::mutex mutex;
  std::map<std::string, std::map<Index, BlockCache>> models;  // by name, then by first output
};

ModelCache::ModelCache() : state_(std::make_unique<State>()) {}

ModelCache::~ModelCache() = default;

std::size_t ModelCache::bytes() const {
  const std::lock_guard lock(state_->mutex);
  std::size_t total = 0;
  for (const auto& [name, blocks] : state_->models) {
    for (const auto& [output, cache] : blocks) total += cache.bytes();
  }
  return total;
}

struct Fitter::State {
  const Checkpoints& stored;
  ModelCache::State& cache;
  std::uint64_t seed;
  const Work& work;
  std::mutex mutex;
  Checkpoints changed;
};

Fitter::Fitter(const Checkpoints& stored, ModelCache& cache, std::uint64_t seed, const Work& work)
    : state_(new State{stored, *cache.state_, seed, work}) {}

Fitter::~Fitter() = default;

std::shared_ptr<const Posterior> Fitter::Fit(const std::string& name, const v1::Surrogate& options, const Space& space,
                                             std::shared_ptr<const Data> data) {
  const auto found = state_->stored.find(name);
  const v1::Checkpoint& stored = found == state_->stored.end() ? v1::Checkpoint::default_instance() : found->second;
  std::vector<Block> blocks =
      SplitIntoBlocks(*data, options.has_polynomial_chaos() ? kSeparatePolynomials : kSeparateProcesses);
  std::map<Index, BlockCache> caches;
  {
    const std::lock_guard lock(state_->cache.mutex);
    std::map<Index, BlockCache>& old = state_->cache.models[name];
    for (const Block& block : blocks) {
      const auto cached = old.find(block.outputs[0]);
      caches[block.outputs[0]] = cached == old.end() ? BlockCache() : cached->second;
    }
  }

  v1::Checkpoint checkpoint;
  for (std::size_t b = 0; b < blocks.size(); ++b) checkpoint.add_blocks();
  state_->work.ForEach(std::ssize(blocks), [&](Index b) {
    Block& block = blocks[b];
    BlockProblem problem{options, space, Select(*data, block.rows, block.outputs), {}, state_->seed};
    for (const v1::Checkpoint::Block& each : stored.blocks()) {
      if (each.first_output() == block.outputs[0]) problem.stored = each;
    }
    problem.stored.clear_first_output();
    problem.data.y = problem.data.y.cwiseMax(-kLargestValue).cwiseMin(kLargestValue);
    // Scattered gaps in a long vector make hundreds of small blocks, which cannot each afford an ensemble.
    if (b >= kSeparateProcesses && options.has_ensemble()) {
      problem.options.mutable_gaussian_process()->add_kernels(v1::Surrogate::GaussianProcess::MATERN_5_2);
    }
    const auto fit = FitBlock(problem, caches.at(block.outputs[0]), state_->work);
    block.offset = fit->block.offset;
    block.scale = fit->block.scale;
    block.parts = fit->block.parts;
    *checkpoint.mutable_blocks(b) = fit->checkpoint;
    checkpoint.mutable_blocks(b)->set_first_output(block.outputs[0]);
  });

  {
    const std::lock_guard lock(state_->cache.mutex);
    state_->cache.models[name].swap(caches);
  }
  if (checkpoint.SerializeAsString() != stored.SerializeAsString()) {
    const std::lock_guard lock(state_->mutex);
    state_->changed[name] = std::move(checkpoint);
  }
  return std::make_shared<const Posterior>(std::move(data), std::move(blocks));
}

Checkpoints Fitter::changed() const {
  const std::lock_guard lock(state_->mutex);
  return state_->changed;
}

}  // namespace sonde
