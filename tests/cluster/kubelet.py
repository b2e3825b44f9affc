"""One turn of a stand-in for the scheduler and the kubelet of the node "lab".

It starts, updates, probes and removes pods of one container, with the kubelet's cgroup names and
volume layout. It restarts nothing, and acts only when run, so a test decides what happens when.
Every pod has the node's network.
"""

import base64
import hashlib
import http.client
import json
import os
import socket
import ssl
from pathlib import Path
from shlex import quote

NODE = "lab"
WORK = Path(os.environ["WORK"])
TLS = ssl.create_default_context(cafile=WORK / "ca.crt")
SERVER = http.client.HTTPSConnection("127.0.0.1", int(os.environ["API_PORT"]), context=TLS)
TOKEN = os.environ["TOKEN"]
CAPABILITIES = """CHOWN DAC_OVERRIDE DAC_READ_SEARCH FOWNER FSETID KILL SETGID SETUID SETPCAP
    LINUX_IMMUTABLE NET_BIND_SERVICE NET_BROADCAST NET_ADMIN NET_RAW IPC_LOCK IPC_OWNER SYS_MODULE
    SYS_RAWIO SYS_CHROOT SYS_PTRACE SYS_PACCT SYS_ADMIN SYS_BOOT SYS_NICE SYS_RESOURCE SYS_TIME
    SYS_TTY_CONFIG MKNOD LEASE AUDIT_WRITE AUDIT_CONTROL SETFCAP MAC_OVERRIDE MAC_ADMIN SYSLOG
    WAKE_ALARM BLOCK_SUSPEND AUDIT_READ PERFMON BPF CHECKPOINT_RESTORE"""


def api(path, method="GET", body=None):
    kind = "strategic-merge-patch+json" if method == "PATCH" else "json"
    headers = {"Authorization": "Bearer " + TOKEN, "Content-Type": "application/" + kind}
    SERVER.request(method, "/api/v1/" + path, body and json.dumps(body), headers)
    reply = SERVER.getresponse()
    answer = json.load(reply)
    if reply.status >= 300:
        raise RuntimeError(f"{method} {path}: {answer['message']}")
    return answer


def node(*commands):
    with socket.create_connection(("127.0.0.1", os.environ["NODE_PORT"]), 120) as link:
        link.sendall((TOKEN + "\0" + "\n".join(commands) + "\0").encode())
        return link.makefile().read().rpartition("\1")[0].strip()


def write(path, text):
    return f"printf %s {quote(text)} >{path}"


def bind(source, target, *options):
    return {"source": source, "destination": target, "type": "bind", "options": ["rbind", *options]}


def file_system(kind, target, *options):
    return {"source": kind, "destination": target, "type": kind, "options": options}


