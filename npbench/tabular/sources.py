"""Every source of tasks that has a name: the presets, images, and those for a user's table."""

from typing import Any

from npbench.tabular.file_tasks import FileTasks
from npbench.tabular.priors.fields import Fields
from npbench.tabular.priors.series import Series
from npbench.tasks.images import IMAGE_SOURCES
from npbench.tasks.presets import TASKS
from npbench.tasks.spec import FILE

_OF_TABLES = {FILE: FileTasks, "series-prior": Series, "field-prior": Fields}
SOURCES: dict[str, Any] = TASKS | IMAGE_SOURCES | _OF_TABLES
