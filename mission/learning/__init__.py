"""The calls behind the commands that fit a model, and that train and score skills."""
