"""The emulator as standard E2 nodes, for any RIC. Only `serving` does I/O."""
