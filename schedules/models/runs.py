"""Work in progress. These tables are the only truth; a message on the broker is just a nudge."""

from django.db import models
from django.utils import timezone

from scans.models import Domain, Zone


class Run(models.Model):
    class Kind(models.TextChoices):
        HAND = "hand", "typed by hand"  # its own command feeds it
        REQUESTED = "requested", "requested"  # in the admin or through the API
        SCHEDULED = "scheduled", "scheduled"
        URGENT = "urgent", "urgent"

    class State(models.TextChoices):
        RUNNING = "running"
        PAUSED = "paused"
        CANCELLED = "cancelled"
        DONE = "done"

    kind = models.CharField(max_length=10, choices=Kind)
    state = models.CharField(max_length=10, choices=State, default=State.RUNNING, db_index=True)
    started_by = models.CharField(max_length=200, blank=True)
    origin = models.CharField(max_length=253, blank=True)  # the host on which it was typed
    day = models.DateField(null=True, blank=True)  # the scheduled and the urgent work of a day are one run each
    created_at = models.DateTimeField(default=timezone.now)
    fed_at = models.DateTimeField(default=timezone.now)  # shows that the command of a hand-typed run is alive
    finished_at = models.DateTimeField(null=True, blank=True)

    # Empty: as the worker's settings say.
    delay = models.FloatField(null=True, blank=True)
    address_rate = models.FloatField(null=True, blank=True)
    max_assets = models.PositiveIntegerField(null=True, blank=True)

    total = models.BigIntegerField(default=0)
    finished = models.BigIntegerField(default=0)
    failed = models.BigIntegerField(default=0)  # of the finished: a probe or a classifier broke

    class Meta:
        constraints = [models.UniqueConstraint(fields=["kind", "day"], name="one_run_a_day")]

    def __str__(self) -> str:
        return f"run {self.pk} ({self.get_kind_display()})"


class Intake(models.Model):
    """The domains of a requested run that have no job yet. The dispatcher adds them a piece at a time."""

    run = models.OneToOneField(Run, models.CASCADE, primary_key=True)
    types = models.CharField(max_length=500)  # separated by spaces
    zone = models.ForeignKey(Zone, models.CASCADE, null=True, related_name="+")  # its active domains, or else these:
    domain_ids = models.JSONField(default=list)  # in ascending order
    after_id = models.BigIntegerField(default=0)  # domains up to this id have been added
    left = models.BigIntegerField()  # as counted at the start, and included in the run's total

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"intake of run {self.run_id}"


class Batch(models.Model):
    run = models.ForeignKey(Run, models.CASCADE)
    token = models.CharField(max_length=32)
    stage = models.CharField(max_length=30)
    round = models.IntegerField(default=0)  # of its stage; a repeated message has an old one, and so dies out
    busy = models.SmallIntegerField(default=0)  # tasks that have started on it and not ended
    host = models.CharField(max_length=253, blank=True)  # the last to work on it
    parked = models.BooleanField(default=False)  # its host is in trouble, and keeps it
    wake_at = models.DateTimeField()
    lease_until = models.DateTimeField()

    class Meta:
        verbose_name_plural = "batches"

    def __str__(self) -> str:
        return f"batch {self.pk}"


class Job(models.Model):
    """One domain's scan, until its end. `state`, `pages` and `previous` may hold page content."""

    run = models.ForeignKey(Run, models.DO_NOTHING, db_index=False, db_constraint=False)
    domain = models.ForeignKey(Domain, models.DO_NOTHING, db_constraint=False, related_name="+")
    batch = models.ForeignKey(Batch, models.DO_NOTHING, null=True, db_index=False, db_constraint=False)
    todo = models.CharField(max_length=500)  # scan types, separated by spaces
    done = models.CharField(max_length=500, db_default="")
    urls = models.TextField(db_default="")  # reported pages, one a line
    started_at = models.DateTimeField(null=True)
    wake_at = models.DateTimeField()
    crashes = models.SmallIntegerField(db_default=0)  # workers that died with it, in its present stage
    judged = models.BooleanField(db_default=False)  # kept for the command that prints a hand-typed run
    borrowed = models.TextField(db_default="{}")  # facts that a later stage needs, but that nobody asked to store
    state = models.BinaryField(null=True)  # of each probe that has more to do, by stage
    pages = models.BinaryField(null=True)  # for the classifiers; empty once they were judged for an interim result
    interim = models.BooleanField(db_default=False)  # a probe wants its result judged before it goes on
    follow_up = models.CharField(max_length=30, db_default="")  # the stage that it waits for, off the usual path
    previous = models.TextField(db_default="")  # the labels from before this scan, once it has had an interim result

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "domain"], name="one_job_per_run")]
        indexes = [
            models.Index(fields=["batch"], condition=models.Q(batch__isnull=False), name="job_batch"),
            models.Index(fields=["run", "wake_at"], condition=models.Q(batch=None, judged=False), name="job_waiting"),
            models.Index(fields=["run"], condition=models.Q(judged=True), name="job_judged"),
        ]

    def __str__(self) -> str:
        return f"job {self.pk}"


class JobPart(models.Model):
    """A piece of what a job's probes have fetched. Unlike the job's row, it is not written again in every round."""

    pk = models.CompositePrimaryKey("job_id", "key", "number")
    job = models.ForeignKey(Job, models.CASCADE, db_index=False, db_constraint=False)
    key = models.CharField(max_length=100)  # a stage and the part's name, or a body's SHA-256
    number = models.IntegerField()
    data = models.BinaryField()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"{self.key} of job {self.job_id}"


class GroupResult(models.Model):
    """What one group of classifiers made of a job. It may quote a page."""

    pk = models.CompositePrimaryKey("job_id", "group")
    job = models.ForeignKey(Job, models.CASCADE, db_index=False, db_constraint=False)
    group = models.CharField(max_length=20)
    results = models.TextField()

    def __str__(self) -> str:
        return f"{self.group} of job {self.job_id}"
