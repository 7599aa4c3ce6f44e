# The strategies of the BHEEM paper, for `sonde compare --strategies`. All but the default share the preset's model,
# candidates and three random opening points, so that only the choice of the next point differs.
BHEEM: bheem
iGS:
  opening: &opening {size: 3, method: random}
  custom:
    surrogate: &model
      gaussian_process: {kernels: [matern_3_2], shared_length_scale: true, signal_variance: 1, maximum_likelihood: true}
    candidates: &draws {latin_hypercube: {count: 500}}
    explore: igs
QBC:
  opening: *opening
  custom: {surrogate: *model, candidates: *draws, exploit: qbc}
variance:
  opening: *opening
  custom: {surrogate: *model, candidates: *draws, explore: variance}
entropy:
  opening: *opening
  custom: {surrogate: *model, candidates: *draws, explore: entropy}
random:
  opening: *opening
  custom: {surrogate: *model, candidates: *draws, explore: random}

η=0.75:
  opening: *opening
  custom: {surrogate: *model, candidates: *draws, scaling: range, explore: igs, exploit: qbc,
           trade_off: {fixed: {explore_weight: 0.75}}}
η=0.5:
  opening: *opening
  custom: {surrogate: *model, candidates: *draws, scaling: range, explore: igs, exploit: qbc,
           trade_off: {fixed: {explore_weight: 0.5}}}
η=0.25:
  opening: *opening
  custom: {surrogate: *model, candidates: *draws, scaling: range, explore: igs, exploit: qbc,
           trade_off: {fixed: {explore_weight: 0.25}}}
probabilistic:
  opening: *opening
  custom: {surrogate: *model, candidates: *draws, scaling: range, explore: igs, exploit: qbc,
           trade_off: {probabilistic: {decay: 0.7}}}
BHEEM with variance:
  opening: *opening
  custom: {surrogate: *model, candidates: *draws, scaling: range, explore: variance, exploit: qbc,
           trade_off: bheem}

ν=0.0001: {bheem: {nu: 0.0001}}
ν=0.01: {bheem: {nu: 0.01}}
ν=0.1: {bheem: {nu: 0.1}}
ν=0.25: {bheem: {nu: 0.25}}
τ=0.001: {bheem: {tau: 0.001}}
τ=0.01: {bheem: {tau: 0.01}}
τ=0.25: {bheem: {tau: 0.25}}
