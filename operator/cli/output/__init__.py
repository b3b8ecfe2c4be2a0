"""What rayctl prints, for people and for programs."""
