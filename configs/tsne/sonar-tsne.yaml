# Figure 7 for Sonar: a map of the first repeat, and the silhouette of every repeat.
dataset: sonar
methods: [orig, sesam, sesam_seq]
labels_per_class: [50]
repeats: 5
tsne: true
