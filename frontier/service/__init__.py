"""The URL Frontier gRPC service, over `frontier.queues`. Its modules need the `frontier` extra."""
