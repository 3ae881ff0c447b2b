"""What answers an arm's calls: a live provider, a walkthrough, or someone at `pcbench play`."""
