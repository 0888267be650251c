# COIL-20 with fewer members and repeats than the paper, to suit a small machine.
dataset: coil20
methods: [orig, ssgc, ae, ssae, sesam, sesam_seq]
labels_per_class: [10, 20, 30, 40, 50]
repeats: 1
ensemble: {size: 10}
