"""A ROS vehicle behind rosbridge."""
