#!/bin/sh
# Run a command beside a one-node Slurm that has no network, and that ends with the command.
# As root, after: apt-get install slurmctld slurmd slurm-client munge iproute2
set -eu
if [ $$ != 1 ]; then
    exec unshare --net --uts --ipc --mount --pid --fork --kill-child --mount-proc sh "$0" "$@"
fi

hostname localhost
ip link set lo up
ip address add 127.0.0.2/8 dev lo  # Slurm resolves no name while 127.0.0.1 is the only address
mount -t tmpfs -o mode=755,size=256m tmpfs /run
mount -t tmpfs -o ro tmpfs /sys/fs/cgroup
mkdir /run/munge /run/slurm /run/slurm/state /run/slurm/spool

# In the usual place, since Snakemake's executor drops SLURM_CONF from a job's environment.
mount -t tmpfs -o mode=755,size=1m tmpfs /etc/slurm
cd /etc/slurm
echo CgroupPlugin=cgroup/v1 > cgroup.conf  # which, unlike v2, does not call systemd
cat > slurm.conf <<CONF
ClusterName=winnow
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
StateSaveLocation=/run/slurm/state
SlurmdSpoolDir=/run/slurm/spool
SlurmctldPidFile=/run/slurm/slurmctld.pid
SlurmdPidFile=/run/slurm/slurmd.pid
SlurmctldLogFile=/run/slurm/slurmctld.log
SlurmdLogFile=/run/slurm/slurmd.log
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SlurmdParameters=config_overrides
MinJobAge=3600
NodeName=localhost NodeAddr=127.0.0.1 CPUs=$(nproc) RealMemory=16000
PartitionName=main Nodes=localhost Default=YES MaxTime=INFINITE State=UP
CONF

mungekey --create --keyfile /run/slurm/munge.key
munged --force --key-file /run/slurm/munge.key --log-file /run/slurm/munge.log \
    --seed-file /run/slurm/munge.seed
slurmctld
slurmd
if ! timeout 60 srun true; then
    tail -n 20 /run/slurm/*.log
    echo "error: Slurm did not start. Its logs are above." >&2
    exit 1
fi
cd "$OLDPWD"
"$@"
