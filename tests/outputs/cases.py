"""Each case has its own folder and servers, so several run at once."""

import contextlib
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
import traceback
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import ocsf
from support import SAMPLES, SERVERS, Bench, Driver, Receiver, free_port, get, read_lines, until

CASES = []
case = CASES.append


def syslog_events(bench):
    events = (json.loads(line.split(" ", 9)[9]) for line in read_lines(bench.folder / "syslog"))
    return {event.get("id") or event["metadata"]["uid"]: event for event in events}


def by_id(events):
    return {event["id"]: event for event in events}


def drained(driver, sink):
    until(lambda: driver.status()[sink]["queued_bytes"] == 0)
    return driver.status()[sink]


def rsyslog_story(bench, certificate):
    port = free_port()
    flags = [f"--syslog={'tls' if certificate else 'tcp'}://127.0.0.1:{port}"]
    driver = Driver(bench, *flags, *[f"--syslog-ca={certificate}"] * bool(certificate))
    driver.burst(100)
    until(lambda: any("cannot connect" in text for text in driver.status()["warnings"]))

    server = bench.rsyslog(port, certificate)
    driver.burst(1, message="long " * 5000)
    until(lambda: len(syslog_events(bench)) == 101)
    heads = {line.rsplit(" - {", 1)[0] for line in read_lines(bench.folder / "syslog")}
    origin = f"{SAMPLES[0]['time']} gpu-node-1 gpuguard {driver.process.pid}"
    assert f"1 authpriv err {origin} file.private" in heads, heads
    assert f"1 authpriv crit {origin} process.snoop" in heads
    assert f"1 authpriv info {origin} hook.run" in heads

    server.kill()
    server.wait()
    driver.burst(1000)
    bench.rsyslog(port, certificate)
    status = drained(driver, "syslog")
    assert status["up"] and status["sent"] == 1101 and not any(status["dropped"].values())

    driver.burst(300)
    driver.stop()
    until(lambda: syslog_events(bench) == by_id(driver.events()))


@case
def rsyslog_gets_every_event_over_tcp_across_its_restart_and_ours(bench):
    rsyslog_story(bench, None)


@case
def rsyslog_gets_every_event_over_tls_across_its_restart_and_ours(bench):
    rsyslog_story(bench, bench.certificate("server"))


@case
def a_server_with_the_wrong_name_or_issuer_gets_nothing(bench):
    other_name, port = bench.certificate("name", "DNS:other.test"), free_port()
    bench.rsyslog(port, other_name)
    receiver = Receiver(bench, bench.certificate("server")).start()
    syslog = [f"--syslog=tls://127.0.0.1:{port}", f"--syslog-ca={other_name}"]
    driver = Driver(bench, *syslog, receiver.flags[0], f"--webhook-ca={other_name}")
    driver.burst(5)
    for sink in ("syslog", "webhook"):
        until(lambda sink=sink: "not trusted" in (driver.status()[sink]["problem"] or ""))
    assert not receiver.requests and not syslog_events(bench)
    assert "secret" not in json.dumps(driver.status())
    driver.stop()


@case
def a_receiver_that_is_down_then_slow_then_failing_gets_every_event(bench):
    receiver = Receiver(bench, bench.certificate("server"))
    (bench.folder / "token").write_text("first\n")
    driver = Driver(bench, *receiver.flags, "--webhook-token-file=token")
    driver.burst(1500)
    until(lambda: driver.status()["webhook"]["failures"] >= 2)

    answers = [200, (429, {"Retry-After": 2}), 200, None, 200, 503, 401, 200, 307, 200, 500]
    receiver.answer = lambda _: time.sleep(0.3) or (answers.pop(0) if answers else 204)
    receiver.start()
    until(lambda: receiver.requests)
    (bench.folder / "token").write_text("second\n")
    driver.burst(500)

    status = drained(driver, "webhook")
    assert status["up"] and status["sent"] == 2000 and not any(status["dropped"].values())
    assert len(receiver.accepted) > 2000 and receiver.unique() == driver.events()
    assert all(uuid.UUID(event["id"]).version == 8 for event in receiver.accepted)
    times, paths, headers, _ = zip(*receiver.requests, strict=True)
    assert times[2] - times[1] > 2, "Retry-After"
    assert set(paths) == {"/in?k=secret"}
    assert [headers[i]["Authorization"] for i in (0, -1)] == ["Bearer first", "Bearer second"]
    driver.stop()


