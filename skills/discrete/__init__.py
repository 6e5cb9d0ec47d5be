"""Cost-to-go learning over a discrete set of actions, after Riedmiller and Janusz.

"Using Neural Reinforcement Controllers in Robotics", University of Karlsruhe.
"""
