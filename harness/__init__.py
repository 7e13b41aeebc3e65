"""What tests and benchmarks share: rigs, models and real programs."""
