"""The skeleton that every kind shares: load, observe, decide, apply."""
