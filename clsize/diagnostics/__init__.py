"""Another device's limits, shuffled local sizes and the launch report: an observer of launches."""
