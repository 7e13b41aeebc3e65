"""A conveyor and a lab, for the demo and for commissioning."""
