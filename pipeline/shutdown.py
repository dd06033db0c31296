"""Flags that tell the threads of this process that it is ending."""

import threading

stopping = threading.Event()  # this process is shutting down, and tasks start nothing new
worker_died = threading.Event()  # the embedded one; whoever waits for its work must give up
WORKER_DIED = "the embedded worker died (the log has the cause)"
