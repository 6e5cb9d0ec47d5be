"""The velocity-tracking task: conditions, references, rewards, environments and scores."""
