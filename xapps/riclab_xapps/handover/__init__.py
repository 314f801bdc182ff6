"""Handover controllers."""
