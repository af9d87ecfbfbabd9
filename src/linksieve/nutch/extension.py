"""A Nutch conf as the crawl's filter chain, and as the source of some of its settings."""

from collections.abc import Mapping

from linksieve.core.engine.extension import Extension
from linksieve.core.engine.plan import Plan
from linksieve.core.errors import CrawlFileError
from linksieve.core.settings.model import Settings
from linksieve.nutch.loading import NUTCH_PATH, NUTCH_RULES, chosen_nutch, stored_nutch


class NutchFilters(Extension):
    async def plan(self, plan: Plan) -> None:
        stored = plan.stored[NUTCH_RULES]
        conf, plan.meta[NUTCH_PATH] = chosen_nutch(plan.settings, stored, plan.stored[NUTCH_PATH])
        if conf and conf.left_out:
            missing = ", ".join(conf.left_out)
            raise CrawlFileError(
                f"{plan.path} was crawled with the filters {missing}: give nutch_conf again"
            )
        plan.filters, rules = conf, conf.snapshot() if conf else None
        if plan.settings.shards and (copy := stored_nutch(rules)) and copy.left_out:
            self.unshardable = f"the Python filter {copy.left_out[0]}"
        plan.warnings += conf.warnings if conf else ()
        rules_before = stored and {key: value for key, value in stored.items() if key != "settings"}
        plan.rules_changed |= rules != rules_before
        taken = _take_settings(plan, conf.settings if conf else {})
        plan.meta[NUTCH_RULES] = rules | {"settings": taken} if rules and taken else rules


def _take_settings(plan: Plan, of_conf: Mapping[str, str | float]) -> dict[str, str | float]:
    """Apply and return the conf's settings that the user did not set, now or in an earlier run."""
    taken_before = (plan.stored[NUTCH_RULES] or {}).get("settings", {})
    chosen = {
        name: value
        for name, value in plan.settings.given().items()
        if name in plan.given or name not in taken_before
    }
    taken = {name: value for name, value in of_conf.items() if chosen.get(name) is None}
    plan.settings = Settings.checked(chosen | taken)
    return taken
