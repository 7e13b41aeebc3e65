"""What the tests and benchmarks share: real programs on loopback, and a line in a box."""
