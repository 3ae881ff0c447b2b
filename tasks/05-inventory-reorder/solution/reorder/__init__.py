"""The weekly replenishment plan."""
