"""The gRPC service: handlers, scheduling and start-up."""
