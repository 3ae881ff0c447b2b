"""One module for each command. They are imported on use, so that `pcbench --help` stays quick."""
