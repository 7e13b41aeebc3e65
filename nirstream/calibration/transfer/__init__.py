"""Moving a model to another instrument, from a few samples measured on both."""
