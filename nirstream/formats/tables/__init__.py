"""Text files and workbooks, behind `nirstream.formats.table.read_table`.

`delimited` and `workbook` make a grid of cells. `layout` finds the block of numbers in it, and
which way the axis runs. `by_row` or `by_column` then reads the block and its labels.
"""
