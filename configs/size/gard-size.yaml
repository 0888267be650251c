# Figure 5 for GARD. The smaller ensembles are prefixes of the largest, so they cost no training.
# GARD is not public. Point `path` at your own copy: a table of 1673 rows, with 592 features
# and a class column. The path is taken from this file's folder.
dataset: {name: gard, path: ../../datasets/gard/gard.csv, target: label}
methods:
  - {name: sesam_10, method: sesam, ensemble: {size: 10}}
  - {name: sesam_20, method: sesam, ensemble: {size: 20}}
  - {name: sesam_30, method: sesam, ensemble: {size: 30}}
  - {name: sesam_40, method: sesam, ensemble: {size: 40}}
  - {name: sesam_50, method: sesam, ensemble: {size: 50}}
labels_per_class: [10]
repeats: 30
