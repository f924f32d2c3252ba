"""Start the installed server on a demo's database, and use each kind of route once."""

import sys
import threading
from pathlib import Path

import httpx

import regscore
from regscore.serve.app import listen, make_app, make_server

demo = Path(sys.argv[1])
server = make_server(make_app(regscore.open(demo / "db")))
with listen("127.0.0.1", 0) as listener:
    threading.Thread(target=server.run, args=[[listener]], daemon=True).start()
    url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    with httpx.Client(base_url=url, timeout=60, trust_env=False) as client:
        for path in "/", "/api/info", "/hub/hub.txt":
            client.get(path).raise_for_status()
        patient = (demo / "inputs" / "patient.vcf.gz").read_bytes()
        best = client.post("/api/rank", content=patient).raise_for_status().json()["variants"][0]
        columns = {key: [best[key]] for key in ("chrom", "pos", "ref", "alt")}
        (answer,) = client.post("/api/variants", json=columns).raise_for_status().json()
        assert answer["score"] == best["score"]
print("The server answers")
