"""A daemon and its broker under kills, outages and load."""
