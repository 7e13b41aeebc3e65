"""OPC UA, on asyncua: the tags as nodes, who may use them, and a server that keeps to its share."""
