"""Records to tables, figures and a page. Nothing here measures anything."""
