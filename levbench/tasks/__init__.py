"""The built-in tasks. Each `NAME.py` measures, and its `NAME_report.py` shows the records."""
