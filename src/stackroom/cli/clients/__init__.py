"""The entries by which the user's clients start this server.

places    says where each client keeps its settings
files     reads such a file, and puts an entry into it without losing anything
launch    makes the command of a new entry, and `vetting` checks its settings first
set_ups   describes an entry that is already there, and `finding` finds them all
updating  adds to such an entry, or says what replacing it has dropped
status    prints the status of each
"""
