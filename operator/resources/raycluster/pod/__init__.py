"""The parts of a head's or worker's pod template."""
