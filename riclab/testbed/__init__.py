"""The `Testbed`, and the ways to wire its network, its RIC and its xApps."""
