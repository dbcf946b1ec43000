"""What lies behind the window: the open job, what is kept on disk, and the link to the server."""
