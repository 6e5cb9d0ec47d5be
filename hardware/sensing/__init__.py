"""From a real vehicle's sensors to its measured state."""
