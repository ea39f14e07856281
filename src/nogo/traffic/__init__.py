"""`nogo.zones`: keep-out zones from the recorded routes of vehicles."""
