"""From a run's tables to comparisons, the verdict and the gate."""
