"""Checks of the instrument on a stable standard, for the faults that the product's spectra hide.

`scans` makes a check of a standard's scans. `change` finds what its difference from the baseline
would do to the product's numbers, and `track` whether that matters. `watch` calls them in turn.
"""
