"""The py_trees behaviours that a scenario becomes, all timed by the vehicle's clock."""
