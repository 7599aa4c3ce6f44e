# The observations are synthetic: fermenter.py at 0.45, 4 and 0.5, plus noise of the stated size.
parameters:
  - {name: growth_rate, continuous: {min: 0.2, max: 0.8}, unit: 1/h}
  - {name: half_saturation, continuous: {min: 1, max: 12, log: true}, unit: g/l}
  - {name: cell_yield, continuous: {}, distribution: {normal: {mean: 0.45, stddev: 0.08}}}
responses:
  - {name: cells, axis: {name: hours, values: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12]}, unit: g/l}
  - {name: sugar, axis: {name: hours, values: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12]}, unit: g/l}
observed: observed.csv
budget: 50
seed: 0
