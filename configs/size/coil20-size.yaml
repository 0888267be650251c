# Figure 5 for COIL-20. The smaller ensembles are prefixes of the largest, so they cost no training.
dataset: coil20
methods:
  - {name: sesam_10, method: sesam, ensemble: {size: 10}}
  - {name: sesam_20, method: sesam, ensemble: {size: 20}}
  - {name: sesam_30, method: sesam, ensemble: {size: 30}}
  - {name: sesam_40, method: sesam, ensemble: {size: 40}}
  - {name: sesam_50, method: sesam, ensemble: {size: 50}}
labels_per_class: [10]
repeats: 30
