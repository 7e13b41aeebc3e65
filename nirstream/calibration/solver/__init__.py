"""The weighted elastic net on plain matrices: exact paths, cross-validated."""
