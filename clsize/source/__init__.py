"""The text of the files in kernels/, ready to compile. Nothing here needs a device."""
