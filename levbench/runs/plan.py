"""From a line-up to cells and jobs, without running anything."""

import re
from dataclasses import dataclass

from levbench.contracts.task import Task
from levbench.data.dataset import Dataset
from levbench.keys import PROTOCOL_VERSION, key_of
from levbench.keys.code import Code, code_of_timed_harness
from levbench.records import Cell, Plan, Result
from levbench.runs import describe
from levbench.runs.budgets import Budget, budget_named
from levbench.runs.choice import Choice
from levbench.runs.data_sets import GivenData
from levbench.runs.fitting import FitConditions, fit_key
from levbench.runs.job import Job
from levbench.runs.lineup import Entrant, Lineup
from levbench.runs.machine import Machine
from levbench.runs.options import Options
from levbench.runs.suite import Suite

_LONGEST_STEM = 40  # characters of a method's name in the name of a record's file


@dataclass(frozen=True)
class Stage:
    """One task of a run, with the plugins and code that its records depend on."""

    plugins: dict[str, Choice]  # the task, and the index if it uses one
    code: list[Code]
    timed: bool

    @property
    def task(self) -> Choice:
        return self.plugins["task"]

    @classmethod
    def of(cls, task: Choice, index: Choice) -> Stage:
        instance: Task = task.create()
        plugins = {"task": task} | ({"index": index} if instance.uses_index else {})
        code = [choice.code for choice in plugins.values()]
        if instance.timed:
            code = [each.origin.code(each.create(), with_harness=True) for each in plugins.values()]
            code.append(code_of_timed_harness())
        return cls(plugins, code, instance.timed)


@dataclass(frozen=True)
class Work:
    """A plan, and how each of its records is to be made."""

    plan: Plan
    stages: list[Stage]
    jobs: dict[str, Job]  # by key
    obstacles: dict[str, Result]  # for the keys that have no job


def libraries_of(lineup: Lineup, stages: list[Stage]) -> set[str]:
    """Every library whose version is in some key of this run."""
    code = [each.choice.code for each in lineup.entrants if each.choice]
    code += [each for stage in stages for each in stage.code]
    return {library for each in code for library in each.libraries}


def budget_of(suite: Suite, options: Options) -> Budget:
    """The named budget, with what the suite and the options change in it."""
    budget = budget_named(options.budget)
    return budget._replace(
        sequences=suite.sequences.get(options.budget, budget.sequences),
        seeds=options.seeds or budget.seeds,
    )


def fit_job(method: Choice, conditions: FitConditions, machine: Machine) -> Job:
    """The job that fits a method and measures nothing."""
    key = fit_key(method.code, conditions, machine.versions)
    versions = {library: machine.versions[library] for library in method.code.libraries}
    plugins = {"method": method}
    return Job(key=key, conditions=conditions, plugins=plugins, versions=versions, fit_key=key)


