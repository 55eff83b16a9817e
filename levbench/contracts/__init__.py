"""What a plugin implements: a method, an index, a tool, a task or a section of the report."""
