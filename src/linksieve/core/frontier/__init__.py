"""The state of every URL, and what to request next. It takes values and the time, and no socket."""
