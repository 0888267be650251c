"""The ensemble of semi-supervised autoencoders, and the two engines that train it."""
