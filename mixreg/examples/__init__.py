"""Running worked examples, which plugins supply, and writing them as notebooks."""
