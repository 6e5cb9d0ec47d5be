"""Training the velocity skill: a warm start through the model, then DDPG in PyBullet."""
