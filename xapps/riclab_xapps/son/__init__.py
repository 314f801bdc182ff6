"""Self-organising network (SON) functions, for cells that hand over by themselves."""
