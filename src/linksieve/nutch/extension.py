"""A Nutch conf as the crawl's filter chain, and as the source of its user agent and delay."""

from collections.abc import Mapping

from linksieve.core.engine.extension import Extension
from linksieve.core.engine.plan import Plan
from linksieve.core.errors import CrawlFileError
from linksieve.core.settings.model import Settings
from linksieve.nutch.loading import chosen_nutch


class NutchFilters(Extension):
    async def plan(self, plan: Plan) -> None:
        meta, stored = plan.meta, plan.stored
        conf, meta.nutch_path = chosen_nutch(plan.settings, stored.nutch, stored.nutch_path)
        if conf and conf.left_out:
            missing = ", ".join(conf.left_out)
            raise CrawlFileError(
                f"{plan.path} was crawled with the filters {missing}: give nutch_conf again"
            )
        if conf:
            plan.filters, meta.nutch = conf, conf.snapshot()
            plan.warnings += conf.warnings
        rules_before = stored.nutch and {k: v for k, v in stored.nutch.items() if k != "settings"}
        plan.rules_changed |= meta.nutch != rules_before
        taken = _take_settings(plan, conf._settings if conf else {})
        if meta.nutch and taken:
            meta.nutch["settings"] = taken


def _take_settings(plan: Plan, of_conf: Mapping[str, str | float]) -> dict[str, str | float]:
    """Apply and give those that the user has not chosen, in this run or an earlier one."""
    taken_before = (plan.stored.nutch or {}).get("settings", {})
    chosen = {
        name: value
        for name, value in plan.settings.given().items()
        if name in plan.given or name not in taken_before
    }
    taken = {name: value for name, value in of_conf.items() if chosen.get(name) is None}
    plan.settings = Settings.checked(chosen | taken)
    plan.meta.settings = plan.settings.stored()
    return taken
