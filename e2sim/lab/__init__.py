"""What only a laboratory has: the true state, the KPIs, events on demand, and the clock."""
