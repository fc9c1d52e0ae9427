"""Timing other plans for a launch, on copies of its arguments or on the program's own launches."""
