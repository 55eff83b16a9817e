"""From a suite and its options to the methods that a run covers."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from levbench.contracts.plugin import implementation
from levbench.errors import UserError, one_line, unknown
from levbench.registry import BrokenPlugin, Entry, Registry
from levbench.runs.fitting import identity
from levbench.runs.options import Options
from levbench.runs.sources import source_of
from levbench.runs.suite import Suite
from levbench.selector import Selector


@dataclass(frozen=True)
class Row:
    """A method as chosen, before it has data or a seed."""

    label: str
    name: str
    implementation: str = ""
    identity: str = ""
    entry: Entry | None = None
    params: dict[str, Any] = field(default_factory=dict)
    preload: tuple[str, ...] = ()
    plugin_files: tuple[str, ...] = ()
    broken: str = ""
    one_seed: bool = False


def choose_rows(suite: Suite, options: Options) -> tuple[list[Row], list[str]]:
    """The rows to run, and the selectors left for a larger budget. Bad names end here."""
    registry = Registry(options.plugin)
    left_out = [] if options.method or options.budget != "quick" else suite.heavy
    texts = list(options.method or (t for t in suite.methods + suite.heavy if t not in left_out))
    selectors = [each for text in texts for each in Selector.parse(text).grid()]
    if not options.method:
        named = {selector.name for selector in selectors}
        selectors += [Selector(e.name) for e in registry.from_files if e.name not in named]
    if not selectors:
        raise UserError("nothing to run: list methods in the suite, or give --method or --plugin")
    if suite.sweep:
        selectors = _sweep(registry, selectors, suite.sweep)
    rows = {str(s): resolve(registry, s) for s in selectors}
    for text in options.one_seed:
        patterns = Selector.parse(text).grid()
        matched = [row for each in patterns for row in _matching(registry, each, rows.values())]
        if not matched:
            raise UserError(f"--one-seed {text} matches no row of this run: see --dry-run")
        rows |= {row.label: replace(row, one_seed=True) for row in matched}
    return list(rows.values()), left_out


def _matching(registry: Registry, pattern: Selector, rows: Iterable[Row]) -> Iterator[Row]:
    """The rows of this method, or of its presets, that have every value the pattern gives."""
    wanted = resolve(registry, pattern).params
    for row in rows:
        same = all(row.params.get(key) == wanted.get(key) for key in pattern.params)
        if same and pattern.name in (row.name, row.implementation):
            yield row


def _sweep(registry: Registry, selectors: list[Selector], sweep: list[str]) -> list[Selector]:
    additions = [Selector.parse(f"sweep[{text}]").params for text in sweep]
    keys, known, swept = {key for params in additions for key in params}, set(), []
    for selector in selectors:
        try:
            own = set(registry.find(selector.name).load().parameter_types())
        except BrokenPlugin:
            own = keys
        known |= own
        applies = keys <= own - selector.params.keys()
        for params in additions if applies else [{}]:
            swept += Selector(selector.name, selector.params | params).grid()
    for key in keys - known:
        raise unknown("parameter to sweep", key, known)
    return swept


def resolve(registry: Registry, selector: Selector) -> Row:
    """The user's mistakes are raised. The plugin's own make a row that fails."""
    try:
        entry, method = registry.create(selector)
        source = source_of(type(method).__module__)
        return Row(
            label=str(selector),
            name=selector.name,
            implementation=getattr(implementation(type(method)), "name", selector.name),
            identity=identity(method),
            entry=entry,
            params=method.parameter_values(),
            preload=source.slow_libraries,
            plugin_files=tuple(map(str, source.files.values())) if entry.file else (),
        )
    except Exception as error:
        if isinstance(error, UserError) and not isinstance(error, BrokenPlugin):
            raise
        return Row(str(selector), selector.name, identity=str(selector), broken=one_line(error))
