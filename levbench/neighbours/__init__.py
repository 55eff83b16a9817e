"""Finding a vector's neighbours, and clustering reads with them."""
