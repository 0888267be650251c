# How much the choices that the paper leaves open matter on Sonar.
dataset: sonar
methods:
  - orig
  - {name: orig_unscaled, method: orig, scaling: none}
  - sesam
  - {name: sesam_summed_loss, method: sesam, ensemble: {reconstruction: sum}}
labels_per_class: [10]
repeats: 10
