"""The experiments of Carlucho et al. 2018 (Robotics and Autonomous Systems 107, 71-86)."""
