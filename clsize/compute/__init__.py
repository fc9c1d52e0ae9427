"""Runs graphs on a device: plans, builds, allocates and launches."""
