from datetime import timedelta

from celery import shared_task

from scans.chores import chore


@chore("Check that port 25 is open on the way out", every=timedelta(minutes=5), after_scans=True)
@shared_task(name="zonewatch.check_mail_port")
def check_mail_port() -> None:
    from schedules import mail_port  # loads the mail probe

    mail_port.check()
