"""The driver for ROS 1 and ROS 2 vehicles, over rosbridge."""