@case
def the_spool_survives_a_restart_a_kill_and_a_torn_record(bench):
    receiver = Receiver(bench)
    for end in (Driver.stop, Driver.kill):
        driver = Driver(bench, *receiver.flags)
        driver.burst(400)
        end(driver)
    with max((bench.folder / "spool").iterdir()).open("a") as segment:
        segment.write('0badc0de {"schema":1,"ti')

    # It is killed once more while a request is unanswered.
    receiver.answer = lambda _: time.sleep(2 * (len(receiver.requests) == 2)) or 200
    receiver.start()
    driver = Driver(bench, *receiver.flags)
    until(lambda: len(receiver.requests) >= 2)
    driver.kill()

    driver = Driver(bench, *receiver.flags)
    driver.burst(10)
    assert drained(driver, "webhook")["dropped"]["corrupt"] == 1
    assert by_id(receiver.unique()) == by_id(driver.events()) and len(receiver.unique()) == 810
    assert receiver.accepted.count(driver.events()[0]) == 1
    driver.stop()


def poisoned(bench, status):
    receiver = Receiver(bench).start()
    receiver.answer = lambda batch: status if any("poison" in event for event in batch) else 200
    driver = Driver(bench, *receiver.flags)
    driver.send({**SAMPLES[0], **({"poison": 1} if i in (40, 41) else {})} for i in range(600))
    until(lambda: len(receiver.unique()) == 598)
    return receiver, driver


@case
def an_event_that_is_refused_for_good_is_dropped_alone_and_counted(bench):
    _, driver = poisoned(bench, 400)
    assert drained(driver, "webhook")["dropped"]["refused"] == 2
    driver.stop()


@case
def a_receiver_that_refuses_everything_costs_no_event(bench):
    receiver = Receiver(bench).start()
    receiver.answer = lambda _: 400
    driver = Driver(bench, *receiver.flags)
    driver.burst(50)
    until(lambda: len(receiver.requests) > 60)
    receiver.answer = lambda _: 200
    assert not any(drained(driver, "webhook")["dropped"].values())
    assert len(receiver.unique()) == 50
    driver.stop()


@case
def a_syslog_server_that_closes_on_a_long_frame_gets_the_rest(bench):
    server = bench.enter_context(socket.create_server(("127.0.0.1", 0)))
    server.settimeout(30)
    driver = Driver(bench, f"--syslog=tcp://127.0.0.1:{server.getsockname()[1]}")
    driver.send({**SAMPLES[0], "message": text} for text in ("a", "long " * 5000, "b"))
    seen = set()
    while "b" not in seen:
        with server.accept()[0] as link, link.makefile("rb") as stream:
            while "b" not in seen:
                size = int(b"".join(iter(lambda: stream.read(1), b" ")))
                if size > 8192:
                    break
                seen.add(json.loads(stream.read(size).split(b" ", 7)[7])["message"])
    assert seen == {"a", "b"} and driver.status()["syslog"]["dropped"]["refused"] == 1
    driver.stop()


@case
def an_event_that_breaks_the_receiver_waits_behind_the_rest(bench):
    receiver, driver = poisoned(bench, 500)
    receiver.answer = lambda _: 200
    assert not any(drained(driver, "webhook")["dropped"].values())
    assert len(receiver.unique()) == 600
    driver.stop()


