# Sonar at the paper's settings: Table I and Figures 3, 4 and 6.
dataset: sonar
methods: [orig, ssgc, ae, ssae, sesam, sesam_seq]
labels_per_class: [10, 20, 30, 40, 50]
repeats: 30
seed: 0
ensemble: {size: 30, epochs: 200}
graph: {kind: mutual_knn, k: 20}
propagation: {kind: camlp, beta: 0.1}
