"""The radio access network: its UEs, its procedures, and one step of time."""
