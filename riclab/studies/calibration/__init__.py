"""The radio model against the calibration of 3GPP TR 38.901."""
