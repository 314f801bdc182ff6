"""What a runtime and the SDK agree on about an xApp's folders."""

DATA_VARIABLE = "RICLAB_XAPP_DATA"  # The folder that lasts until the xApp is removed.
FILES_VARIABLE = "RICLAB_XAPP_FILES"  # The folder with this version's deployed files, if it has any.

# A deployed file is given this time of change, the start of 2000. A file with any other was written by the xApp.
DEPLOYED_MTIME_S = 946_684_800
