"""Lab values from a LIMS export or a spreadsheet. `reader` is the way in."""
