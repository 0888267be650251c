"""Experiments: configs, plans, label draws, running trials and storing them."""
