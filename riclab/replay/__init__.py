"""A recording as a network: its reports go to the xApps, and their controls get the outcomes that it holds."""
