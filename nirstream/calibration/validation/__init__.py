"""Whether a model is any good: the tests on unseen samples, and the one judge."""
