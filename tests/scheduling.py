from toolcourse.base import in_background
from toolcourse.local.scheduler import Scheduler


def running(engine):
    scheduler = Scheduler(engine)
    in_background(scheduler.work)
    return scheduler
