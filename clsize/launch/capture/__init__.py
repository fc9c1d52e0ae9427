"""What OpenCL cannot be asked for later: a kernel's arguments, source and build options."""
