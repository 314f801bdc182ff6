"""The network as a RIC may know and change it, and the adapter that speaks our E2 for it."""
