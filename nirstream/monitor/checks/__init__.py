"""Checks of the instrument on a stable standard, for the faults that the product's spectra hide.

`watch` gathers a standard's `scans`, and `standards` makes a check of them. For each of the
`judges`, `change` finds what it would do to the product's numbers, and `track` if that matters.
"""
