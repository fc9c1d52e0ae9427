"""From kernel source to KernelTraits, through libclang, which is loaded on first use."""
