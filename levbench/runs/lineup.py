"""From a suite and its options to the plugins that a run covers. Bad names end here."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial

from levbench.errors import UserError, unknown
from levbench.records import Result
from levbench.registry import BrokenPlugin, Registry
from levbench.runs.choice import Choice, by_name, check_it_travels, in_memory
from levbench.runs.options import Options, Selection
from levbench.runs.perform import result_of_error
from levbench.runs.saved import names_a_model, saved_model
from levbench.runs.suite import Suite
from levbench.runs.sweep import swept
from levbench.selector import Selector, convert


@dataclass(frozen=True)
class Entrant:
    """A method or a tool that is to be a row of the tables."""

    kind: str
    label: str
    name: str
    choice: Choice | None  # None if it does not load
    obstacle: Result | None = None  # why it cannot run, which becomes its record
    one_seed: bool = False
    is_users: bool = False  # rather than one that the suite lists
    tool_version: str = ""
    tool_tasks: tuple[str, ...] = ()  # the tasks for which it does a job


@dataclass(frozen=True)
class Lineup:
    """Everything that was chosen, before there are data or seeds."""

    entrants: list[Entrant]
    tasks: list[Choice]  # those that are timed come last
    index: Choice
    sections: list[str]
    left_out: list[str]  # the selectors that wait for a larger budget
    registry: Registry


def choose(suite: Suite, options: Options) -> Lineup:
    """Resolve every selector. The user's mistakes are raised, and a plugin's make a failed row."""
    registry = Registry(options.plugin)
    tasks = _tasks(registry, suite, options)
    left_out = [] if options.method or options.budget != "quick" else suite.heavy
    entrants = _methods(registry, suite, options, left_out)
    entrants = _labelled_apart(entrants + _tools(registry, suite, options, tasks))
    if not entrants:
        raise UserError("nothing to run: list methods in the suite, or give --method or --plugin")
    known = registry.names("section") + registry.names("task") + [task.name for task in tasks]
    for section in set(suite.sections) - set(known):
        raise unknown("section", section, set(known))
    index = required(registry, "index", options.index or suite.index)
    return Lineup(entrants, tasks, index, suite.sections, left_out, registry)


def resolve(
    registry: Registry, kind: str, given: Selection | Selector, usual: dict[str, str] | None = None
) -> Choice:
    """The choice that one selector or object makes."""
    if isinstance(given, str | Selector):
        selector = Selector.parse(str(given))
        return by_name(registry.find(kind, selector.name), selector, usual or {})
    check_it_travels(choice := in_memory(kind, given, usual))
    return choice


def required(
    registry: Registry, kind: str, given: Selection, usual: dict[str, str] | None = None
) -> Choice:
    """The same for a plugin that a run cannot start without, such as a task or an index."""
    try:
        return resolve(registry, kind, given, usual)
    except UserError:
        raise
    except Exception as error:
        raise BrokenPlugin(f"{given} cannot be made: {result_of_error(error).reason}") from error


def _tasks(registry: Registry, suite: Suite, options: Options) -> list[Choice]:
    """The suite's tasks and any that are added. One that is added may replace one of its own."""
    own = {Selector.parse(text).name for text in suite.tasks}
    from_files = [entry.name for entry in registry.from_files("task") if entry.name not in own]
    chosen: dict[str, Choice] = {}
    for selections in suite.tasks, options.task or from_files:
        tasks = [required(registry, "task", each) for each in selections]
        for name, count in Counter(task.name for task in tasks).items():
            if count > 1:
                raise UserError(f"the task {name} is given twice: use one run for each setting")
        chosen |= {task.name: task for task in tasks}
    if not chosen:
        raise UserError("nothing to measure: name a task in the suite, or give --task")
    return sorted(chosen.values(), key=lambda task: task.create().timed)


