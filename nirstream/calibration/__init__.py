"""Making a calibration: the path solver, cross-validation, selection and repair."""
