"""The driver for ArduSub, over MAVLink."""
