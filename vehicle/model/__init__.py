"""The equations of hull and thrusters, which the estimator and the simulator both use."""
