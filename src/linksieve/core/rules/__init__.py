"""Decisions about URLs and links. Nothing here touches a file or a socket."""
