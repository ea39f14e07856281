"""Policy search under a cost, through nothing but ``reset`` and ``step``."""
