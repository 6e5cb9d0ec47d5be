"""The safety envelope, compiled over a leading batch axis: one vehicle or a training fleet."""