@dataclass(frozen=True)
class Planner:
    """All that is settled before a run starts."""

    suite_name: str
    suite: Suite
    options: Options
    lineup: Lineup
    stages: list[Stage]
    machines: list[Machine]
    run: str  # when it began

    def work(self, data: GivenData, at_hand: set[str]) -> Work:
        """Each method gets a cell for each seed, and each tool gets one.

        The suite's methods whose labels are `at_hand` from another folder get none.
        """
        budget = budget_of(self.suite, self.options)
        cells, jobs, obstacles = [], dict[str, Job](), {}
        for entrant, seed in self._entrants_and_seeds(budget.seeds, at_hand):
            conditions, keys = self._conditions(data.dataset, entrant, seed, budget), {}
            for stage in self.stages:
                if entrant.kind == "tool" and stage.task.name not in entrant.tool_tasks:
                    continue
                keys[stage.task.name] = key = self._key(entrant, conditions, stage)
                if entrant.obstacle:
                    obstacles[key] = entrant.obstacle
                else:
                    jobs.setdefault(key, self._job(key, entrant, conditions, stage))
            cells.append(_cell(entrant, seed, keys))
        return Work(self._plan(data, cells, budget), self.stages, jobs, obstacles)

    def _entrants_and_seeds(self, seeds: int, at_hand: set[str]) -> list[tuple[Entrant, int]]:
        methods = [each for each in self.lineup.entrants if each.kind == "method"]
        methods = [each for each in methods if each.is_users or each.label not in at_hand]
        tools = [each for each in self.lineup.entrants if each.kind == "tool"]
        cells = [(m, seed) for seed in range(seeds) for m in methods if not (seed and m.one_seed)]
        return cells + [(tool, 0) for tool in tools]

    def _conditions(
        self, dataset: Dataset, entrant: Entrant, seed: int, budget: Budget
    ) -> FitConditions:
        uses_torch = entrant.choice and entrant.choice.code.uses_torch
        gets_device = entrant.kind == "method" and (uses_torch or self.options.device != "auto")
        device = self.machines[0].device if gets_device else "cpu"
        return FitConditions(
            dataset.digest, seed, budget.sequences, budget.subset, device, self.options.debug
        )

    def _key(self, entrant: Entrant, conditions: FitConditions, stage: Stage) -> str:
        """A timing belongs to the hardware that it is taken on, and its key says so."""
        versions, choice = self.machines[0].versions, entrant.choice
        subject = fit_key(choice.code, conditions, versions) if choice else entrant.label
        task = [code.key(versions) for code in stage.code]
        hardware = self._hardware({conditions.device}) if stage.timed else None
        key = key_of(subject, entrant.tool_version, conditions.seed, task, hardware)
        name = choice.implementation if choice else entrant.name
        stem = re.sub(r"[^A-Za-z0-9]+", "-", name).strip("-")[:_LONGEST_STEM] or entrant.kind
        return f"records/{stem}-{key}"

    def _job(self, key: str, entrant: Entrant, conditions: FitConditions, stage: Stage) -> Job:
        assert entrant.choice
        versions, code = self.machines[0].versions, [entrant.choice.code, *stage.code]
        return Job(
            key=key,
            conditions=conditions,
            plugins={entrant.kind: entrant.choice} | stage.plugins,
            versions={library: versions[library] for each in code for library in each.libraries},
            fit_key=fit_key(entrant.choice.code, conditions, versions),
            tool_version=entrant.tool_version,
            run=self.run,
            timeout=self.options.timeout,
        )

    def _hardware(self, devices: set[str]) -> list[str]:
        return sorted({machine.hardware[each] for machine in self.machines for each in devices})

    def _plan(self, given: GivenData, cells: list[Cell], budget: Budget) -> Plan:
        data, arrays = describe.data(given.dataset, budget.subset)
        devices = {
            self._conditions(given.dataset, each, 0, budget).device for each in self.lineup.entrants
        }
        return Plan(
            suite=self.suite_name,
            title=self.suite.title or self.suite_name,
            tasks={stage.task.name: stage.task.params for stage in self.stages},
            sections=self.lineup.sections,
            command=describe.command(self.options, self.suite.data),
            inputs=describe.inputs(self.options, given),
            budget=self.options.budget,
            sequences=budget.sequences,
            seeds=budget.seeds,
            device=self.machines[0].device,
            hardware=self._hardware(devices),
            data=data,
            cells=cells,
            left_out=self.lineup.left_out,
            protocol=PROTOCOL_VERSION,
            arrays=arrays,
        )


def _cell(entrant: Entrant, seed: int, keys: dict[str, str]) -> Cell:
    choice = entrant.choice
    return Cell(
        method=entrant.label,
        name=entrant.name,
        kind=entrant.kind,  # type: ignore[arg-type]
        implementation=choice.implementation if choice else "",
        params=choice.params if choice else {},
        seed=seed,
        records=keys,
        summary=choice.summary if choice else "",
        citation=choice.citation if choice else "",
        is_users=entrant.is_users,
    )
