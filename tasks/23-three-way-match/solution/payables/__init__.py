"""Three-way matching, payment runs and accruals."""
