"""What sets the tasks apart."""
