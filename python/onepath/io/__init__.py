"""Reading recordings from files, and saving results."""
