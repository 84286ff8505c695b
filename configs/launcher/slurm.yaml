# A Slurm job array with one job for each run. null leaves the choice to the cluster.
# Change a value on the command line: launcher.partition=gpu launcher.gpus=1
jobs: 256 # The most jobs of an array that run at once.
partition: null
account: null
qos: null
constraint: null
minutes: 60
memory_gb: 3
cpus: 1
gpus: 0
requeues: 3 # How often training that reaches its time limit is queued again.