@case
def stalled_sinks_stay_bounded_and_hold_up_nothing(bench):
    stalled = bench.enter_context(socket.create_server(("127.0.0.1", 0)))
    address, receiver = f"127.0.0.1:{stalled.getsockname()[1]}", Receiver(bench).start()
    driver = Driver(bench, f"--syslog=tcp://{address}", *receiver.flags)
    status = driver.burst(1000, message="x" * 8000)
    until(lambda: len(receiver.unique()) == 1000)
    assert status["syslog"]["dropped"]["overflow"] and status["syslog"]["queued_bytes"] <= 4 << 20
    assert driver.status()["longest_gap_ms"] < 2000
    driver.stop()

    port = free_port()
    bench.rsyslog(port)
    flags = [f"--syslog=tcp://127.0.0.1:{port}", f"--webhook=http://{address}", "--spool-size=1MiB"]
    driver = Driver(bench, *flags)
    status = driver.burst(3000)
    until(lambda: len(syslog_events(bench)) == 3000)
    segments = list((bench.folder / "spool").iterdir())
    assert sum(segment.stat().st_size for segment in segments) <= 1 << 20
    kept = sum(len(read_lines(segment)) - 1 for segment in segments)
    assert kept < 3000 and kept + status["webhook"]["dropped"]["overflow"] == 3000
    assert driver.status()["longest_gap_ms"] < 2000 and len(driver.events()) == 4000
    driver.stop()


@case
def a_full_disk_is_counted_and_spares_the_other_sinks(bench):
    receiver = Receiver(bench).start()
    driver = Driver(bench, "--events=/dev/full", *receiver.flags)
    status = driver.burst(10, count=3)
    assert status["unwritten"] == 30 and status["file"]["dropped"]["error"] == 10
    until(lambda: len(receiver.unique()) == 10)
    driver.stop()


@case
def every_sink_writes_findings_that_fit_the_ocsf_schema(bench):
    receiver, port = Receiver(bench).start(), free_port()
    bench.rsyslog(port)
    formats = [f"--{sink}-format=ocsf" for sink in ("events", "syslog", "webhook")]
    driver = Driver(bench, f"--syslog=tcp://127.0.0.1:{port}", *receiver.flags, *formats)
    driver.send(SAMPLES)
    findings = driver.events()
    until(lambda: receiver.accepted == findings == list(syslog_events(bench).values()))
    for finding, event in zip(findings, SAMPLES, strict=True):
        ocsf.check(finding)
        assert finding["time"] == 1798183868123 and finding["class_uid"] == 2004
        rest = {"time": event["time"], "rule": finding["finding_info"]["title"]}
        assert {**finding["unmapped"], **rest, "message": finding["message"]} == event
    actor = findings[0]["evidences"][0]["actor"]["process"]
    for wrong in ({"class_uid": 2001}, {"severity": "Low"}, {"metadata": {}}, {"rule": "x"}):
        with contextlib.suppress(AssertionError, KeyError):
            ocsf.check({**findings[0], **wrong})
            raise RuntimeError(f"the check lets {wrong} pass")
    assert actor["cmd_line"] == "cat /srv/alice/w.bin"
    assert actor["parent_process"]["parent_process"] == {"pid": 1, "name": "systemd"}
    driver.stop()


