"""ArduSub behind a MAVLink router, with a Water Linked DVL and a ground station."""
