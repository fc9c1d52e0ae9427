"""What is known of drivers: devices, their quirks, builds, events and PyOpenCL's private names."""
