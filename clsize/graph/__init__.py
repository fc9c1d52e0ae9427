"""What a call of ops, linalg or array computes, as a value. Nothing here needs a device."""
