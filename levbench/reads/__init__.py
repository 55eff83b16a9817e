"""What engineers do to reads: turn them to one strand, assign them and cluster them."""
