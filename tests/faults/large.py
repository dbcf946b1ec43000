"""Times the calls that read a whole log, on a profile of 100,000 simulated confirmations.

python -m tests.faults.large
"""

import time
from contextlib import closing

import bipcat
from bipcat import Content, Settings
from bipcat_server.store import profiles
from bipcat_server.store.events import Confirmation
from bipcat_server.store.log import Log
from tests.faults.servers import scratch_home, serving
from tests.support import MODEL, stop_server


def confirmation(n):
    source = f"Check the pump {n} in hall {n % 97} before the valve {n % 1013} is opened again."
    target = f"Vérifiez la pompe {n} du hall {n % 97} avant de rouvrir la vanne {n % 1013}."
    return Confirmation(Content(source), Content(target), f"job {n // 500}", str(n), 0, Settings(), False)


if __name__ == "__main__":
    with scratch_home() as home:
        with serving(), bipcat.connect() as server:
            server.profile("large", "en", "fr", model=MODEL)
            stop_server()
        with closing(Log(profiles.folder_of("large") / profiles.LOG)) as log:
            log.append([(None, confirmation(n)) for n in range(100_000)])
        with serving(), bipcat.connect() as server:
            for label, call in {
                "list": server.profiles,
                "list again": server.profiles,
                "open": lambda: server.profile("large"),
                "last 100 events": lambda: server.stored_profile("large").feedback(100),
                "forget a document": lambda: server.stored_profile("large").forget(document_id="job 7"),
                "export": lambda: server.stored_profile("large").export(home / "export"),
                "import": lambda: server.import_profile(home / "export", "copy"),
            }.items():
                start = time.perf_counter()
                call()
                print(f"{label}: {time.perf_counter() - start:.2f} s", flush=True)
