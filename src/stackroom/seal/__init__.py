"""Takes away a process's means of sending anything anywhere, and lends back the few that its settings name."""
