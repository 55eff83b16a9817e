"""Suite to cells to records: plan, execute, store."""
