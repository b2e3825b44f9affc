# shellcheck shell=bash
# gpu.fuzz.

policy <<'EOT'
version: 1
mode: enforce
tenants:
- {name: honest, match: {cgroup: /honest}, profile: agent}
- {name: agent, match: {cgroup: /agent}, profile: agent}
- {name: garbler, match: {cgroup: /garbler}}
- {name: scanner, match: {cgroup: /scanner}}
- {name: audited, match: {cgroup: /audited}, mode: audit}
- {name: barred, match: {cgroup: /barred}, rules: {gpu.fuzz: deny}}
- {name: unwatched, match: {cgroup: /unwatched}, profile: agent, rules: {gpu.fuzz: off}}
EOT
firmware=0x20808000

allowed 'probing and polling for 60 features is no burst' honest try client probe $firmware 60 20
allowed 'nor are a few malformed calls' honest try client garble 10
expect 'a burst of malformed calls is reported' garbler ok gpu.fuzz audited gpu_fuzz try client garble 2000
events_settle
same 'once' "$(events_total '.rule == "gpu.fuzz"')" 1
expect 'so is a scan of unknown commands' scanner ok gpu.fuzz audited gpu_fuzz try client probe 0x12340000 300 1
expect 'also where those are only audited' audited ok gpu.fuzz audited gpu_fuzz \
	try client probe 0x12340000 300 1
expect 'a scan of failing commands kills an agent' agent killed gpu.fuzz killed gpu_fuzz \
	try client probe $firmware 2000 1
allowed "and the agent's next process is not blamed" agent try client probe $firmware 5 1
allowed 'the scan passes without the rule' unwatched try client probe $firmware 2000 1
expect 'deny bars the thread from the GPU' barred EPERM gpu.fuzz denied gpu_fuzz try client garble 200
