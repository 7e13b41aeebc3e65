"""One line's logic. Inputs and the time go in, events come out: no clock, socket or file."""
