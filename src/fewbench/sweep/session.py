"""One sweep, standing between Hydra's sweeper and its launcher."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from importlib.metadata import version

from hydra.core.utils import JobReturn, JobStatus
from hydra.plugins.launcher import Launcher
from hydra.types import HydraContext
from omegaconf import DictConfig

from fewbench.config.compose import resolve
from fewbench.config.messages import first_line
from fewbench.errors import UserError
from fewbench.outcome import Outcome, succeeded
from fewbench.progress import progress_bar, say
from fewbench.sweep.plan import Planned, Planner, in_launch_order

# Composing is most of a rerun's time, so jobs that differ only in these share one config.
PLAIN_NUMBER = re.compile(r"^(seed|way|shot)=(\d+)$")
OURS = ("dry_run=", "preset/")  # overrides that say nothing of a job
RESOURCES = ("device", "devices", "nodes", "threads")


class Session:
    def __init__(
        self,
        context: HydraContext,
        config: DictConfig,
        launcher: Launcher,
        batch: int | None = None,
    ) -> None:
        """`batch` is the most jobs to hand to the launcher at once."""
        self.loader, self.config, self.launcher = context.config_loader, config, launcher
        self.batch, self.kind = batch, config.hydra.runtime.choices["hydra/launcher"]
        self.planner = Planner(config.dry_run is True, runs_here=self.kind == "basic")
        self.jobs: list[Planned] = []
        self.composed: dict[tuple[str, ...], DictConfig] = {}
        _ = config.hydra.job.name  # fixes the sweep's time, which the jobs then inherit

    def launch(self, batch: Sequence[Sequence[str]], initial_job_idx: int = 0) -> list[JobReturn]:
        """As a launcher's, but only what is possible and not yet done goes on to the launcher."""
        jobs = [self._composed(each) for each in progress_bar("composing", batch, unit="job")]
        self.composed.clear()
        for job in progress_bar("checking", jobs, unit="job"):
            self.planner.plan(job)
        self.jobs += jobs
        if self.planner.dry_run:
            return []
        self._list_causes(jobs, "invalid", "Skipping")
        if pending := in_launch_order([job for job in jobs if job.outcome is None]):
            self._check_launcher_can_run(pending)
            say(f"Launching {len(pending)} of {len(jobs)} jobs")
            size = self.batch or len(pending)
            for start in range(0, len(pending), size):
                self._run(pending[start : start + size], initial_job_idx + start)
        return [JobReturn(status=JobStatus.COMPLETED, _return_value=job.outcome) for job in jobs]

    def _composed(self, overrides: Sequence[str]) -> Planned:
        """An unknown key or choice is a slip that stops the sweep, and not an invalid pairing."""
        numbers = [found.groups() for each in overrides if (found := PLAIN_NUMBER.fullmatch(each))]
        others = tuple(PLAIN_NUMBER.sub(r"\1", each) for each in overrides)
        if others not in self.composed:
            self.composed[others] = self.loader.load_sweep_config(self.config, list(overrides))
        config = self.composed[others]
        config.hydra.overrides.task = list(overrides)
        config.update({key: int(value) for key, value in numbers})
        try:
            return Planned(overrides, resolve(config, config.hydra))
        except UserError as error:
            return Planned(overrides, outcome=Outcome("invalid", cause=str(error)))

    def _check_launcher_can_run(self, jobs: list[Planned]) -> None:
        if self.kind == "slurm" and int(version("cloudpickle").partition(".")[0]) < 3:
            raise UserError("This cloudpickle is too old for Slurm: pip install -U cloudpickle")
        asks = self.kind in ("slurm", "ray")
        for key in RESOURCES:
            if asks and any(getattr(job.settings, key) != self.config[key] for job in jobs):
                raise UserError(f"This launcher asks for the same {key} for every job: give one.")

    def _run(self, jobs: list[Planned], first: int) -> None:
        try:
            returns = self.launcher.launch([job.overrides for job in jobs], initial_job_idx=first)
            for job, returned in zip(jobs, returns, strict=True):
                job.outcome = returned.return_value
        except Exception as error:  # a launcher gives up on all results if it loses one worker
            cause = f"No result came back, and it may still be running: {first_line(error)}"
            for job in (job for job in jobs if job.outcome is None):
                assert job.settings and job.identity
                record = None if job.settings.force else job.identity.finished()
                lost = Outcome("failed", cause=cause)
                job.outcome = succeeded(job.settings, record, reused=False) if record else lost

    def finish(self) -> None:
        """Prints the table and the summary, and raises if anything failed or nothing could run."""
        counts = Counter(job.outcome.status if job.outcome else "run" for job in self.jobs)
        if self.planner.dry_run:
            for job in self.jobs:
                status, cause = (
                    (job.outcome.status, job.outcome.cause) if job.outcome else ("run", "")
                )
                keys = [each for each in job.overrides if not each.startswith(OURS)]
                print(f"{status:<8}{' '.join(keys)}{cause and ': ' + cause}")
            print(
                f"To run {counts['run']}, reused {counts['reused']}, invalid {counts['invalid']}."
            )
            return
        if counts["invalid"] == len(self.jobs):
            raise UserError("None of the sweep's jobs is valid.")
        self._print_table()
        tally = [f"{status} {counts[status]}" for status in ("done", "reused", "failed", "invalid")]
        hint = " force=true repeats finished runs." if counts["reused"] else ""
        print(f"Sweep: {', '.join(tally)}.{hint}", flush=True)
        self._list_causes(self.jobs, "failed", "Failed")
        if counts["failed"]:
            raise UserError(f"{counts['failed']} failed. The same command tries them again.")

    def _print_table(self) -> None:
        from fewbench.report.boards import make_boards
        from fewbench.report.documents import terminal_text
        from fewbench.report.runs import Runs

        runs = Runs()
        for outcome in dict.fromkeys(job.outcome for job in self.jobs):
            if outcome and outcome.path:
                (runs.add_failed if outcome.status == "failed" else runs.add_finished)(outcome.path)
        for problem in runs.problems:
            say(f"Not in the table: {problem}")
        print(f"\n{terminal_text(make_boards(runs))}\n")

    def _list_causes(self, jobs: list[Planned], status: str, verb: str) -> None:
        """Each job by the keys in which the sweep's jobs differ."""
        common = set.intersection(*(set(job.overrides) for job in self.jobs))
        by_cause = defaultdict(list)
        for job in jobs:
            if job.outcome and job.outcome.status == status:
                own = [each for each in job.overrides if each not in common] or job.overrides
                by_cause[job.outcome.cause].append(" ".join(own))
        for cause, names in by_cause.items():
            say("\n  ".join([f"{verb}: {cause}", *names]))
