"""Real E2AP over SCTP, both ways."""
