# GARD at the paper's settings: Table I and Figures 3, 4 and 6.
# GARD is not public. Point `path` at your own copy: a table of 1673 rows, with 592 features
# and a class column. The path is taken from this file's folder.
dataset: {name: gard, path: ../datasets/gard/gard.csv, target: label}
methods: [orig, ssgc, ae, ssae, sesam, sesam_seq]
labels_per_class: [10, 20, 30, 40, 50]
repeats: 30
seed: 0
ensemble: {size: 30, epochs: 200}
graph: {kind: mutual_knn, k: 20}
propagation: {kind: camlp, beta: 0.1}
