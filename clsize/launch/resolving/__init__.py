"""From a kernel and a range to the route that its launches take."""
