"""A Nutch conf as the crawl's filter chain."""

from linksieve.engine.extension import Extension
from linksieve.engine.plan import Plan
from linksieve.errors import CrawlFileError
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
        plan.rules_changed |= meta.nutch != stored.nutch
