"""What to tell the user of a trap that the crawl does not leave by itself."""

from collections.abc import Iterator

from linksieve.core.rules.readable import readable_url
from linksieve.core.store.reader import Reader
from linksieve.core.system import shell_word
from linksieve.extensions.learn.selection import choose_rules
from linksieve.extensions.learn.traps import sampled_nodes


def warning_lines(reader: Reader, store: str | None) -> Iterator[str]:
    """It names the best rule that `suggest` would write. If there is none, it says nothing."""
    if not (choices := choose_rules(sampled_nodes(reader))):
        return
    choice = max(choices, key=lambda choice: len(choice.saved))
    what = {
        "exclude": choice.written(is_one_site=False),
        "drop_params": f"copies that differ only in the parameter {choice.rule}",
        "url_rules": "numbered pages without end",
    }
    yield f"Likely trap: {what[choice.setting]}"
    example = next((node for node in choice.saved if not node.worth), choice.saved[-1])
    yield (
        f"{len(choice.samples):,} such pages were useless ({choice.why}), "
        f"and there are more, such as {readable_url(example.url)}"
    )
    if store is None:
        yield "To get out, crawl with learn_rules=True, or see linksieve.suggest(graph)"
    else:
        suggest = f"run `linksieve suggest {shell_word(store)} > rules.toml` and crawl"
        yield f"To get out, {suggest} with --config rules.toml, or crawl with --learn-rules"
