"""CPU quotas for virtual base stations."""
