"""What a runtime and the SDK agree on about an xApp's bus, its folders and its last error."""

BUS_KEY_VARIABLE = "RICLAB_BUS_PUBLIC_KEY"  # The broker's CURVE key in Z85, if the bus is encrypted.

DATA_VARIABLE = "RICLAB_XAPP_DATA"  # The folder that lasts until the xApp is removed.
FILES_VARIABLE = "RICLAB_XAPP_FILES"  # The folder with this version's deployed files, if it has any.

# A deployed file is given this time of change, the start of 2000. A file with any other was written by the xApp.
DEPLOYED_MTIME_S = 946_684_800

# A file to which a process that fails writes why, as UTF-8 text. Its runtime reads it once the process has ended.
TERMINATION_VARIABLE = "RICLAB_TERMINATION_FILE"
