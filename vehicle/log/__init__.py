"""The dive log: an MCAP file of JSON messages, with its writer, its reader and its exports."""