def _methods(
    registry: Registry, suite: Suite, options: Options, left_out: list[str]
) -> list[Entrant]:
    listed = [text for text in suite.methods + suite.heavy if text not in left_out]
    from_files = {entry.name for entry in registry.from_files("method")}
    given = options.method or _joined(listed, registry, "method")
    selections = _expanded(each for each in given if not names_a_model(registry, each))
    if suite.sweep and selections:
        selections = swept(registry, selections, suite.sweep)
    methods = [_entrant(registry, "method", each, suite.usual_params) for each in selections]
    for each in filter(partial(names_a_model, registry), given):
        model = saved_model(registry, each, options.plugin)
        methods.append(Entrant("method", model.label, model.name, model, one_seed=True))
    methods = [
        replace(each, is_users=bool(options.method) or each.name in from_files) for each in methods
    ]
    for text in options.one_seed:
        matches = [_matches(text, method) for method in methods]
        if not any(matches):
            raise UserError(f"--one-seed {text} matches no row of this run: see --dry-run")
        methods = [
            replace(method, one_seed=True) if matched else method
            for method, matched in zip(methods, matches, strict=True)
        ]
    return methods


def _tools(
    registry: Registry, suite: Suite, options: Options, tasks: list[Choice]
) -> list[Entrant]:
    jobs = {task.name: task.create().tool_jobs for task in tasks}
    if not (any(jobs.values()) or options.tool or suite.tools):
        return []
    listed = registry.names("tool") if suite.tools is None else suite.tools
    tools = []
    for given in _expanded(options.tool or _joined(listed, registry, "tool")):
        tool = _ready(_entrant(registry, "tool", given), jobs)
        if tool.tool_tasks:
            tools.append(tool)
        elif options.tool or tool.label in (suite.tools or ()):
            raise UserError(
                f"the tool {tool.label} does no job for the tasks of this run "
                f"({', '.join(jobs)}): choose another suite, or add its task with --task"
            )
    return tools


def _ready(tool: Entrant, jobs: dict[str, tuple[str, ...]]) -> Entrant:
    """The tool with its tasks and its version, or with why it cannot run."""
    if not tool.choice:
        return replace(tool, tool_tasks=tuple(task for task in jobs if jobs[task]))
    instance = tool.choice.create()
    tool = replace(tool, tool_tasks=tuple(t for t in jobs if any(map(instance.does, jobs[t]))))
    try:
        return replace(tool, tool_version=str(instance.version())) if tool.tool_tasks else tool
    except Exception as error:
        return replace(tool, obstacle=result_of_error(error))


def _entrant(
    registry: Registry, kind: str, given: Selection | Selector, usual: dict[str, str] | None = None
) -> Entrant:
    try:
        choice = resolve(registry, kind, given, usual)
        return Entrant(kind, choice.label, choice.name, choice)
    except Exception as error:
        if isinstance(error, UserError) and not isinstance(error, BrokenPlugin):
            raise
        label = str(given) if isinstance(given, Selector) else given.name  # type: ignore[union-attr]
        return Entrant(kind, label, given.name, None, result_of_error(error))  # type: ignore[union-attr]


def _joined(listed: list[str], registry: Registry, kind: str) -> list[str]:
    """A suite's selectors, and the plugins in files that those do not name."""
    named = {Selector.parse(text).name for text in listed}
    return listed + [entry.name for entry in registry.from_files(kind) if entry.name not in named]


def _expanded(selections: Iterable[Selection]) -> list[Selection | Selector]:
    """Each selector's grid in its place."""
    grids = (
        Selector.parse(each).grid() if isinstance(each, str) else [each] for each in selections
    )
    return [each for grid in grids for each in grid]


def _labelled_apart(entrants: list[Entrant]) -> list[Entrant]:
    """Repeats are dropped. Different objects of one name become `name`, `name#2` and so on."""
    by_label: dict[str, Entrant] = {}
    for entrant in entrants:
        label, count = entrant.label, 1
        while label in by_label and not _is_repeat(entrant, by_label[label]):
            count += 1
            name, bracket, params = entrant.label.partition("[")
            label = f"{name}#{count}{bracket}{params}"
        by_label.setdefault(label, replace(entrant, label=label))
    return list(by_label.values())


def _is_repeat(a: Entrant, b: Entrant) -> bool:
    return a.kind == b.kind and (a.choice and a.choice.code) == (b.choice and b.choice.code)


def _matches(pattern: str, method: Entrant) -> bool:
    """Whether this is the method named, or a preset of it, with every value that is given."""
    if not (choice := method.choice):
        return Selector.parse(pattern).name == method.name
    types = type(choice.create()).parameter_types()
    return any(
        each.name in (choice.name, choice.implementation)
        and convert(each.name, each.params, types).items() <= choice.params.items()
        for each in Selector.parse(pattern).grid()
    )
