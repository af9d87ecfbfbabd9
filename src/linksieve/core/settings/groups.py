"""The headings under which the help and the manual list settings and flags, in their order."""

from enum import StrEnum


class HelpGroup(StrEnum):
    COMMON = "Common options"
    SCOPE = "What to crawl"
    AUDIT = "Auditing"
    CONTENT = "Fields and content"
    RENDERING = "Rendering"
    STOPPING = "When to stop"
    POLITENESS = "Politeness"
    NETWORK = "Logins and the network"
    HISTORY = "Updates"
    RUN = "This run"
    GUARDS = "Guards"
    MARKDOWN = "For markdown, changes and gone"
