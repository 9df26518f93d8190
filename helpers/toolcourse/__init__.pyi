from .base import CourseError as CourseError, InputError as InputError
from .evals.answers import Answers as Answers, ask_each as ask_each, audited as audited
from .evals.attempt import Attempt as Attempt
from .evals.audit import audit as audit
from .evals.comparison import Comparison as Comparison
from .evals.drill import drill as drill
from .evals.evaluation import evaluate as evaluate, evaluate_arms as evaluate_arms
from .evals.gate import gate as gate
from .evals.measurement import Measurement as Measurement
from .evals.report import Report as Report
from .evals.scorers import Miss as Miss, hit as hit, succeeded as succeeded
from .evals.selection import measure as measure
from .evals.stats import Rate as Rate
from .evals.suggest import suggest as suggest
from .evals.task_files import read_tasks as read_tasks
from .evals.tasks import Task as Task, did_the_task as did_the_task
from .harness.approval import Approvals as Approvals, Band as Band
from .harness.dispatch import Toolbox as Toolbox
from .harness.loop import run as run
from .harness.tools import Tool as Tool, ToolError as ToolError
from .lessons.kit.checking import exercise as exercise
from .lessons.kit.claims import claim as claim
from .lessons.kit.explorer import explore as explore
from .lessons.kit.predictions import predict as predict
from .lessons.kit.session import connect as connect, switch as switch
from .toolsets.lint import lint as lint
from .toolsets.requests import Request as Request, read_requests as read_requests
from .toolsets.tools import read_tools as read_tools, read_toolset as read_toolset
from .views import plots as plots
from .views.markup import card as card, code as code, folded as folded, mono as mono, say as say, side_by_side as side_by_side, stack as stack, table as table
from .views.selection import call_table as call_table, reports_compared as reports_compared, request_table as request_table, tool_table as tool_table
from .views.transcripts import conversation as conversation, replies as replies, replies_compared as replies_compared
