"""What serves each method of the socket, on the thread that owns the state."""
