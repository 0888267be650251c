# A small real experiment on the digits that come with scikit-learn: no download, a few seconds.
dataset: digits
methods: [orig, ssgc, ae, ssae, sesam, sesam_seq]
labels_per_class: [3, 10, 20]
repeats: 5
ensemble: {size: 8, epochs: 60}
