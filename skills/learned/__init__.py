"""The learned velocity skill as it flies: observation, network and file. No torch."""