@case
def promtool_accepts_the_metrics_and_prometheus_scrapes_them(bench):
    port, web, receiver = free_port(), free_port(), Receiver(bench)
    driver = Driver(bench, f"--listen={port}", *receiver.flags)
    driver.send(SAMPLES * 2)
    until(lambda: not driver.status()["webhook"]["up"])
    page = get(port, "/metrics")[1]
    subprocess.run([SERVERS / "usr/bin/promtool", "check", "metrics"], input=page, text=True, check=True)
    manual = (Path(__file__).parents[2] / "docs/outputs.md").read_text()
    for line in page.splitlines():
        assert not line.startswith("# TYPE") or f"`{line.split()[2]}`" in manual, line

    job = {"job_name": "gpuguard", "static_configs": [{"targets": [f"127.0.0.1:{port}"]}]}
    config = bench.folder / "prometheus.yml"
    config.write_text(json.dumps({"global": {"scrape_interval": "1s"}, "scrape_configs": [job]}))
    flags = [f"--config.file={config}", f"--web.listen-address=127.0.0.1:{web}"]
    bench.spawn(SERVERS / "usr/bin/prometheus", *flags, f"--storage.tsdb.path={bench.folder}/tsdb")

    def value(name, **labels):
        status, body = get(web, f"/api/v1/query?query=gpuguard_{name}")
        series = json.loads(body)["data"]["result"] if status == 200 else []
        return [float(s["value"][1]) for s in series if labels.items() <= s["metric"].items()]

    until(lambda: value("live") == [1], 40)
    assert value("policy_info", digest="ab" * 32, mode="enforce") == [1]
    assert value("rule_degraded", rule="gpu.quota") == value("degraded_rules") == [1]
    assert value("events_total", tenant="mallory", rule="gpu.ioctl", verdict="denied") == [18]
    assert value("gpu_memory_used_bytes", device="nvidia0") == [12 << 30]
    assert value("gpu_memory_quota_ratio") == [0.5]
    assert value("responses_total", action="isolate") == [2]
    assert value("contained", state="isolated") == value("kubernetes_synced") == [1]
    assert value("output_up", sink="webhook") == [0] and value("events_lost_total") == [9]
    assert value("tenant_info", tenant='a"b\\c\nd} 1') == [1]
    driver.stop()


@case
def readiness_follows_the_probe_and_the_listener_is_on_loopback(bench):
    port = free_port()
    driver = Driver(bench, f"--listen={port}")
    assert f"0100007F:{port:04X} 00000000:0000 0A" in Path("/proc/net/tcp").read_text()
    assert get(port, "/healthz") == (200, "ok\n")
    assert get(port, "/readyz") == (503, "the probe was not denied\n")
    (bench.folder / "ready").touch()
    assert get(port, "/readyz")[0] == 200 and get(port, "/readyz", "HEAD") == (200, "")
    (bench.folder / "ready").unlink()
    assert get(port, "/readyz")[0] == 503
    assert get(port, "/")[0] == 404 and get(port, "/metrics", "DELETE")[0] == 405
    (bench.folder / "status.json").unlink()
    assert 'gpuguard_output_up{sink="file"} 1' in get(port, "/metrics")[1]
    driver.stop()


@case
def the_listener_limits_size_time_and_connections(bench):
    port = free_port()
    driver = Driver(bench, f"--listen={port}")

    def connect():
        return bench.enter_context(socket.create_connection(("127.0.0.1", port), 10))

    client = connect()
    client.sendall(b"x" * 8192)
    assert client.recv(12) == b"HTTP/1.1 431"

    idle = [connect() for _ in range(100)]
    assert get(port, "/healthz")[0] == 200
    assert len(os.listdir(f"/proc/{driver.process.pid}/fd")) < 64 + 16
    assert idle[0].recv(1) == b""

    client, started = connect(), time.monotonic()
    try:
        while time.monotonic() - started < 15:
            client.sendall(b"x")
            time.sleep(0.2)
    except ConnectionError:
        pass
    assert 4 < time.monotonic() - started < 15
    connect()
    driver.stop()


def run(function):
    name = function.__name__.replace("_", " ")
    with tempfile.TemporaryDirectory(prefix="gpuguard-outputs.") as folder:
        try:
            with Bench(Path(folder)) as bench:
                function(bench)
        except Exception:  # noqa: BLE001
            detail = traceback.format_exc().splitlines() + read_lines(Path(folder) / "log")[-30:]
            return "\n# ".join([f"not ok - {name}", *detail])
    return f"ok - {name}"


if __name__ == "__main__":
    chosen = [c for c in CASES if any(word in c.__name__ for word in sys.argv[1:] or [""])]
    failed = False
    with ThreadPoolExecutor(4) as pool:
        for result in pool.map(run, chosen):
            print(result, flush=True)
            failed |= result.startswith("not ok")
    sys.exit(failed)
