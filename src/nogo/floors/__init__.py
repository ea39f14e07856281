"""`nogo.zones`: keep-out zones from the routes recorded on a floor."""
