"""What a run stores: its schema, its tables, and import and export."""
