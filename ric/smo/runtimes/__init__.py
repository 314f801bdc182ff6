"""Where xApps run: a driver for each kind of place, and the runtime that keeps their waiting from the SMO."""
