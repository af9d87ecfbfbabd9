"""Running the plugins of one stage in order, and checking what each returns."""

import copy
import inspect
import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from linksieve.core import urls
from linksieve.core.errors import InputError
from linksieve.core.parse.records import PageProblem
from linksieve.core.rules.scope import Scope
from linksieve.core.store.records import Notes
from linksieve.core.text import describe_error, to_json
from linksieve.extensions.plugins.base import BaseNodePlugin, NodePluginContext, NodePluginType


@dataclass
class PluginRun:
    """What the plugins have done with one URL."""

    context: NodePluginContext
    problems: list[PageProblem] = field(default_factory=list)
    vetoed_by: str | None = None
    removed_by: dict[str, str] = field(default_factory=dict)  # the plugin that removed each link

    @classmethod
    def begin(cls, url: str, depth: int | None, notes: Notes) -> "PluginRun":
        return cls(NodePluginContext(url, depth, *(json.loads(kept or "{}") for kept in notes)))

    @property
    def stop(self) -> str | None:
        return self.context._stop

    def notes(self) -> Notes:
        return Notes(self._stored(self.context.user_data), self._stored(self.context.metadata))

    def _stored(self, values: Mapping[str, Any]) -> str | None:
        members = []
        for key, value in values.items():
            try:
                members.append(f"{to_json(str(key))}: {to_json(value)}")
            except ValueError as error:
                self.problems.append(PageProblem("plugin", f"'{key}' was not stored: {error}"))
        return f"{{{', '.join(members)}}}" if members else None


class Pipeline:
    def __init__(self, given: Iterable[Any]) -> None:
        enabled = [entry for entry in map(_Entry, given) if entry.is_enabled]
        enabled.sort(key=lambda entry: entry.plugin.priority)
        self.plugins = [entry.plugin for entry in enabled]
        self._stages = {
            stage: [entry for entry in enabled if entry.plugin.plugin_type == stage]
            for stage in NodePluginType
        }

    def has(self, *stages: NodePluginType) -> bool:
        return any(self._stages[stage] for stage in stages)

    async def run(self, stage: NodePluginType, run: PluginRun, *, everywhere: bool = False) -> None:
        """If a plugin raises, the exception is recorded and its changes are undone."""
        for entry in self._stages[stage]:
            plugin, context = entry.plugin, run.context
            if not (everywhere or entry.covers(context.url)):
                continue
            before = _with_own_containers(copy.copy(context))
            try:
                answer = plugin.execute(context)
                answer = await answer if inspect.isawaitable(answer) else answer
                run.context = context = _checked(context if answer is None else answer)
            except Exception as error:
                run.context = before
                run.problems.append(PageProblem(f"plugin {plugin.name}", describe_error(error)))
                continue
            if before.should_scan and not context.should_scan:
                run.vetoed_by = plugin.name
            if context.extracted_links != before.extracted_links:
                removed = set(before.extracted_links).difference(context.extracted_links)
                run.removed_by |= dict.fromkeys(removed, plugin.name)


class _Entry:
    """A plugin that has been validated, with the URLs that its config limits it to."""

    def __init__(self, plugin: object) -> None:
        if not isinstance(plugin, BaseNodePlugin):
            hint = f"; write {plugin.__name__}()" if isinstance(plugin, type) else ""
            raise InputError(f"plugins: {plugin!r} is not an instance of BaseNodePlugin{hint}")
        if plugin.plugin_type not in list(NodePluginType):
            raise InputError(f"plugin {plugin.name}: plugin_type should be a NodePluginType")
        config = getattr(plugin, "config", None) or {}  # a subclass need not call __init__
        self.plugin, self.is_enabled = plugin, config.get("enabled", True)
        domains = config.get("domains") or ["*"]
        try:
            self._pattern = re.compile(config.get("url_pattern") or "")
            self._scope = Scope.of([domains] if isinstance(domains, str) else domains, ())
        except (re.error, ValueError) as error:
            raise InputError(f"plugin {plugin.name}: config: {error}") from None

    def covers(self, url: str) -> bool:
        return bool(self._pattern.search(url)) and self._scope.covers(urls.origin_of(url))


def _with_own_containers(context: NodePluginContext) -> NodePluginContext:
    context.extracted_links = list(context.extracted_links)
    context.user_data, context.metadata = dict(context.user_data), dict(context.metadata)
    return context


def _checked(context: object) -> NodePluginContext:
    if not isinstance(context, NodePluginContext):
        raise TypeError(f"execute should return its context or None, not {type(context).__name__}")
    if not all(isinstance(link, str) for link in _with_own_containers(context).extracted_links):
        raise TypeError("extracted_links should contain only strings")
    priorities = (context.user_data.get("child_priorities") or {}).items()
    if not all(isinstance(url, str) and isinstance(n, int | float) for url, n in priorities):
        raise TypeError("child_priorities should map URLs to numbers")
    decisions = dict(context.user_data.get("explicit_scan_decisions") or {})
    if not all(isinstance(url, str) for url in decisions):
        raise TypeError("explicit_scan_decisions should map URLs to True or False")
    return context
