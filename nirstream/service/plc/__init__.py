"""What Modbus and OPC UA share: the tags, their values, their writes, and fair turns."""
