"""What `riclab reproduce` runs: the three papers, the city's own xApps, and the calibration against 3GPP."""
