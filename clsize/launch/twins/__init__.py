"""Building twins, choosing when, and running launches on them."""