class Pod:
    def __init__(self, pod):
        self.meta, self.spec, self.status = pod["metadata"], pod["spec"], pod["status"]
        (self.container,) = self.spec["containers"]
        self.uid = self.meta["uid"]
        self.name = "{namespace}/{name}".format(**self.meta)
        self.namespace = "namespaces/" + self.meta["namespace"]
        self.path = f"{self.namespace}/pods/{self.meta['name']}"
        self.id = hashlib.sha256(self.uid.encode()).hexdigest()
        self.folder = "/var/lib/kubelet/pods/" + self.uid
        self.cgroup = f"/kubepods/{self.status['qosClass'].lower()}/pod{self.uid}"
        self.memory = WORK / "pods" / self.uid

    def files(self, source):
        """The files of one source of a projected volume."""
        ((kind, source),) = source.items()
        if kind == "downwardAPI":
            return {"namespace": self.meta["namespace"]}
        if kind == "serviceAccountToken":
            return {source["path"]: self.token()}
        data = api(f"{self.namespace}/{kind.lower()}s/{source['name']}")["data"]
        if kind == "secret":
            data = {key: base64.b64decode(value).decode() for key, value in data.items()}
        return {item["path"]: data[item["key"]] for item in source.get("items", [])} or data

    def token(self):
        if not (self.memory / "token").exists():
            bound = {"kind": "Pod", "name": self.meta["name"], "uid": self.uid}
            path = f"{self.namespace}/serviceaccounts/{self.spec['serviceAccountName']}/token"
            reply = api(path, "POST", {"spec": {"boundObjectRef": bound}})
            (self.memory / "token").write_text(reply["status"]["token"])
        return (self.memory / "token").read_text()

    def project(self, volume):
        """Commands that bring a volume up to date, by swapping the link ..data."""
        if "projected" in volume:
            sources = volume["projected"]["sources"]
        elif "configMap" in volume:
            sources = [{"configMap": volume["configMap"]}]
        else:
            return []
        files = {name: text for source in sources for name, text in self.files(source).items()}
        version = ".." + hashlib.sha256(json.dumps(files).encode()).hexdigest()[:16]
        last = self.memory / ("volume-" + volume["name"])
        old = last.read_text() if last.exists() else ""
        if old == version:
            return []
        last.write_text(version)
        folder = f"{self.folder}/volumes/projected/{volume['name']}"
        return [
            f"(mkdir -p {folder}/{version} && cd {folder} || exit",
            *(write(f"{version}/{name}", text) for name, text in files.items()),
            f"ln -s {version} ..data_tmp && mv -T ..data_tmp ..data",
            f"rm -r {old})" if old else f"ln -s {' '.join('..data/' + n for n in files)} .)",
        ]

    def attach(self, volume, commands):
        """Where a volume is on the node. Adds the commands that put it there."""
        if "hostPath" in volume:
            return volume["hostPath"]["path"]
        if "persistentVolumeClaim" not in volume:
            return f"{self.folder}/volumes/projected/{volume['name']}"
        claim = volume["persistentVolumeClaim"]["claimName"]
        name = api(f"{self.namespace}/persistentvolumeclaims/{claim}")["spec"]["volumeName"]
        source = api("persistentvolumes/" + name)["spec"]["local"]["path"]
        target = f"{self.folder}/volumes/kubernetes.io~local-volume/{name}"
        commands.append(f"mkdir -p {target} && mount --bind {source} {target}")
        return target

    def environment(self):
        values = {
            "PATH": "/usr/bin:/bin",
            "KUBERNETES_SERVICE_HOST": os.environ["OUTSIDE"],
            "KUBERNETES_SERVICE_PORT": os.environ["API_PORT"],
        }
        for entry in self.container.get("env", []):
            field = entry.get("valueFrom", {}).get("fieldRef", {}).get("fieldPath")
            values[entry["name"]] = {"spec.nodeName": NODE}[field] if field else entry["value"]
        return [f"{name}={value}" for name, value in values.items()]

    def bundle(self, volumes):
        security = self.container.get("securityContext", {})
        held = ["CAP_" + name for name in CAPABILITIES.split() if security.get("privileged")]
        namespaces = ["mount", "ipc", "cgroup"] + ([] if self.spec.get("hostPID") else ["pid"])
        return {
            "ociVersion": "1.0.2",
            "root": {
                "path": "/srv/images/" + self.container["image"].partition(":")[0],
                "readonly": security.get("readOnlyRootFilesystem", False),
            },
            "process": {
                "args": self.container["command"] + self.container.get("args", []),
                "env": self.environment(),
                "cwd": "/",
                "user": {"uid": security.get("runAsUser", 0), "gid": 0},
                "capabilities": {"bounding": held, "effective": held, "permitted": held},
            },
            "mounts": [
                file_system("proc", "/proc"),
                file_system("tmpfs", "/dev"),
                file_system("sysfs", "/sys", "rw" if held else "ro"),
                file_system("cgroup", "/sys/fs/cgroup", "rw" if held else "ro"),
                *(bind(path, path, "ro") for path in ("/etc/hosts", "/etc/resolv.conf")),
                *(bind(path, path) for path in ("/dev/nvidia0", "/dev/nvidia1") if held),
                *(
                    bind(volumes[m["name"]], m["mountPath"], "ro" if m.get("readOnly") else "rw")
                    for m in self.container.get("volumeMounts", [])
                ),
            ],
            "linux": {
                "cgroupsPath": f"{self.cgroup}/{self.id}",
                "namespaces": [{"type": kind} for kind in namespaces],
            },
        }

    def start(self):
        """Commands that start it, once its projected volumes are there."""
        commands = [f"mkdir -p {self.folder} {self.meta['namespace']}"]
        volumes = {v["name"]: self.attach(v, commands) for v in self.spec.get("volumes", [])}
        # Process 1 of a namespace would only ignore SIGTERM.
        grace = self.spec["terminationGracePeriodSeconds"] if self.spec.get("hostPID") else 0
        return commands + [
            f"ln -s {self.folder} {self.name}",
            write(self.name + "/id", self.id),
            write(self.name + "/cgroup", "/sys/fs/cgroup" + self.cgroup),
            write(self.name + "/grace", str(grace)),
            write(self.name + "/config.json", json.dumps(self.bundle(volumes))),
            "pod_start " + self.name,
        ]

    def probe(self):
        """A command that prints the exit status, or "ready", or nothing."""
        ready = "echo ready"
        if probe := self.container.get("readinessProbe", {}).get("httpGet"):
            port = {p["name"]: p["containerPort"] for p in self.container["ports"]}[probe["port"]]
            url = f"http://{probe['host']}:{port}{probe['path']}"
            ready = f"busybox wget -qO /dev/null {url} 2>/dev/null && {ready}"
        return f"cat {self.name}/exit 2>/dev/null || {{ {ready}; }}"

    def report(self, answer):
        phase, state = "Running", {"running": {"startedAt": self.meta["creationTimestamp"]}}
        if answer.isdigit() and self.spec["restartPolicy"] == "Never":
            phase = "Succeeded" if answer == "0" else "Failed"
            state = {"terminated": {"exitCode": int(answer)}}
        elif answer not in ("ready", "") and not answer.isdigit():
            raise RuntimeError(f"{self.name}: {answer}")
        container = {
            "name": self.container["name"],
            "image": self.container["image"],
            "containerID": "containerd://" + self.id,
            "ready": answer == "ready",
            "state": state,
        }
        now = self.meta["creationTimestamp"]
        ready = {"type": "Ready", "status": str(answer == "ready"), "lastTransitionTime": now}
        status = {"phase": phase, "conditions": [ready], "containerStatuses": [container]}
        api(self.path + "/status", "PATCH", {"status": status})

    def sync(self):
        new = not self.memory.exists()
        self.memory.mkdir(parents=True, exist_ok=True)
        (self.memory / "name").write_text(self.name)
        commands = [line for volume in self.spec.get("volumes", []) for line in self.project(volume)]
        if new:
            commands += self.start()
        # Idle workloads are probed only once, which spares the emulated node.
        if commands or self.container["command"] != ["/bin/try", "hold"]:
            self.report(node(*commands, self.probe()))


def main():
    pods = [Pod(pod) for pod in api("pods")["items"]]
    wanted = {pod.uid for pod in pods if "deletionTimestamp" not in pod.meta}
    for name in WORK.glob("pods/*/name"):
        if name.parent.name not in wanted:
            node("pod_remove " + name.read_text())
            name.unlink()
    for pod in pods:
        if pod.spec.get("nodeName", NODE) != NODE:
            continue
        if pod.uid not in wanted:
            api(pod.path, "DELETE", {"gracePeriodSeconds": 0, "preconditions": {"uid": pod.uid}})
        elif pod.status["phase"] in ("Pending", "Running"):
            if "nodeName" not in pod.spec:
                binding = {"metadata": {"name": pod.meta["name"]}, "target": {"name": NODE}}
                api(pod.path + "/binding", "POST", binding)
            pod.sync()


main()
