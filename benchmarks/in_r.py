"""Peers that are R packages. R times the fit itself, so starting it and reading rows are free."""

import json
import os
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from benchmarks.race import SelfTimed

# As in `best_time`, the shortest run counts, and a slow one is not repeated.
_SCRIPT = """
suppressMessages(library({package}))
d <- data.table::fread("{rows}", data.table = FALSE)
for (name in c({factors})) d[[name]] <- factor(d[[name]])
{setup}
times <- c()
while (length(times) < 3 && sum(times) < 4)
  times <- c(times, system.time(answer <- local({{ {code} }}))[["elapsed"]])
cat("\\n", jsonlite::toJSON(list(min(times), unname(as.matrix(answer))), digits = NA))
"""


@dataclass(frozen=True)
class InR:
    package: str
    code: str  # fits the data frame `d`, and gives cbind(estimates, standard errors)
    factors: tuple = ()  # the columns that become factors before the clock starts
    setup: str = ""  # code that runs before it starts too

    def __call__(self, frame):
        with tempfile.TemporaryDirectory() as folder:
            rows, script = Path(folder, "rows.csv"), Path(folder, "fit.R")
            frame.to_csv(rows, index=False)
            factors = ", ".join(map(json.dumps, self.factors))
            script.write_text(
                _SCRIPT.format(
                    package=self.package,
                    rows=rows.as_posix(),
                    factors=factors,
                    code=self.code,
                    setup=self.setup,
                )
            )
            rscript = os.environ.get("OGIVE_RSCRIPT", "Rscript")
            done = subprocess.run([rscript, script], stdout=subprocess.PIPE, text=True, check=True)
        (seconds,), answer = json.loads(done.stdout.splitlines()[-1])
        return SelfTimed(seconds, answer)
