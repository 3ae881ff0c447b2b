"""`pcbench agent`: its options, its terminal and its signals."""
