"""The overview: the state as pictures in which area is share."""
