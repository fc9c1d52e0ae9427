"""Everything that touches OpenCL: a Plan goes in and an Event comes out."""
