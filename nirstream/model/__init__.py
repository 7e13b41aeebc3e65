"""A calibration as data, and scoring it."""
