"""An index of the clauses in supplier contracts."""
