"""Finding plans by measurement, and keeping them. Nothing here needs a device."""
