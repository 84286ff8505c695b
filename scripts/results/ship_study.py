"""Put the longer trainings of `npbench study learnt-depth` into the package.

`learnt-algorithm` and `theorem15` read them. The argument is the study's --output.
"""

import sys
from pathlib import Path

from npbench.cli.study import TRAININGS
from npbench.paper.common.ladder import RUNGS
from npbench.paper.common.ladder_trainings import SHIPPED
from npbench.training import checkpoints

if __name__ == "__main__":
    trainings = Path(sys.argv[1], TRAININGS, "learnt-depth")
    SHIPPED.mkdir(exist_ok=True)
    for rung in RUNGS:
        for folder in trainings.glob(f"{rung},*,effort=2,*"):
            checkpoint = checkpoints.load(folder, "npbench.paper.common.ladder:Ladder")
            checkpoints.save_weights(checkpoint, SHIPPED / f"{folder.name}.safetensors")
