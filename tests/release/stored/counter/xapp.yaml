format: 1
name: counter
version: "1.10"
xapp: counter.py:Counter
config: {label: "007", greeting: greeting.txt}
priority: 3
controls: [CpuQuota]
limits: {memory_mb: 2048, cpus: 1.5, tick_s: 60}
