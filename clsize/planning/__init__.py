"""Pure planning: limits, traits and a range go in, and a Plan comes out."""
