"""Routes in the formats of SUMO, of ns-2, and of a plain CSV."""
