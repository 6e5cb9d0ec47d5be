"""Pages about skills: training runs, evaluations and the papers' experiments."""
