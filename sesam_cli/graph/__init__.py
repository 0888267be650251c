"""Neighbour search, graphs and propagation rules: functions over arrays and CSR matrices."""
